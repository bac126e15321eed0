"""A window as a grey picture, and the FAST corners in it."""

from operator import attrgetter

import cv2
import numpy as np
from numpy.typing import NDArray

from monitor.contract import Samples

Image = NDArray[np.uint8]
Points = NDArray[np.intp]
"""One (row, column) for each keypoint."""

SHAPE = (160, 125)
PAPER_THRESHOLD = 60
STRONGEST = 48


def signal_image(samples: Samples) -> Image:
    """The samples row by row, with the lowest black and the highest white."""
    low, high = float(samples.min()), float(samples.max())
    scale = 255 / (high - low) if high - low > 1e-30 else 0.0
    return np.asarray(
        cv2.convertScaleAbs(samples.reshape(SHAPE), None, scale, -low * scale), np.uint8
    )


def keypoints(image: Image, threshold: int = PAPER_THRESHOLD, most: int | None = None) -> Points:
    """FAST-9 corners after non-maximum suppression, or the strongest `most`. There may be none."""
    found = cv2.FastFeatureDetector.create(threshold).detect(image)
    if not found:
        return np.empty((0, 2), np.intp)
    if most is not None:
        found = sorted(found, key=attrgetter("response"))[-most:]
    return np.asarray(cv2.KeyPoint.convert(found), np.intp)[:, ::-1]


def strongest_keypoints(image: Image) -> Points:
    """The best corners at a threshold that follows the contrast, which one click can flatten."""
    spread = cv2.meanStdDev(image)[1].item()
    points = keypoints(image, max(1, round(1.3 * spread)), STRONGEST)
    # A low threshold is slow, and only smooth sound such as a loud hum needs it.
    return points if len(points) == STRONGEST else keypoints(image, 1, STRONGEST)
