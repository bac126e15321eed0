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
_RADIUS = 3  # of FAST's circle
_FIRST_THRESHOLD = 2.1
"""Times the contrast. The last of the strongest corners lay at 1.7 to 4.4 on three machines."""
_LOWERING = 0.75


def signal_image(samples: Samples) -> Image:
    """The samples row by row, with the lowest black and the highest white."""
    low, high = cv2.minMaxLoc(samples)[:2]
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
    """The best corners at any threshold. A high one finds the same, and sooner, if enough pass."""
    contrast = cv2.norm(image[:, _RADIUS:], image[:, :-_RADIUS]) / image.size**0.5
    threshold = max(1, int(_FIRST_THRESHOLD * contrast))
    while len(points := keypoints(image, threshold, STRONGEST)) < STRONGEST and threshold > 1:
        threshold = int(_LOWERING * threshold)
    return points
