"""Spectra and band envelopes of a one-second window, whose bins are therefore 1 Hz apart."""

from collections.abc import Sequence

import cv2
import numpy as np
import soxr
from numpy.typing import NDArray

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
    """The one-sided Fourier transform of one window or many. Its squares sum to the mean square."""
    return real_fft(samples, np.sqrt(2) / RATE_HZ)


def padded(rows: Samples, least: int) -> Samples:
    """With zeros up to the next length that transforms quickly."""
    longer = np.zeros((*rows.shape[:-1], cv2.getOptimalDFTSize(least)), np.float32)
    longer[..., : rows.shape[-1]] = rows
    return longer


def real_fft(samples: Samples, scale: float = 1) -> Spectrum:
    """Of each row. SciPy's transforms would cost the daemon 25 MB."""
    # OpenCV packs each as Re0, Re1, Im1, ... Re(n/2).
    length = samples.shape[-1]
    packed = cv2.dft(samples.reshape(-1, length), flags=cv2.DFT_ROWS).reshape(samples.shape)
    parts = np.empty((*samples.shape[:-1], length // 2 * 2 + 2), np.float32)
    parts[..., -1] = 0
    np.multiply(packed, np.float32(scale), out=parts[..., 1 : length + 1])
    parts[..., 0] = parts[..., 1]
    parts[..., 1] = 0
    return parts.view(np.complex64)


def band_powers(spectrum: Spectrum, edges_hz: NDArray[np.intp]) -> Samples:
    """The power between each pair of neighbouring edges, which must rise strictly."""
    squares = np.square(spectrum[..., : edges_hz[-1]].view(np.float32))
    return np.add.reduceat(squares, 2 * edges_hz[:-1], axis=-1)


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
    shifted = np.zeros((*spectrum.shape[:-1], len(bands_hz), length), np.complex64)
    # NumPy keeps to 32 bits only if it divides by the length itself.
    gain = np.float32(length) * (1 if shape is None else shape)
    for band, (low, high) in enumerate(bands_hz):
        part = spectrum[..., low:high]
        np.multiply(part, gain, out=shifted[..., band, : high - low])
    return np.abs(np.fft.ifft(shifted, out=shifted))  # type: ignore[arg-type]
