"""What the three layers measure around each keypoint. Borders are mirrored."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.special import entr

from monitor.acoustic.image import Image, Points
from monitor.contract import Samples

SIFT_LENGTH = 128
_SIFT_SIDE = 16
_LOCAL_SIDE = 9
_LOCAL_AREA = _LOCAL_SIDE**2
_CELL = np.arange(_SIFT_SIDE) // 4
_FIRST_BIN_OF_CELL = 8 * (4 * _CELL[:, None] + _CELL).ravel()
_BITS_BY_COUNT = (entr(np.arange(_LOCAL_AREA + 1) / _LOCAL_AREA) / np.log(2)).astype(np.float32)


def unoriented_sift(image: Image, points: Points) -> Samples:
    """Gradient strength in 4 x 4 cells and 8 directions, as unit rows, never rotated."""
    if not len(points):
        return np.empty((0, SIFT_LENGTH), np.float32)
    across, down = (
        _patches(cv2.Sobel(image, cv2.CV_32F, x, 1 - x, ksize=1), points, _SIFT_SIDE)
        for x in (1, 0)
    )
    strength, angle = cv2.cartToPolar(across, down)
    direction = (angle * np.float32(4 / np.pi) + 0.5).astype(np.int8) & 7
    bins = SIFT_LENGTH * np.arange(len(points))[:, None] + _FIRST_BIN_OF_CELL + direction
    sums = np.bincount(bins.ravel(), strength.ravel(), SIFT_LENGTH * len(points))
    rows = sums.astype(np.float32).reshape(-1, SIFT_LENGTH)
    return rows / np.sqrt(np.einsum("ij,ij->i", rows, rows) + 1e-12)[:, None]


def local_kurtosis(image: Image, points: Points) -> Samples:
    """The kurtosis of 9 x 9 pixels. Formula 12 misprints it without the fourth power."""
    grey = _patches(image, points, _LOCAL_SIDE).astype(np.float32)
    squares = np.square(grey - grey.mean(axis=1, keepdims=True))
    fourth = np.einsum("ij,ij->i", squares, squares)
    return _LOCAL_AREA * fourth / (np.square(squares.sum(axis=1)) + 1e-12)


def local_entropy(image: Image, points: Points) -> Samples:
    """The entropy in bits of (grey value, 3 x 3 mean) in 9 x 9 pixels, at 16 levels each."""
    pairs = (image & 0xF0) | (np.asarray(cv2.blur(image, (3, 3)), np.uint8) >> 4)
    bins = 256 * np.arange(len(points))[:, None] + _patches(pairs, points, _LOCAL_SIDE)
    counts = np.bincount(bins.ravel(), minlength=256 * len(points))
    return _BITS_BY_COUNT.take(counts).reshape(-1, 256).sum(axis=1)


def _patches(image: cv2.typing.MatLike, points: Points, side: int) -> NDArray[Any]:
    """The square around each point, flattened to a row."""
    edge = side // 2
    padded = cv2.copyMakeBorder(image, edge, edge, edge, edge, cv2.BORDER_REFLECT_101)
    squares = np.ndarray((*image.shape, side, side), padded.dtype, padded, 0, padded.strides * 2)
    return squares[points[:, 0], points[:, 1]].reshape(-1, side * side)
