"""The frequency bands in which a sound is compared with its baseline."""

from collections.abc import Sequence

import numpy as np

from monitor.contract import Samples
from monitor.dsp.spectrum import Spectrum, band_powers, decibels, transform
from monitor.records import HIGH_EDGES_HZ, Window

BANDS = 64
"""Those within a window's own samples. The high bands follow them."""
# Narrow at the bottom for shaft tones, but never so narrow that chance rules a band's level.
_EDGES_HZ = np.rint(np.geomspace(1040, 10_200, BANDS + 1) - 1000).astype(np.intp)
_ALL_EDGES_HZ = np.concatenate([_EDGES_HZ, HIGH_EDGES_HZ[1:]])
CENTRES_HZ = ((_ALL_EDGES_HZ[:-1] + _ALL_EDGES_HZ[1:]) / 2).astype(np.float32)
WIDTHS_DB = decibels(np.diff(_ALL_EDGES_HZ).astype(np.float32))
_DEPTH_DB = 90
_NO_HIGH_BANDS = np.full(len(HIGH_EDGES_HZ) - 1, np.nan, np.float32)
_FIRST_BROAD = 6
"""Below 290 Hz lie shaft tones, hum and rumble, and little of a bearing."""
BROAD_CENTRES_HZ = _ALL_EDGES_HZ[_FIRST_BROAD + 1 :: 2].astype(np.float32)


def band_levels(windows: Sequence[Window]) -> tuple[Spectrum, Samples]:
    """For each window, its spectrum and all bands in dB, less the rounding noise of empty ones."""
    spectra = transform(np.array([it.samples for it in windows]))
    high_db = [_NO_HIGH_BANDS if it.high_db is None else it.high_db for it in windows]
    levels_db = np.concatenate([decibels(band_powers(spectra, _EDGES_HZ)), high_db], axis=1)
    return spectra, np.maximum(levels_db, np.fmax.reduce(levels_db, 1, keepdims=True) - _DEPTH_DB)


def powers(levels_db: Samples) -> Samples:
    return np.exp(levels_db * np.float32(np.log(10) / 10))


def broad_levels(levels_db: Samples, top_hz: float) -> Samples:
    """Pairs of bands without their single tones, and last the total. It takes one row or many.

    Wear is broad. A tone that moves to the next band with the speed must not look like a rise,
    so each band first becomes the median of itself and its neighbours. Above `top_hz` is NaN.
    """
    power = powers(levels_db)
    count = int(_ALL_EDGES_HZ.searchsorted(top_hz, "right")) - 1
    own, below = power[..., _FIRST_BROAD:count], power[..., _FIRST_BROAD - 1 : count - 1]
    above = np.concatenate([own[..., 1:], own[..., -1:]], axis=-1)
    median = np.maximum(np.minimum(own, below), np.fmin(np.maximum(own, below), above))
    pairs = median.shape[-1] // 2
    broad = np.full((*power.shape[:-1], len(BROAD_CENTRES_HZ) + 1), np.nan, np.float32)
    broad[..., :pairs] = median[..., 0 : 2 * pairs : 2] + median[..., 1 : 2 * pairs : 2]
    broad[..., -1] = np.fmax(power, 0).sum(axis=-1)
    return decibels(broad)
