"""Temperatures in a radiometric frame, and the brightness pattern of any other."""

from dataclasses import dataclass

import cv2
import numpy as np

from monitor.contract import Pixels, Samples
from monitor.records import ZERO_C, Region
from monitor.thermal.preprocessing import crop, to_grey

_ROOM_SHARE = 0.1
_GRID = (8, 8)
_LEAST_CONTRAST = 2.0


@dataclass(frozen=True, slots=True)
class Temperatures:
    hot_spot_c: float
    room_c: float
    """The reference region's or, without one, that of the coolest part of the whole scene."""


def measure(
    pixels: Pixels, kelvin_per_count: float, roi: Region | None, reference_roi: Region | None
) -> Temperatures:
    """A median first, so that dead pixels, alone or in a line, are no hot spot."""
    hot_spot = cv2.medianBlur(crop(pixels, roi), 3)[1:-1, 1:-1].max()
    if reference_roi is None:
        room = _quantile(pixels[::4, ::4], _ROOM_SHARE)
    else:
        room = _quantile(crop(pixels, reference_roi), 0.5)
    return Temperatures(
        float(hot_spot) * kelvin_per_count - ZERO_C, room * kelvin_per_count - ZERO_C
    )


def pattern(pixels: Pixels, roi: Region | None) -> Samples:
    """Where the region is bright, without the gain and offset that a camera keeps changing."""
    grey = cv2.medianBlur(to_grey(crop(pixels, roi)), 3).astype(np.float32)
    cells = np.ravel(cv2.resize(grey, _GRID, interpolation=cv2.INTER_AREA)).astype(np.float32)
    return (cells - cells.mean()) / max(float(cells.std()), _LEAST_CONTRAST)


def _quantile(pixels: Pixels, share: float) -> float:
    rank = int(share * pixels.size)
    return float(np.partition(pixels, rank, axis=None)[rank])
