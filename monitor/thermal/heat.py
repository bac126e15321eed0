"""What the default preset sees: how far each part of the region is above its surroundings."""

import cv2
import numpy as np

from monitor.contract import Frame
from monitor.learning.stages import Floats
from monitor.thermal.preprocessing import Image, crop, to_grey
from monitor.thermal.view import View

LONG_SIDE = 80
"""Regions are averaged down to about this many pixels, which removes noise and codec artefacts."""
BACKGROUND_QUANTILE = 0.2
PEAK_QUANTILE = 0.98
BODY_LEVEL = 0.3
"""The warm body is what passes this share of the peak."""
GRID = (10, 8)
"""Cells across and down, over the warm body."""
GRID_REACH = 2.5
"""The grid reaches this many standard deviations of the body from its centre."""

_CELL = 6


def heat_map(frame: Frame, view: View) -> Floats:
    """The region above its reference, in kelvin if the scale is known and in levels otherwise.

    Without a reference region, the cool part of the whole scene stands for the room.
    """
    region = _reduced(crop(frame.pixels, view.roi))
    if view.reference_roi is not None:
        reference = quantiles(_reduced(crop(frame.pixels, view.reference_roi)), 0.5)
    else:
        scene = region if view.roi is None else _reduced(frame.pixels)
        reference = quantiles(scene, BACKGROUND_QUANTILE)
    return (region - reference) * np.float32(frame.kelvin_per_count or 1)


def quantiles(image: Floats, shares: Floats | float) -> Floats:
    return np.sort(image, axis=None)[np.multiply(shares, image.size).astype(np.intp)]


def body_grid(heat: Floats) -> tuple[Floats, Floats]:
    """The mean heat in cells that follow the warm body, and the body's width and height.

    `heat` is scaled to a peak of 1, so the body does not grow as it warms.
    """
    body = (heat - BODY_LEVEL).clip(1e-6, BODY_LEVEL)
    moments = cv2.moments(body)
    x, y = moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]
    extent = np.sqrt(np.array([moments["mu20"], moments["mu02"]]) / moments["m00"] + 1)
    size = np.array(GRID) * _CELL
    across, down = 2 * GRID_REACH * extent / size
    left, top = x - across * (size[0] - 1) / 2, y - down * (size[1] - 1) / 2
    patch = cv2.warpAffine(
        heat,
        np.array([[across, 0, left], [0, down, top]]),
        size.tolist(),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    return np.asarray(cv2.resize(patch, GRID, interpolation=cv2.INTER_AREA)), extent


def _reduced(pixels: Image) -> Floats:
    """The median takes out dead pixels, which averaging would only spread."""
    grey = cv2.medianBlur(to_grey(pixels), 3)
    height, width = grey.shape
    step = max(1, min(round(max(height, width) / LONG_SIDE), min(height, width) // 8))
    whole = grey[: height - height % step, : width - width % step].astype(np.float32)
    return np.asarray(
        cv2.resize(whole, (width // step, height // step), interpolation=cv2.INTER_AREA)
    )
