"""Which part's pattern of lines explains a sound's modulation, beyond what its shaft explains."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from monitor.contract import Samples
from monitor.dsp.lines import Floats, Knock, Lines
from monitor.dsp.orders import Part
from monitor.dsp.shaft import Speeds, is_shown, likely_speeds, other_speed

_HARMONICS, _SIDES = np.mgrid[1:6, -2:3]
_RIPPLES_HZ = np.array([100, 120])
_SLIP_COST = 0.2
_LIKELIEST = np.s_[:8]
_ANY_RACE = [Part(fault, None, 2.2, math.inf, 1) for fault in ("outer_race", "inner_race")]


def _template(sideband: float) -> Samples:
    weights = 0.8**_HARMONICS * np.where(_SIDES, sideband * 0.6 ** (np.abs(_SIDES) - 1.0), 1)
    return (weights / np.linalg.norm(weights)).astype(np.float32).ravel()


# A defect that passes in and out of the load has strong sidebands. A cage has none.
_TEMPLATES = {"outer_race": _template(0.25), "inner_race": _template(0.65), "ball": _template(0.6)}


@dataclass(frozen=True, slots=True)
class Pattern:
    """A regular train of impacts, and what makes it."""

    knock: Knock
    damage: bool
    shaft_hz: float | None = None
    parts: tuple[Part, ...] = ()
    """Those that fit about equally well, best first."""
    source: str | None = None
    """What it is in place of a bearing's defect, in words."""
    contradicted: bool = False
    """`shaft_hz` is what the sound shows, and not near the given speed."""

    @property
    def fault(self) -> str | None:
        faults = {it.fault for it in self.parts}
        return faults.pop() if self.damage and len(faults) == 1 else None

    @property
    def own_fault(self) -> str | None:
        """The fault, unless a neighbour may be behind it: fans beat as slowly as a cage."""
        return None if self.fault == "cage" else self.fault

    @property
    def position(self) -> str | None:
        return " or ".join(dict.fromkeys(it.position for it in self.parts if it.position)) or None


def strongest_pattern(
    lines: Lines,
    range_hz: tuple[float, float] | None,
    parts: Sequence[Part],
    other_orders: Sequence[float],
    *,
    measured: bool,
) -> Pattern | None:
    """A damaged part's, or else the deepest that is clear. A `measured` speed is never doubted."""
    if not len(rates_hz := lines.rates_hz()):
        return None
    limits, knock = lines.limits, lines.knock(rates_hz[0])
    deep = bool(knock and knock.depth >= limits.deep_knock)
    if range_hz is None:
        return knock and _unless_hum(Pattern(knock, deep and knock.third >= limits.sharp))
    speeds = likely_speeds(lines, range_hz, (1, *other_orders))
    found = _fit(lines, rates_hz, speeds, [it for it in parts if it.fault in _TEMPLATES])
    if not (found and found.damage):
        few = speeds._replace(hz=speeds.hz[_LIKELIEST], scores=speeds.scores[_LIKELIEST])
        unnamed = _fit(lines, rates_hz, few, _ANY_RACE)
        if unnamed and unnamed.damage and unnamed.knock.depth >= limits.deep_knock:
            found = replace(unnamed, parts=())
        elif knock and (deep or not found):
            found = _slow_or_in_step(lines, knock, speeds, parts, deep=deep)
    if found and found.damage and not (measured or is_shown(lines, found.shaft_hz or 0)):
        if other := other_speed(lines, range_hz, found.knock.rate_hz):
            source = _IN_STEP if other[1] else None
            return Pattern(found.knock, not source, other[0], (), source, contradicted=True)
        if range_hz[1] > range_hz[0] * (1 + 2 * limits.nameplate):
            return Pattern(found.knock, found.knock.depth >= limits.deep_knock)
    return found


_IN_STEP = "in step with the shaft, as from vanes, gear teeth or looseness"


def _fit(lines: Lines, rates_hz: Floats, speeds: Speeds, parts: Sequence[Part]) -> Pattern | None:
    """Each part scores the power that its lines explain, at its best speed and slip."""
    limits, orders, fits = lines.limits, rates_hz[:, None] / speeds.hz, []
    turns = rates_hz / (speeds.shown_hz or math.nan)
    # A knock at twice per turn may itself be the peak that was taken for the shaft's.
    in_step = (np.abs(turns - np.rint(turns)) < limits.in_step * turns) & (turns > 2.5)
    for part in parts:
        slips = np.maximum(np.maximum(part.low / orders, orders / part.high) - 1, 0) / limits.slip
        rate, speed = np.nonzero(slips <= 1)
        if not len(rate):
            continue
        shaft_hz = speeds.hz[speed, None, None]
        lines_hz = rates_hz[rate, None, None] * _HARMONICS + part.spacing * shaft_hz * _SIDES
        depths = lines.beyond(lines_hz, shaft_hz, speeds.orders)
        # No sideband outgrows its harmonic, so another part's harmonic cannot pass for one.
        depths = np.minimum(depths, depths[..., 2:3])
        # A ball's line may lie on a harmonic of the shaft. Then only its sidebands tell.
        own = in_step[rate]
        depths[own] = lines.at(lines_hz[own]) * (_SIDES != 0) * (part.fault == "ball")
        depths = depths.reshape(len(rate), -1)
        gains = np.square(depths @ _TEMPLATES[part.fault]) * (
            1 - _SLIP_COST * slips[rate, speed] ** 2
        )
        gains += speeds.scores[speed] - speeds.scores[0]
        best = gains.argmax()
        fits.append((gains[best], part, rates_hz[rate[best]], float(speeds.hz[speed[best]])))
    fits.sort(key=lambda it: -it[0])
    if not (fits and fits[0][0] > 0 and (knock := lines.knock(*fits[0][2:]))):
        return None
    gain = fits[0][0]
    damage = bool(gain >= limits.explained and knock.depth >= limits.deep)
    close = tuple(it[1] for it in fits if it[0] >= limits.close * gain)
    return _unless_hum(Pattern(knock, damage, fits[0][3], close))


def _slow_or_in_step(
    lines: Lines, knock: Knock, speeds: Speeds, parts: Sequence[Part], *, deep: bool
) -> Pattern:
    shaft_hz, reach = float(speeds.hz[0]), lines.limits.nameplate
    order = knock.rate_hz / shaft_hz
    if cages := [it for it in parts if it.fault == "cage" and abs(order / it.low - 1) <= reach]:
        return Pattern(knock, deep, shaft_hz, tuple(cages))
    source = None
    if order < 1 - reach:
        source = "slower than the shaft, as from a belt or a neighbour"
    elif any(abs(order / it / max(round(order / it), 1) - 1) <= reach for it in speeds.orders):
        source = _IN_STEP
    damage = deep and not source and knock.third >= lines.limits.sharp
    return _unless_hum(Pattern(knock, damage, shaft_hz, source=source))


def _unless_hum(found: Pattern) -> Pattern:
    if np.abs(found.knock.rate_hz / _RIPPLES_HZ - 1).min() > 0.003:
        return found
    source = "at twice the mains frequency, as from anything magnetic"
    return Pattern(found.knock, False, found.shaft_hz, source=source)
