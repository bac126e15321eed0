"""What the three layers measure around each keypoint. Borders are mirrored."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from monitor.acoustic.image import SHAPE, Image, Points
from monitor.contract import Samples

SIFT_LENGTH = 128
_SIFT_SIDE = 16
_SIDE = _SIFT_SIDE + 2  # a gradient needs a pixel on either side
_CENTRE = _SIDE // 2
_LOCAL_SIDE = 9
_LOCAL_AREA = _LOCAL_SIDE**2
_STEPS = np.arange(_SIFT_SIDE)[:, None] - _SIFT_SIDE // 2
# Beyond a border it is the gradients that are mirrored, so these undo the mirrored pixels' sign.
_ROW_SIGNS, _COLUMN_SIGNS = (
    np.where(np.isin(np.arange(size) + _STEPS, range(size)), 1, -1).astype(np.int16)
    for size in SHAPE
)
_CELL = np.arange(_SIFT_SIDE, dtype=np.uint8) // 4
_FIRST_BIN_OF_CELL = 8 * (4 * _CELL[:, None] + _CELL).reshape(-1, 1)


@dataclass(frozen=True, slots=True)
class Patches:
    """The pixels around the keypoints of any number of images."""

    grey: Image
    """By row, column and keypoint. With keypoints last, NumPy works along unbroken memory."""
    points: Points

    @classmethod
    def cut(cls, pictures: Sequence[tuple[Image, Points]]) -> Self:
        squares, edge = [], _CENTRE
        for image, points in pictures:
            padded = cv2.copyMakeBorder(image, edge, edge, edge, edge, cv2.BORDER_REFLECT_101)
            # Each row of a square is one item, which is copied much faster than its pixels.
            down = padded.strides[0]
            rows = np.ndarray((*SHAPE, _SIDE), f"V{_SIDE}", padded, 0, (down, 1, down))
            squares.append(rows[points[:, 0], points[:, 1]].view(np.uint8))
        grey = np.concatenate(squares).T.copy().reshape(_SIDE, _SIDE, -1)
        return cls(grey, np.concatenate([points for _, points in pictures]))

    def square(self, side: int) -> Image:
        """The middle of each patch."""
        part = slice(_CENTRE - side // 2, _CENTRE + side // 2 + 1)
        return self.grey[part, part]


def unoriented_sift(patches: Patches) -> Samples:
    """Gradient strength in 4 x 4 cells and 8 directions, as unit rows, never rotated."""
    if not (count := len(patches.points)):
        return np.empty((0, SIFT_LENGTH), np.float32)
    grey = patches.grey.astype(np.int16)
    across, down = grey[1:-1, 2:] - grey[1:-1, :-2], grey[2:, 1:-1] - grey[:-2, 1:-1]
    across *= _COLUMN_SIGNS.take(patches.points[:, 1], axis=1)
    down *= _ROW_SIGNS.take(patches.points[:, 0], axis=1)[:, None]
    strength, angle = cv2.cartToPolar(
        across.astype(np.float32).reshape(-1, count), down.astype(np.float32).reshape(-1, count)
    )
    direction = np.asarray(cv2.convertScaleAbs(angle, alpha=4 / np.pi), np.uint8) & 7
    bins = (direction + _FIRST_BIN_OF_CELL) + SIFT_LENGTH * np.arange(count)
    rows = np.zeros((count, SIFT_LENGTH), np.float32)
    np.add.at(rows.ravel(), bins.ravel(), strength.ravel())
    rows /= np.sqrt(np.vecdot(rows, rows) + 1e-12)[:, None]
    return rows


def local_kurtosis(patches: Patches) -> Samples:
    """The kurtosis of 9 x 9 pixels. Formula 12 misprints it without the fourth power."""
    grey = patches.square(_LOCAL_SIDE).astype(np.float32).reshape(_LOCAL_AREA, -1)
    squares = np.square(grey - grey.sum(axis=0) / _LOCAL_AREA)
    fourth = np.square(squares).sum(axis=0)
    return _LOCAL_AREA * fourth / (np.square(squares.sum(axis=0)) + 1e-12)


def local_entropy(patches: Patches) -> Samples:
    """The entropy in bits of (grey value, 3 x 3 mean) in 9 x 9 pixels, at 16 levels each."""
    wide = patches.square(_LOCAL_SIDE + 2).astype(np.uint16)
    sums = wide[:-2] + wide[1:-1] + wide[2:]
    sums = sums[:, :-2] + sums[:, 1:-1] + sums[:, 2:]
    pairs = (wide[1:-1, 1:-1] & 0xF0) | (sums + 4) // (9 * 16)
    bins = pairs.reshape(_LOCAL_AREA, -1) + 256 * np.arange(len(patches.points))
    counts = np.zeros(256 * len(patches.points), np.uint8)
    np.add.at(counts, bins.ravel(), np.uint8(1))
    bits = np.log2(np.float32(_LOCAL_AREA) / counts.take(bins))
    return bits.sum(axis=0) / _LOCAL_AREA
