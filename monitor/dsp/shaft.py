"""What a sound says of its shaft's speed."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from monitor.contract import Samples
from monitor.dsp.lines import COMB, HARMONICS, STEP, Floats, Lines

_MOST_SPEEDS = 80
_TONE_WEIGHT = 0.01
"""This makes a shaft's tones count about as much as its beats."""
_CHANCE = 6
_EXACT_TURNS = 25
"""With fewer turns, a peak gives the speed too roughly to tell 3.05 orders from 3."""
_MAINS_HZ = np.array([50, 60, 100, 120])


class Speeds(NamedTuple):
    """The likeliest speeds, best first, and how much the known orders explain at each."""

    hz: Floats
    scores: Samples
    orders: Sequence[float]
    shown_hz: float | None
    """The speed by the highest peak at once or twice per turn, where no bearing has a line."""


def likely_speeds(lines: Lines, range_hz: tuple[float, float], orders: Sequence[float]) -> Speeds:
    reach = lines.limits.nameplate + abs(lines.modulation.sweep) / 2
    hz = np.exp(np.arange(math.log(range_hz[0]) - reach, math.log(range_hz[1]) + reach, STEP))
    beats = lines.at(np.multiply.outer(np.outer(orders, hz), HARMONICS)) @ COMB
    heights = _heights(lines, np.outer(hz, HARMONICS))
    tones = np.log(heights, where=heights > _CHANCE, out=np.zeros_like(heights)) @ COMB
    scores = np.square(beats).sum(axis=0) + _TONE_WEIGHT * np.square(tones)
    # Among equals, the middle of the range goes first.
    best = np.lexsort((np.abs(np.arange(len(hz)) - len(hz) / 2), -scores))[:_MOST_SPEEDS]
    return Speeds(hz[best], scores[best], orders, _shown_hz(lines, hz))


def _shown_hz(lines: Lines, hz: Floats) -> float | None:
    modulation, places_hz = lines.modulation, np.outer(HARMONICS[:2], hz)
    bins = np.clip(modulation.bins(places_hz), 1, modulation.power.shape[1] - 2)
    around = np.sqrt(modulation.heights[:, bins + np.arange(-1, 2)[:, None, None]])
    below, at, above = np.moveaxis(around, 1, 0)
    peaks = at * (at > below) * (at >= above)
    peaks[:, np.abs(places_hz[..., None] / _MAINS_HZ - 1).min(axis=-1) < 0.005] = 0
    best = np.unravel_index(peaks.argmax(), peaks.shape)
    exact = modulation.resolution_hz * _EXACT_TURNS <= hz[best[2]]
    if not exact or peaks[best] < 10 ** (lines.limits.exact_db / 20):
        return None
    shift = (above[best] - below[best]) / (2 * (2 * at[best] - above[best] - below[best]))
    return float((bins[best[1:]] + shift) * modulation.step_hz / HARMONICS[best[1]])


def is_shown(lines: Lines, shaft_hz: float) -> bool:
    """Whether there is a tone or a beat at this speed, or at twice that."""
    bins = lines.modulation.bins(np.outer(shaft_hz * HARMONICS[:2], 1 + STEP * np.arange(-3, 4)))
    return bool(lines.modulation.heights[:, bins].max() >= 10 ** (lines.limits.clear_db / 10))


def other_speed(
    lines: Lines, range_hz: tuple[float, float], rate_hz: float
) -> tuple[float, bool] | None:
    """A speed that the tones show instead, and whether a knock at this rate is in step with it."""
    hz = np.exp(np.arange(math.log(range_hz[0] / 3), math.log(1.4 * range_hz[1]), STEP))
    heights = _heights(lines, np.outer(hz, HARMONICS[:3]))
    clear = heights >= 10 ** (lines.limits.clear_db / 10)
    in_step = np.abs(rate_hz - np.rint(rate_hz / hz) * hz) < lines.modulation.resolution_hz / 2
    for fits in (clear[:, 0] & in_step, clear.all(axis=1)):
        if fits.any():
            best = int((heights[:, 0] * fits).argmax())
            return float(hz[best]), bool(in_step[best])
    return None


def _heights(lines: Lines, frequencies_hz: Floats) -> Samples:
    return lines.modulation.heights[-1, lines.modulation.bins(frequencies_hz)]
