"""The lines of a modulation spectrum, and the regular knocks that they make up."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from monitor.contract import Samples
from monitor.dsp.modulation import Modulation

Floats = NDArray[np.float64]
STEP = 0.001
"""Rates and speeds are searched in steps of this share."""
HARMONICS = np.arange(1, 11)
COMB = (0.85**HARMONICS / np.linalg.norm(0.85**HARMONICS)).astype(np.float32)
"""The weight of each harmonic of a knock or a shaft."""
_MOST_RATES = 32


@dataclass(frozen=True, slots=True)
class ImpactThresholds:
    deep: float = 0.6
    """A part is damaged when its pattern has this depth. Healthy rigs mostly stay under 0.55."""
    explained: float = 0.25
    """The whole pattern must also explain this much more power than the shaft alone can."""
    grown_db: float = 9
    """In the daemon, so is a shallower pattern that stays this far over its baseline's."""
    deep_knock: float = 0.9
    """The depth for a regular knock that fits no part, since that may have any rate."""
    sharp: float = 0.35
    """Unless sidebands mark it, its third harmonic must have this depth. Shafts beat softly."""
    clear_db: float = 10
    """Two of a knock's first three harmonics, or a shaft's tone, stand this far over the floor."""
    siblings: float = 0.6
    """A line among others of this share of its size is a harmonic of a slower rhythm."""
    close: float = 0.7
    """If another part explains this share as much, neither is named alone."""
    slip: float = 0.015
    """How far a line may lie from its place at the true speed. The rigs showed up to 0.013."""
    in_step: float = 0.002
    """A knock this near to a multiple of a speed that the sound shows is the shaft's own."""
    exact_db: float = 16
    """The peak that shows that speed must be this high. Lower ones scattered by 2% on one rig."""
    nameplate: float = 0.035
    """How far the true speed may lie from the given one, as between no load and full load."""


class Knock(NamedTuple):
    rate_hz: float
    depth: float
    """The root of the summed power of its first three harmonics, in its best band."""
    band: int
    third: float


class Lines:
    def __init__(
        self, modulation: Modulation, limits: ImpactThresholds, accepted: Samples | None
    ) -> None:
        """Lines no deeper than `accepted` are left out."""
        self.modulation, self.limits = modulation, limits
        excess = modulation.excess
        self._by_band = excess if accepted is None else excess * (excess > accepted)
        self._deepest = self._by_band.max(axis=0)

    def at(self, frequencies_hz: Floats) -> Samples:
        return self._deepest[self.modulation.bins(frequencies_hz)]

    def beyond(self, lines_hz: Floats, shaft_hz: Floats, orders: Sequence[float]) -> Samples:
        """The lines' depths, less that of any harmonic of these orders that is too near to part."""
        lines = self.at(lines_hz)
        for order in orders:
            nearest_hz = np.rint(lines_hz / (order * shaft_hz)) * (order * shaft_hz)
            near = np.abs(lines_hz - nearest_hz) < self.modulation.resolution_hz
            lines = np.maximum(lines - near * self.at(nearest_hz), 0)
        return lines

    def rates_hz(self) -> Floats:
        """The rates whose harmonics hold the most, best first."""
        modulation = self.modulation
        if self._deepest.max() < self.limits.deep / 2:
            return np.empty(0)
        low_hz, top_hz = 2 * modulation.resolution_hz, modulation.step_hz * len(self._deepest)
        rates_hz = np.exp(np.arange(math.log(low_hz), math.log(top_hz), STEP))
        lines = self.at(rates_hz * HARMONICS[:5, None])
        scores = COMB[:5] @ lines * ((lines[0] > 0) | (lines[1] * lines[2] > 0))
        peaks = 1 + np.flatnonzero((scores[1:-1] > scores[:-2]) & (scores[1:-1] >= scores[2:]))
        return rates_hz[peaks[np.argsort(-scores[peaks])[:_MOST_RATES]]]

    def knock(self, rate_hz: float, shaft_hz: float | None = None) -> Knock | None:
        """The impacts at this rate, if they are clear, and no harmonic of a slower rhythm."""
        modulation, limits = self.modulation, self.limits
        bins = modulation.bins(np.outer(rate_hz * HARMONICS[:3], 1 + STEP * np.arange(-2, 3)))
        lines = self._by_band[:, bins].max(axis=2)
        high = modulation.heights[:-1, bins].max(axis=2) >= 10 ** (limits.clear_db / 10)
        visible = int((bins[:, 0] < len(self._deepest) - 1).sum())
        clear = ((lines > 0) & high).sum(axis=1) >= min(visible, 2)
        depths = np.sqrt(np.square(lines).sum(axis=1)) * clear
        if not depths[band := int(depths.argmax())]:
            return None
        slower_hz = rate_hz / np.arange(2, min(rate_hz / (2 * modulation.resolution_hz), 80))
        if shaft_hz:  # the caller has weighed the shaft's own harmonics
            slower_hz = slower_hz[np.abs(slower_hz / shaft_hz - 1) > limits.nameplate]
        siblings = self._by_band[band, modulation.bins(rate_hz + np.outer(slower_hz, [-1, 1, 2]))]
        if (siblings.min(axis=1) > limits.siblings * lines[band].max()).any():
            return None
        return Knock(float(rate_hz), float(depths[band]), band, float(lines[band, visible - 1]))
