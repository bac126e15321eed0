"""Copies of a frame as the same camera might deliver it on another day."""

from dataclasses import replace

import cv2
import numpy as np

from monitor.contract import Frame
from monitor.learning.stages import Floats
from monitor.records import Region
from monitor.thermal.preprocessing import Image

SHIFT = 0.05
"""The largest move, as a share of the region's width."""
TURN_DEG = 2.0
ZOOM = 0.03
NOISE_LEVELS = 3.0
NOISE_K = 0.15
JPEG_QUALITY = (50, 95)
LOAD = 0.1
"""The deviation of the whole temperature rise, as load and airflow vary."""
DRAUGHT = 0.01
"""The deviation of a smooth unevenness across the scene, as a share of the peak."""


def disturbed(frame: Frame, rng: np.random.Generator, roi: Region | None = None) -> Frame:
    """Always moved a little, and by chance blurred, noisy or compressed."""
    height, width = frame.pixels.shape[:2]
    x, y, across, down = roi or (0, 0, width, height)
    turn, zoom, *shift = rng.uniform(-1, 1, 4)
    motion = cv2.getRotationMatrix2D(
        (x + across / 2, y + down / 2), TURN_DEG * turn, 1 + ZOOM * zoom
    )
    motion[:, 2] += SHIFT * across * np.array(shift)
    pixels: Image = cv2.warpAffine(
        frame.pixels, motion, (width, height), borderMode=cv2.BORDER_REPLICATE
    )
    if rng.random() < 0.3:
        pixels = cv2.GaussianBlur(pixels, (5, 5), rng.uniform(0.5, 1.5))
    if rng.random() < 0.4:
        most = NOISE_K / frame.kelvin_per_count if frame.kelvin_per_count else NOISE_LEVELS
        noise = rng.standard_normal((height, width), np.float32) * np.float32(rng.uniform(0, most))
        noisy = pixels + (noise if pixels.ndim == 2 else noise[..., None])
        pixels = noisy.round().clip(0, np.iinfo(pixels.dtype).max).astype(pixels.dtype)
    if pixels.dtype == np.uint8 and rng.random() < 0.4:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(*JPEG_QUALITY))]
        encoded = cv2.imencode(".jpg", pixels, quality)[1]
        pixels = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_UNCHANGED))
    return replace(frame, pixels=pixels)


def drifted(heat: Floats, rng: np.random.Generator) -> Floats:
    """A heat map at a slightly different load, in an unevenly warm room."""
    corners = rng.standard_normal((3, 3), np.float32) * np.float32(DRAUGHT * heat.max())
    return heat * np.float32(rng.lognormal(0, LOAD)) + cv2.resize(corners, heat.shape[::-1])
