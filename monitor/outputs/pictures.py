"""Sound and frames as pictures for people."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import fft

from monitor.config.assets import Thermal
from monitor.contract import Frame, Samples
from monitor.dsp.spectrum import decibels
from monitor.records import RATE_HZ, ZERO_C

Picture = NDArray[np.uint8]
"""Rows of BGR pixels."""

MAX_WIDTH = 1280
_COLUMN = 256
_RANGE_DB = 45
_LEAST_SPAN_K = 4  # or an even wall would look like a fire


@dataclass(frozen=True, slots=True)
class Shown:
    picture: Picture
    span_c: tuple[float, float] | None
    """The temperatures of the darkest and the brightest colour, if the frame is radiometric."""


def show_frame(frame: Frame) -> Shown:
    """The frame in false colour, at most MAX_WIDTH wide. A camera's own colours are kept."""
    pixels: NDArray[np.generic] = frame.pixels
    height, width = pixels.shape[:2]
    if width > MAX_WIDTH:
        size = MAX_WIDTH, max(1, height * MAX_WIDTH // width)
        pixels = cv2.resize(frame.pixels, size, interpolation=cv2.INTER_AREA)
    if pixels.ndim == 3:
        return Shown(pixels.astype(np.uint8), None)
    counts = pixels.astype(np.float32)
    # The median keeps a dead pixel from setting the scale.
    low, high, _, _ = cv2.minMaxLoc(cv2.medianBlur(counts, 3))
    scale = frame.kelvin_per_count
    high = max(high, low + (_LEAST_SPAN_K / scale if scale else 1))
    span_c = (low * scale - ZERO_C, high * scale - ZERO_C) if scale else None
    return Shown(false_colour((counts - low) / (high - low)), span_c)


def mark_regions(picture: Picture, frame: Frame, thermal: Thermal) -> None:
    """Outline the bearing's region in green and the reference in blue."""
    zoom = picture.shape[1] / frame.pixels.shape[1]
    for region, colour in ((thermal.roi, (160, 255, 90)), (thermal.reference_roi, (255, 200, 90))):
        if region:
            cv2.rectangle(picture, [round(value * zoom) for value in region], colour, 2)


def spectrogram(samples: Samples, length_s: float) -> Picture:
    """The last `length_s` of sound: the newest at the right, half the sample rate at the top."""
    columns = round(length_s * RATE_HZ) // _COLUMN
    count = min(columns, len(samples) // _COLUMN)
    blocks = samples[-count * _COLUMN :].reshape(count, _COLUMN)
    power = np.square(np.abs(fft.rfft(blocks * np.hanning(_COLUMN).astype(np.float32))))
    levels = decibels(cv2.blur(power[:, 1:], (1, 3)).astype(np.float32))
    shares = np.zeros((_COLUMN // 2, columns), np.float32)
    shares[:, -count:] = 1 + (levels.T[::-1] - np.percentile(levels, 99.8)) / _RANGE_DB
    return false_colour(shares)


def false_colour(shares: NDArray[np.floating]) -> Picture:
    """0 is black and 1 is pale yellow."""
    grey = (shares.clip(0, 1) * 255).astype(np.uint8)
    return np.asarray(cv2.applyColorMap(grey, cv2.COLORMAP_INFERNO), np.uint8)


def encode(picture: Picture, suffix: str) -> bytes:
    """The bytes of a .png or .jpg file."""
    quality = {".png": [cv2.IMWRITE_PNG_COMPRESSION, 3], ".jpg": [cv2.IMWRITE_JPEG_QUALITY, 88]}
    return cv2.imencode(suffix, picture, quality[suffix])[1].tobytes()
