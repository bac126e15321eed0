"""From a frame to the paper's binary image: region, grey, median filter and adaptive threshold."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from monitor.records import Region, inside

Image = NDArray[Any]

THRESHOLD_OFFSET = 2
"""A pixel is dark when it lies this many grey levels below its surroundings."""


def crop(pixels: Image, region: Region | None) -> Image:
    return pixels[inside(region)]


def to_grey(pixels: Image) -> Image:
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY) if pixels.ndim == 3 else pixels


def segment(grey: Image) -> NDArray[np.bool_]:
    """A 3 x 3 median, then a threshold at the 5 x 5 Gaussian mean.

    The paper works on 8-bit video, so deeper pixels are first spread over 256 levels.
    """
    smooth = cv2.medianBlur(grey, 3)
    if smooth.dtype != np.uint8:
        smooth = cv2.normalize(smooth, smooth, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    mask = cv2.adaptiveThreshold(
        smooth, 1, cv2.ADAPTIVE_THRESH_GAUSSIAN_C, cv2.THRESH_BINARY, 5, THRESHOLD_OFFSET
    )
    return mask.view(np.bool_)
