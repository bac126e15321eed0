"""Each part's line by itself: where it is due, how high it stands and how much it has grown."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from monitor.baselines.lines import REACH, marked_at
from monitor.contract import Samples
from monitor.dsp.modulation import Modulation
from monitor.dsp.orders import Part
from monitor.dsp.patterns import Pattern
from monitor.dsp.spectrum import decibels

ByFault = dict[str, float]


@dataclass(frozen=True, slots=True)
class FaultLine:
    """Where a part's line is due or, if it shows damage now, where it was found."""

    fault: str
    hz: float
    bearing: str | None
    found: bool = False


def heights_and_growth_db(
    heard: Modulation,
    parts: Sequence[Part],
    shaft_hz: float,
    healthy: Samples | None,
    measured: bool,
) -> tuple[ByFault, ByFault]:
    """Over the floor, and over the `healthy` marks. Where bearings share a fault, the most."""
    heights_db: ByFault = {}
    growth_db: ByFault = {}
    for part in parts:
        due_hz = np.multiply([part.low, part.high], shaft_hz)
        low, high = heard.bins(due_hz * [1 - REACH, 1 + REACH])
        if low == high:
            continue
        fault, near = part.fault, np.s_[:-1, low:high]
        height_db = float(decibels(heard.heights[near].max()))
        heights_db[fault] = max(height_db, heights_db.get(fault, 0))
        if healthy is None:
            continue
        # Band by band, since a healthy line in one must not hide a new one in another.
        usual = marked_at(healthy, due_hz, shaft_hz if measured else None).max(axis=1)
        if (known := usual > 0).any():
            grown_db = float(
                decibels((heard.power[near].max(axis=1)[known] / usual[known] ** 2).max())
            )
            growth_db[fault] = max(grown_db, growth_db.get(fault, grown_db))
    return heights_db, growth_db


def marked_lines(
    parts: Sequence[Part], rpm: float | None, found: Pattern | None
) -> tuple[FaultLine, ...]:
    """Damage shows the shaft's true speed, which then places all lines."""
    if not (found and found.damage and found.parts and found.shaft_hz):
        found = None
    if not (shaft_hz := found.shaft_hz if found else rpm and rpm / 60):
        return ()
    return tuple(
        FaultLine(it.fault, found.knock.rate_hz, it.position, found=True)
        if found and it == found.parts[0]
        else FaultLine(it.fault, (it.low + it.high) / 2 * shaft_hz, it.position)
        for it in parts
    )
