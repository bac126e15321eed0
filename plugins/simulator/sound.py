"""The sound of a 6205 bearing: impacts that ring a resonance, over shaft tones and noise."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from monitor.contract import Samples

Fault = Literal["healthy", "outer_race", "inner_race", "ball"]

_RATIO = 7.94 / 39.04
_CAGE = (1 - _RATIO) / 2
# Impacts per shaft turn, and how often per turn the defect passes through the load zone.
_ORDERS = {
    "outer_race": (9 * _CAGE, 0.0),
    "inner_race": (9 * (1 - _CAGE), 1.0),
    "ball": ((1 - _RATIO**2) / _RATIO, _CAGE),
}
_RESONANCE_HZ = {"outer_race": 3400, "inner_race": 4600, "ball": 2500}
_RING_S = 0.0008
_SLIP = 0.01
_ROOM_NOISE = 0.001


class BearingSound:
    """One microphone's signal. Successive calls join without a seam."""

    def __init__(self, rate_hz: int, seed: int = 0) -> None:
        self._rate_hz = rate_hz
        self._random = np.random.default_rng(seed)
        self._turns = self._random.random()
        self._next_impact = 0.0
        self._ring_time_s = np.arange(round(8 * _RING_S * rate_hz)) / rate_hz
        self._ringing = np.zeros(len(self._ring_time_s))
        rumble = np.exp(-np.arange(rate_hz // 2000) * 8000 / rate_hz)
        self._rumble = rumble / np.linalg.norm(rumble)
        self._noise = self._random.standard_normal(len(rumble) - 1)

    def render(
        self,
        count: int,
        *,
        rpm: float,
        fault: Fault = "healthy",
        severity: float = 1.0,
        load: float = 1.0,
    ) -> Samples:
        """The next `count` samples. At 0 rpm only the room is heard."""
        turns = self._turns + np.arange(count) * (rpm / 60 / self._rate_hz)
        angle = (2 * np.pi * (turns % 1)).astype(np.float32)
        tones = sum(np.sin(order * angle + order) / order for order in (1, 2, 3, 7))
        noise = np.concatenate([self._noise, self._random.standard_normal(count)])
        self._noise = noise[count:]
        machine = 0.02 * load * tones + 0.015 * np.convolve(noise, self._rumble, "valid")
        machine += 0.15 * severity * self._impacts(count, rpm, fault)
        self._turns += count * rpm / 60 / self._rate_hz
        room = _ROOM_NOISE * self._random.standard_normal(count)
        return np.clip(machine * rpm / 1800 + room, -1, 1).astype(np.float32)

    def _impacts(self, count: int, rpm: float, fault: Fault) -> NDArray[np.float64]:
        length = len(self._ringing)
        signal = np.concatenate([self._ringing, np.zeros(count)])
        if fault != "healthy" and rpm > 0:
            order, modulation = _ORDERS[fault]
            turn = 60 / rpm * self._rate_hz
            ring = np.exp(-self._ring_time_s / _RING_S)
            ring *= np.sin(2 * np.pi * _RESONANCE_HZ[fault] * self._ring_time_s)
            while (at := int(self._next_impact)) < count:
                load_zone = 0.6 + 0.4 * np.cos(2 * np.pi * modulation * (self._turns + at / turn))
                signal[at : at + length] += load_zone * self._random.uniform(0.8, 1.2) * ring
                self._next_impact += turn / order * (1 + _SLIP * self._random.standard_normal())
            self._next_impact -= count
        self._ringing = signal[count:]
        return signal[:count]
