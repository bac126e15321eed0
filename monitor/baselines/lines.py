"""The depths of envelope lines, in a form that a baseline can keep.

They lie on a logarithmic axis, whatever bearing is configured. So the bearing and the nameplate
speed can be corrected later without learning again.
"""

import math

import cv2
import numpy as np
from numpy.typing import ArrayLike

from monitor.contract import Samples
from monitor.dsp.modulation import BANDS_HZ, Modulation

REACH = 0.045
"""How far a line may lie from its place: a nameplate 3% off, and slip."""
_STEP = 0.015
_AXIS_HZ = np.exp(np.arange(np.log(3), np.log(2000), _STEP))
_SPREAD = np.ones((1, 2 * round(REACH / _STEP) + 1), np.uint8)
_STANDARD_HZ = 25.0
_SHAPE = (2, len(BANDS_HZ), len(_AXIS_HZ))
NO_MARKS = np.zeros(math.prod(_SHAPE), np.float32)


def line_marks(modulation: Modulation, depths: Samples, shaft_hz: float | None) -> Samples:
    """The deepest within reach of each place: as heard, and scaled to a standard speed."""
    marks = np.zeros(_SHAPE, np.float32)
    for rows, scale in zip(marks, [1, shaft_hz / _STANDARD_HZ] if shaft_hz else [1], strict=False):
        rows[:] = cv2.dilate(modulation.highest(depths, _AXIS_HZ * scale), _SPREAD)
    return marks.ravel()


def marked_at(marks: Samples, frequencies_hz: ArrayLike, shaft_hz: float | None) -> Samples:
    """One row for each band, at the present speed."""
    (rows, at_standard), scale = marks.reshape(_SHAPE), 1.0
    if shaft_hz and at_standard.any():
        rows, scale = at_standard, _STANDARD_HZ / shaft_hz
    return rows[:, _AXIS_HZ[:-1].searchsorted(np.multiply(frequencies_hz, scale))]
