"""The numbers that describe a frame."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from monitor.contract import Frame
from monitor.learning.stages import Floats
from monitor.thermal.glcm import texture
from monitor.thermal.heat import PEAK_QUANTILE, body_grid, heat_map, quantiles
from monitor.thermal.preprocessing import crop, segment, to_grey
from monitor.thermal.view import Scale, View

Part = Literal["texture", "levels", "pattern"]
"""The paper's GLCM features; how warm the region is; and where on the body the warmth lies."""

QUANTILES = np.array([0.3, 0.4, 0.5, 0.6, 0.7, 0.75, 0.8, 0.85, 0.9, 0.93, 0.96, 0.98, 0.99, 0.997])

# Heat counts linearly below this, where it is mostly noise, and by its ratio above.
_KNEE: dict[Scale, float] = {"kelvin": 2, "counts": 50, "brightness": 10}


def describe(frame: Frame, view: View, parts: Sequence[Part], heat: Floats | None = None) -> Floats:
    """The features of these parts. `heat` stands in for the frame's own heat map."""
    features = []
    if "levels" in parts or "pattern" in parts:
        heat = (heat_map(frame, view) if heat is None else heat) / _KNEE[view.scale]
        if "levels" in parts:
            features.append(np.arcsinh(quantiles(heat, QUANTILES)))
        if "pattern" in parts:
            grid, extent = body_grid(heat / max(float(quantiles(heat, PEAK_QUANTILE)), 0.1))
            features += [grid.ravel(), np.log(extent)]
    if "texture" in parts:
        features.append(texture(segment(to_grey(crop(frame.pixels, view.roi)))))
    return np.concatenate(features, dtype=np.float64)


def warmth(features: Floats, parts: Sequence[Part]) -> float:
    """About the logarithm of the warmest spot's heat, or 0 if these parts do not tell."""
    return float(features[len(QUANTILES) - 1]) if "levels" in parts else 0.0
