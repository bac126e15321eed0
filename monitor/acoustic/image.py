"""A window as a grey picture, and the FAST corners in it."""

import cv2
import numpy as np
from numpy.typing import NDArray

from monitor.contract import Samples

Image = NDArray[np.uint8]
Points = NDArray[np.intp]
"""One (row, column) for each keypoint."""

SHAPE = (160, 125)
PAPER_THRESHOLD = 60


def signal_image(samples: Samples) -> Image:
    """The samples row by row, with the lowest black and the highest white."""
    low, high = float(samples.min()), float(samples.max())
    scale = 255 / (high - low) if high - low > 1e-30 else 0.0
    return np.rint((samples - low) * scale).astype(np.uint8).reshape(SHAPE)


def keypoints(image: Image, threshold: int = PAPER_THRESHOLD) -> Points:
    """FAST-9 corners after non-maximum suppression. There may be none."""
    found = cv2.FastFeatureDetector.create(threshold).detect(image)
    if not found:
        return np.empty((0, 2), np.intp)
    return np.asarray(cv2.KeyPoint.convert(found), np.intp)[:, ::-1]
