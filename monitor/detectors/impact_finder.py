"""From windows to the pattern of each stretch. `inspect` and the daemon share it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from monitor.contract import Samples
from monitor.detectors.impact_words import SLOWEST_RPM
from monitor.dsp.lines import ImpactThresholds, Lines
from monitor.dsp.modulation import Modulation, Stretch
from monitor.dsp.orders import Part, shaft_ratios
from monitor.dsp.patterns import Pattern, strongest_pattern

FULL_TURNS, FEWEST_TURNS = 128, 20
"""A stretch's length, and the least that can be judged."""
_USUAL_RPM = 1500

Range = tuple[float, float]


def new_stretch(rpm: Range | None, parts: Sequence[Part]) -> Stretch:
    ratios = shaft_ratios(parts)
    middle_rpm = math.sqrt(rpm[0] * rpm[1] * min(ratios) * max(ratios)) if rpm else _USUAL_RPM
    return Stretch(max(middle_rpm, SLOWEST_RPM / 2) / 60)


@dataclass(frozen=True, slots=True)
class ImpactFinder:
    parts: Sequence[Part]
    other_orders: Sequence[float]
    thresholds: ImpactThresholds

    def find(
        self,
        modulation: Modulation,
        rpm: Range | None,
        *,
        measured: bool = False,
        accepted: Samples | None = None,
    ) -> Pattern | None:
        # Each further shaft has harmonics of its own.
        shafts = shaft_ratios(self.parts) - {1}
        return strongest_pattern(
            Lines(modulation, self.thresholds, accepted),
            rpm and (rpm[0] / 60, rpm[1] / 60),
            self.parts,
            [*self.other_orders, *sorted(shafts)],
            measured=measured,
        )
