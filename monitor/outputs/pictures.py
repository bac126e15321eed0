"""Sound and frames as pictures for people."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from monitor.config.assets import Thermal
from monitor.contract import Frame, Pixels, Samples
from monitor.dsp.spectrum import decibels
from monitor.records import RATE_HZ, ZERO_C
from monitor.thermal.preprocessing import crop

Picture = NDArray[np.uint8]
"""Rows of BGR pixels."""
Span = tuple[float, float]

MAX_WIDTH = 1280
RANGE_DB = 45
_COLUMN = 256
_LEAST_SPAN_K = 4  # or an even wall would look like a fire


@dataclass(frozen=True, slots=True)
class Shown:
    picture: Picture
    span_c: Span | None
    """The temperatures of the darkest and the brightest colour, if the frame is radiometric."""
    hot_spot: tuple[int, int] | None
    """The hottest point of the region, as x and y in the frame. Colour video has none."""


def show_frame(frame: Frame, thermal: Thermal | None = None, span_c: Span | None = None) -> Shown:
    """The frame in false colour, at most MAX_WIDTH wide. A camera's own colours are kept.

    The brightest colour is the region's hot spot, unless `span_c` says otherwise.
    """
    pixels: NDArray[np.generic] = frame.pixels
    height, width = pixels.shape[:2]
    if width > MAX_WIDTH:
        size = MAX_WIDTH, max(1, height * MAX_WIDTH // width)
        pixels = cv2.resize(frame.pixels, size, interpolation=cv2.INTER_AREA)
    if pixels.ndim == 3:
        return Shown(pixels.astype(np.uint8), None, None)
    (low, high), hot_spot = _extremes(frame, thermal)
    values = _values(pixels, frame)
    if not frame.kelvin_per_count:
        return Shown(false_colour((values - low) / (high - low)), None, hot_spot)
    low, high = span_c or (low, high)
    return Shown(false_colour((values - low) / (high - low)), (low, high), hot_spot)


def shared_span(frames: Iterable[Frame], thermal: Thermal | None) -> Span | None:
    """One scale on which radiometric frames can be compared."""
    spans = [_extremes(frame, thermal)[0] for frame in frames if frame.kelvin_per_count]
    return (min(it[0] for it in spans), max(it[1] for it in spans)) if spans else None


def _values(pixels: NDArray[np.generic], frame: Frame) -> NDArray[np.float32]:
    """Degrees Celsius where they are known, and otherwise counts."""
    scale = frame.kelvin_per_count
    return pixels.astype(np.float32) * scale - ZERO_C if scale else pixels.astype(np.float32)


def _extremes(frame: Frame, thermal: Thermal | None) -> tuple[Span, tuple[int, int]]:
    """From the coolest of the region and its reference to the region's hot spot, and its place."""
    # The median keeps a dead pixel from setting the scale.
    smooth = cv2.medianBlur(frame.pixels, 3)
    roi, reference = (thermal.roi, thermal.reference_roi) if thermal else (None, None)
    if not crop(smooth, roi).size:  # the camera is still being aimed
        roi = None
    low, high, _, (x, y) = cv2.minMaxLoc(_values(crop(smooth, roi), frame))
    if reference and (room := crop(smooth, reference)).size:
        low = min(low, float(_values(room, frame).min()))
    left, top = roi[:2] if roi else (0, 0)
    least = _LEAST_SPAN_K if frame.kelvin_per_count else 1
    return (low, max(high, low + least)), (left + x, top + y)


def mark_regions(picture: Picture, frame: Frame, thermal: Thermal) -> None:
    """Outline the bearing's region in green and the reference in blue."""
    zoom = picture.shape[1] / frame.pixels.shape[1]
    for region, colour in ((thermal.roi, (160, 255, 90)), (thermal.reference_roi, (255, 200, 90))):
        if region:
            cv2.rectangle(picture, [round(value * zoom) for value in region], colour, 2)


def spectrogram(samples: Samples, length_s: float, top_db: float | None = None) -> Picture:
    """The last `length_s` of sound: the newest at the right, half the sample rate at the top.

    The colours span RANGE_DB below `top_db`, which by default is the sound's own `loudest_db`.
    """
    columns = round(length_s * RATE_HZ) // _COLUMN
    levels = _levels_db(samples[-columns * _COLUMN :])
    shares = np.zeros((_COLUMN // 2, columns), np.float32)
    top_db = loudest_db(samples) if top_db is None else top_db
    shares[:, -len(levels) :] = 1 + (levels.T[::-1] - top_db) / RANGE_DB
    return false_colour(shares)


def loudest_db(samples: Samples) -> float:
    """The top of a scale that suits this sound, in dBFS for each row of a spectrogram."""
    return float(np.percentile(_levels_db(samples), 99.8))


def _levels_db(samples: Samples) -> Samples:
    blocks = samples[len(samples) % _COLUMN :].reshape(-1, _COLUMN)
    taper = np.hanning(_COLUMN).astype(np.float32)
    # So scaled, a column's rows add up to the sound's mean square.
    power = np.square(np.abs(np.fft.rfft(blocks * taper))) * (2 / _COLUMN / float(taper @ taper))
    return decibels(cv2.blur(power[:, 1:], (1, 3)).astype(np.float32))


def false_colour(shares: NDArray[np.floating]) -> Picture:
    """0 is black and 1 is pale yellow."""
    grey = (shares.clip(0, 1) * 255).astype(np.uint8)
    return np.asarray(cv2.applyColorMap(grey, cv2.COLORMAP_INFERNO), np.uint8)


def encode(picture: Pixels, suffix: str) -> bytes:
    """The bytes of a .png or .jpg file."""
    quality = {".png": [cv2.IMWRITE_PNG_COMPRESSION, 3], ".jpg": [cv2.IMWRITE_JPEG_QUALITY, 88]}
    return cv2.imencode(suffix, picture, quality[suffix])[1].tobytes()
