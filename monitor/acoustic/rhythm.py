"""How the loudness in eight bands moves: how impulsive it is, and in what pattern."""

from itertools import pairwise
from typing import Any

import cv2
import numpy as np

from monitor.acoustic.fourier import inner_bins
from monitor.contract import Samples
from monitor.dsp.spectrum import Spectrum, band_envelopes, padded, real_fft

_EDGES_HZ = (100, 500, 1000, 1600, 2500, 4000, 5800, 7600, 9400)
BANDS_HZ = list(pairwise(_EDGES_HZ))
_LENGTH = 2048
_RANKS = (np.array([0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95, 0.99]) * _LENGTH).astype(np.intp)
_PAIRS = np.triu_indices(len(BANDS_HZ), 1)
_TOP_HZ = 640
_STANDS_OUT = 3.0  # the mean power of noise is 1.8 times its geometric mean
_FLOOR_SPAN_HZ = 41
_STEPS_PER_OCTAVE = 48
_PADDED_STEPS = 512  # the axis and the ratios together, so that no pair wraps around
_RATIOS = 170  # up to 3.5 octaves, which holds the fault orders of common bearings

_LOG_HZ = np.geomspace(4, 600, 7 * _STEPS_PER_OCTAVE)[:, None]
_NEAR_HZ = np.rint(_LOG_HZ).astype(np.intp) + np.arange(-9, 10)
_TO_LOG_AXIS = np.maximum(
    0, 1 - np.abs(_NEAR_HZ - _LOG_HZ) / np.maximum(1, 0.015 * _LOG_HZ)
).astype(np.float32)
"""The weights of the lines near each step. Those below 0 Hz get none."""


def rhythm(spectra: Spectrum, gains: Samples) -> tuple[Samples, Samples, Samples]:
    """Three descriptions of each window, whose mean square is 1 after its gain.

    Impacts: the steps between each envelope's quantiles, and how the bands move together.
    Orders: the ratios between the frequencies of the envelopes' lines.
    Line heights: how far each band's strongest lines stand above their floor.
    """
    envelopes = band_envelopes(spectra, BANDS_HZ, _LENGTH)
    envelopes *= gains[:, None, None]
    envelopes += 1e-4
    quantiles = np.sort(envelopes)[..., _RANKS]
    steps = np.log(quantiles[..., 1:] / quantiles[..., :-1]).reshape(len(spectra), -1)
    envelopes /= quantiles[..., -2:-1]
    # The ceiling keeps one knock from outweighing a hundred impacts.
    beats = inner_bins(np.minimum(envelopes, 2, out=envelopes))[..., : _TOP_HZ - 1]
    power = np.square(np.abs(beats)) + 1e-4
    power = np.concatenate([power[..., :1], power], axis=-1)  # 1 Hz stands in for the mean
    floor = cv2.blur(np.log(power).reshape(-1, _TOP_HZ), (_FLOOR_SPAN_HZ, 1))
    lines = power / np.exp(floor).reshape(power.shape)
    strongest = np.partition(lines[..., 5:], -3)[..., -3:]
    heights = np.log(strongest[..., 0] * strongest.max(axis=-1)) / 2
    standing = np.maximum(np.log(lines.sum(axis=1) / (len(BANDS_HZ) * _STANDS_OUT)), 0)
    impacts = np.concatenate([steps, _coherence(beats[..., :127])], axis=1)
    return impacts, np.sqrt(line_ratios(standing) + 0.01), heights


def line_ratios(lines: Samples) -> Samples:
    """How strongly pairs of lines, given for each hertz, stand in each ratio.

    This is the autocorrelation on a logarithmic axis, along which a change of speed only slides.
    """
    slid = np.einsum("...ij,ij->...i", lines.take(_NEAR_HZ, axis=-1), _TO_LOG_AXIS)
    sums: Any = np.fft.irfft(np.square(np.abs(real_fft(padded(slid, _PADDED_STEPS)))))
    return sums[..., 2:_RATIOS] / (sums[..., :1] + 1)


def _coherence(beats: Spectrum) -> Samples:
    """The correlation between the envelopes of each pair of bands."""
    parts = beats.view(np.float32)
    products = parts @ parts.mT
    sizes = np.sqrt(products.diagonal(axis1=1, axis2=2) + 1e-6)
    return (products / sizes[:, None] / sizes[..., None])[:, *_PAIRS]
