"""Spectra and band envelopes of a one-second window, whose bins are therefore 1 Hz apart."""

from collections.abc import Sequence

import cv2
import numpy as np
import soxr
from numpy.typing import NDArray
from scipy import fft

from monitor.contract import Samples
from monitor.records import RATE_HZ, Window

Spectrum = NDArray[np.complex64]
_SILENCE = 1e-20


def unit(samples: Samples) -> Samples:
    """The samples scaled to a mean square of 1, unless they are all zero."""
    scale = (float(samples @ samples) / len(samples) + 1e-30) ** -0.5
    return np.multiply(samples, scale, dtype=np.float32)


def as_sampled_at(window: Window, rate_hz: int) -> Samples:
    """The window's samples, with only the band that a source of this rate would have heard."""
    if rate_hz >= min(window.source_rate_hz, RATE_HZ):
        return window.samples
    return soxr.resample(soxr.resample(window.samples, RATE_HZ, rate_hz), rate_hz, RATE_HZ)


def transform(samples: Samples) -> Spectrum:
    """The one-sided Fourier transform, scaled so that its squares add up to the mean square."""
    # OpenCV takes 60% of SciPy's time here. It packs the result as Re0, Re1, Im1, ... Re(n/2).
    parts = np.zeros(len(samples) // 2 * 2 + 2, np.float32)
    parts[1 : len(samples) + 1] = cv2.dft(samples[None])[0] * np.float32(np.sqrt(2) / RATE_HZ)
    parts[:2] = parts[1], 0
    return parts.view(np.complex64)


def band_powers(spectrum: Spectrum, edges_hz: NDArray[np.intp]) -> Samples:
    """The power between each pair of neighbouring edges, which must rise strictly."""
    power = np.square(np.abs(spectrum[: edges_hz[-1]]))
    return np.add.reduceat(power, edges_hz[:-1])


def decibels(power: Samples) -> Samples:
    """Power in dB, finite even for digital silence."""
    return 10 * np.log10(power + _SILENCE)


def band_envelopes(
    spectrum: Spectrum,
    bands_hz: Sequence[tuple[int, int]],
    length: int,
    shape: Samples | None = None,
) -> Samples:
    """Each band's Hilbert envelope as one row of `length` points, at least the band's width.

    Moving a band down to 0 Hz leaves its envelope as it was, so a short transform is enough.
    """
    shifted = np.zeros((len(bands_hz), length), np.complex64)
    for row, (low, high) in zip(shifted, bands_hz, strict=True):
        row[: high - low] = spectrum[low:high] if shape is None else spectrum[low:high] * shape
    return np.abs(fft.ifft(shifted, norm="forward", overwrite_x=True))
