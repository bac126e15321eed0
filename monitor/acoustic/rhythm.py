"""How the loudness in eight bands moves: how impulsive it is, and in what pattern."""

from itertools import pairwise

import cv2
import numpy as np
from scipy import fft

from monitor.contract import Samples
from monitor.dsp.spectrum import Spectrum, band_envelopes, transform

_EDGES_HZ = (100, 500, 1000, 1600, 2500, 4000, 5800, 7600, 9400)
_BANDS_HZ = list(pairwise(_EDGES_HZ))
_LENGTH = 2048
_RANKS = (np.array([0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95, 0.99]) * _LENGTH).astype(np.intp)
_PAIRS = np.triu_indices(len(_BANDS_HZ), 1)
_TOP_HZ = 640
_LINE_RANKS = np.array([-1, -3])
_STANDS_OUT = 3.0  # the mean power of noise is 1.8 times its geometric mean
_FLOOR_SPAN_HZ = 41
_STEPS_PER_OCTAVE = 48
_RATIOS = 170  # up to 3.5 octaves, which holds the fault orders of common bearings

_LOG_HZ = np.geomspace(4, 600, 7 * _STEPS_PER_OCTAVE)[:, None]
_TO_LOG_AXIS = np.maximum(
    0, 1 - np.abs(np.arange(_TOP_HZ) - _LOG_HZ) / np.maximum(1, 0.015 * _LOG_HZ)
).astype(np.float32)


def rhythm(samples: Samples) -> tuple[Samples, Samples, Samples]:
    """Three descriptions of samples whose mean square is 1.

    Impacts: the steps between each envelope's quantiles, and how the bands move together.
    Orders: the ratios between the frequencies of the envelopes' lines.
    Line heights: how far each band's strongest lines stand above their floor.
    """
    envelopes = band_envelopes(transform(samples), _BANDS_HZ, _LENGTH) + 1e-4
    quantiles = np.sort(envelopes)[:, _RANKS]
    steps = np.log(quantiles[:, 1:] / quantiles[:, :-1])
    # The ceiling keeps one knock from outweighing a hundred impacts.
    spectra = fft.rfft(np.minimum(envelopes / quantiles[:, -2:-1], 2))[:, :_TOP_HZ]
    spectra[:, 0] = spectra[:, 1]
    power = np.square(np.abs(spectra)) + 1e-4
    lines = power / np.exp(cv2.blur(np.log(power), (_FLOOR_SPAN_HZ, 1)))
    heights = np.log(np.sort(lines[:, 5:])[:, _LINE_RANKS]).sum(axis=1) / len(_LINE_RANKS)
    standing = np.maximum(np.log(lines.sum(axis=0) / (len(_BANDS_HZ) * _STANDS_OUT)), 0)
    impacts = np.concatenate([steps.ravel(), _coherence(spectra[:, 1:128])])
    return impacts, np.sqrt(line_ratios(standing) + 0.01), heights


def line_ratios(lines: Samples) -> Samples:
    """How strongly pairs of lines, given for each hertz, stand in each ratio.

    This is the autocorrelation on a logarithmic axis, along which a change of speed only slides.
    """
    slid = _TO_LOG_AXIS @ lines
    sums = np.correlate(np.concatenate([slid, np.zeros(_RATIOS - 1, np.float32)]), slid)
    return sums[2:] / (sums[0] + 1)


def _coherence(spectra: Spectrum) -> Samples:
    """The correlation between the envelopes of each pair of bands."""
    products = (spectra @ spectra.conj().T).real
    sizes = np.sqrt(products.diagonal() + 1e-6)
    return (products / sizes / sizes[:, None])[_PAIRS]
