"""Rainbow palettes, whose brightness does not follow the temperature."""

import cv2
import numpy as np

from monitor.contract import Pixels

_GREEN_TO_CYAN, _VIVID, _LEAST_SHARE = (45, 100), 128, 0.01
"""In OpenCV's units. Grey and iron palettes have no such colours."""


def is_rainbow(pixels: Pixels) -> bool:
    if pixels.ndim < 3:
        return False
    hsv = cv2.cvtColor(np.ascontiguousarray(pixels[::4, ::4]), cv2.COLOR_BGR2HSV)
    green = (hsv[..., 0] >= _GREEN_TO_CYAN[0]) & (hsv[..., 0] <= _GREEN_TO_CYAN[1])
    return bool((green & (hsv[..., 1:].min(axis=2) >= _VIVID)).mean() > _LEAST_SHARE)


def by_hue(pixels: Pixels) -> Pixels:
    """Grey in the palette's order: dark blue, blue, green, red, and then dark red or white."""
    hue, saturation, value = np.moveaxis(cv2.cvtColor(pixels, cv2.COLOR_BGR2HSV), 2, 0).astype("f4")
    warmth = np.where(hue > 160, 1, 1 - hue / 120)
    beyond = (255 - np.minimum(saturation, value)) / 255
    warmth += np.select([warmth > 0.9, warmth < 0.1], [beyond / 3, -(255 - value) / 765])
    warmth[(saturation < 32) & (value > 200)] = 4 / 3
    warmth[value < 32] = -1 / 3
    return np.clip((warmth + 1 / 3) * 153, 0, 255).astype(np.uint8)
