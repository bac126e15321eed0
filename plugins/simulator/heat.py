"""A bearing housing on its shaft, as a radiometric 320 x 256 camera sees it."""

import numpy as np

from monitor.contract import Frame
from plugins.simulator.sound import Fault

KELVIN_PER_COUNT = 0.04
RUNNING_RISE_K = 18.0
FAULT_RISE_K = 16.0
_NOISE_K = 0.05

_Y, _X = np.mgrid[-128:128, -160:160].astype(np.float32)
_RADIUS = np.hypot(_X, _Y)


def _within(distance: np.ndarray, size: float) -> np.ndarray:
    return (1 - np.tanh((distance - size) / 3)) / 2


_SHAFT = _within(np.abs(_Y), 12) * np.exp(-np.abs(_X) / 130)
_FOOT = _within(np.abs(_X), 72) * _within(np.abs(_Y - 58), 12)
_BODY = np.maximum.reduce([_within(_RADIUS, 54) * (1 - _RADIUS / 300), 0.8 * _SHAFT, 0.45 * _FOOT])
# Where each fault's friction heats the metal.
_HEAT = {
    "healthy": np.zeros_like(_BODY),
    "outer_race": _BODY * (0.4 + 0.7 * np.exp(-(_X**2 + (_Y - 36) ** 2) / 900)),
    "inner_race": _BODY * 0.3 + 0.7 * _SHAFT,
    "ball": _BODY * (0.4 + 0.65 * np.exp(-((_RADIUS - 27) ** 2) / 120)),
}


def housing_frame(
    random: np.random.Generator,
    *,
    room_c: float = 22.0,
    rise_k: float = RUNNING_RISE_K,
    fault: Fault = "healthy",
    fault_rise_k: float = 0.0,
    offset_s: float = 0.0,
) -> Frame:
    """The housing lies within [80, 60, 160, 140], and the top corners show the room."""
    kelvin = 273.15 + room_c + rise_k * _BODY + fault_rise_k * _HEAT[fault]
    kelvin += _NOISE_K * random.standard_normal(_BODY.shape, np.float32)
    return Frame(np.rint(kelvin / KELVIN_PER_COUNT).astype(np.uint16), KELVIN_PER_COUNT, offset_s)
