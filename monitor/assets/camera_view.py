"""Whether a camera still looks at what it looked at."""

import math

import cv2
import numpy as np

from monitor.contract import Frame, Pixels, Samples
from monitor.learning.model import Arrays
from monitor.records import Region
from monitor.thermal.preprocessing import crop, to_grey

_GRID = (16, 12)
_SAME = 0.6
"""The least correlation of two frames of one view. Heat comes and goes too slowly to lower it."""
_CLEAR_K, _CLEAR_GREY = 3, 12
"""A view with less contrast than this could not be told from another."""


class CameraView:
    """Compares each frame, whole and within the region, with the last that showed the machine."""

    def __init__(self, roi: Region | None) -> None:
        self._roi = roi
        self._known: Samples | None = None
        self.lost_s = 0.0

    def follow(self, frame: Frame, step_s: float) -> None:
        """Take a frame of the machine in steady running."""
        scale = frame.kelvin_per_count / _CLEAR_K if frame.kelvin_per_count else 1 / _CLEAR_GREY
        whole = _grid(frame.pixels)
        region = _grid(crop(frame.pixels, self._roi)) if self._roi else whole
        grids = np.array([whole, region]) * np.float32(scale)
        known = grids if self._known is None else self._known
        # More heat in the region may reshape its picture, and is never a reason to look away.
        hotter = frame.kelvin_per_count and grids[1].max() > known[1].max() + 1
        # Things come and go around it, so the whole frame counts only where the region is plain.
        part = int(np.ptp(known[1]) >= 2)
        same = hotter or _is_same(known[part], grids[part])
        self._known, self.lost_s = (grids, 0.0) if same else (known, self.lost_s + step_s)

    def export(self) -> Arrays:
        return (
            {} if self._known is None else {"known": self._known, "lost_s": np.array(self.lost_s)}
        )

    def restore(self, arrays: Arrays) -> None:
        self._known, self.lost_s = arrays.get("known"), float(arrays.get("lost_s", 0))


def _grid(pixels: Pixels) -> Samples:
    grey = to_grey(pixels).astype(np.float32)
    return np.ravel(cv2.resize(grey, _GRID, interpolation=cv2.INTER_AREA)).astype(np.float32)


def _is_same(known: Samples, now: Samples) -> bool:
    before, after = (np.sqrt(np.maximum(it - np.median(it), 0)) for it in (known, now))
    if before.max() < 1:
        return True
    before, after = before - before.mean(), after - after.mean()
    return float(before @ after) > _SAME * math.sqrt((before @ before) * (after @ after))
