"""The steady spectrum of a window, split into its broad shape and its narrow resonances.

Resonances belong to the structure, so they stay where they are when the speed changes. Other
sounds bury some of them, but seldom move the rest.
"""

import numpy as np
from scipy import fft

from monitor.contract import Samples
from monitor.records import RATE_HZ

_FRAME = 1024
_FRAMES = RATE_HZ // (_FRAME // 2) - 1
_TAPER = np.hanning(_FRAME).astype(np.float32)
_BINS = slice(2, 482)  # 39 Hz to 9.4 kHz, where resampling starts to cut
_FLOOR = 1e-2  # 66 dB below the spectrum of white noise of the same loudness
BANDS = 160
"""Each is 59 Hz wide."""
_LOW_BANDS = 60  # up to 3.5 kHz, which every microphone hears

_apart = np.arange(BANDS)[:, None] - np.arange(BANDS)
_bell = np.exp(-0.5 * np.square(np.minimum(np.abs(_apart) / 4.5, 8)))
_SMOOTHING = (_bell / _bell.sum(axis=1, keepdims=True)).astype(np.float32)


def steady_spectrum(samples: Samples) -> Samples:
    """The mean log magnitude in each band, on which a short, loud sound has little effect."""
    strides = (_FRAME // 2 * samples.itemsize, samples.itemsize)
    frames = np.ndarray((_FRAMES, _FRAME), samples.dtype, samples, 0, strides)
    magnitudes = np.abs(fft.rfft(frames * _TAPER, overwrite_x=True))[:, _BINS]
    sums = np.log(magnitudes + _FLOOR).sum(axis=0)
    return sums.reshape(BANDS, 3).sum(axis=1) / (3 * _FRAMES)


def timbre(samples: Samples) -> tuple[Samples, Samples]:
    """The resonances and the shape of samples whose mean square is 1."""
    spectrum = steady_spectrum(samples)
    smooth = _SMOOTHING @ spectrum
    return spectrum - smooth, smooth[2::5] - smooth[:_LOW_BANDS].mean()
