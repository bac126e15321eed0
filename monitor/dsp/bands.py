"""The frequency bands in which a sound is compared with its baseline."""

import numpy as np

from monitor.contract import Samples
from monitor.dsp.spectrum import Spectrum, band_powers, decibels, transform
from monitor.records import Window

BANDS = 64
# Narrow at the bottom for shaft tones, but never so narrow that chance rules a band's level.
_EDGES_HZ = np.rint(np.geomspace(1040, 10_200, BANDS + 1) - 1000).astype(np.intp)
CENTRES_HZ = ((_EDGES_HZ[:-1] + _EDGES_HZ[1:]) / 2).astype(np.float32)
_DEPTH_DB = 90


def band_levels(window: Window) -> tuple[Spectrum, Samples]:
    """The spectrum, and its bands in dB, without the rounding noise of empty ones."""
    spectrum = transform(window.samples)
    levels_db = decibels(band_powers(spectrum, _EDGES_HZ))
    return spectrum, np.maximum(levels_db, levels_db.max() - _DEPTH_DB)
