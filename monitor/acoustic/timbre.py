"""The steady spectrum of a window, split into its broad shape and its narrow resonances.

Resonances belong to the structure, so they stay where they are when the speed changes. Other
sounds bury some of them, but seldom move the rest.
"""

from collections.abc import Sequence

import numpy as np

from monitor.acoustic.fourier import inner_bins
from monitor.contract import Samples
from monitor.records import RATE_HZ

_FRAME = 1024
_FRAMES = RATE_HZ // (_FRAME // 2) - 1
_TAPER = np.hanning(_FRAME).astype(np.float32)
_BINS = slice(1, 481)  # 39 Hz to 9.4 kHz, where resampling starts to cut
_FLOOR = 1e-2  # 66 dB below the spectrum of white noise of the same loudness
BANDS = 160
"""Each is 59 Hz wide."""
_LOW_BANDS = 60  # up to 3.5 kHz, which every microphone hears

_MEAN_OF_FRAMES, _MEAN_OF_BINS = (np.full(n, 1 / n, np.float32) for n in (_FRAMES, 3))
_apart = np.arange(BANDS)[:, None] - np.arange(BANDS)
_bell = np.exp(-0.5 * np.square(np.minimum(np.abs(_apart) / 4.5, 8)))
_SMOOTHING = (_bell / _bell.sum(axis=1, keepdims=True)).astype(np.float32)


def steady_spectrum(samples: Samples, gain: float) -> Samples:
    """The mean log magnitude in each band, on which a short, loud sound has little effect."""
    strides = (_FRAME // 2 * samples.itemsize, samples.itemsize)
    frames = np.ndarray((_FRAMES, _FRAME), samples.dtype, samples, 0, strides)
    logs = np.abs(inner_bins(frames * (gain * _TAPER))[:, _BINS])
    logs += _FLOOR
    return (_MEAN_OF_FRAMES @ np.log(logs, out=logs)).reshape(BANDS, 3) @ _MEAN_OF_BINS


def timbre(windows: Sequence[Samples], gains: Samples) -> tuple[Samples, Samples]:
    """The resonances and the shape of windows whose mean square is 1 after these gains."""
    # One at a time, a window's frames stay in the processor's cache.
    spectra = np.array(list(map(steady_spectrum, windows, gains)))
    smooth = spectra @ _SMOOTHING.T
    return spectra - smooth, smooth[:, 2::5] - smooth[:, :_LOW_BANDS].mean(axis=1, keepdims=True)
