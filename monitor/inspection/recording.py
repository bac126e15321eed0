"""One recording's verdict, by the daemon's own impacts detector."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import TypeAdapter, ValidationError

from monitor.capture.audio_files import read_windows
from monitor.capture.health import CLIPPED_SHARE
from monitor.config.assets import MAX_ORDER, MIN_ORDER, speed_range
from monitor.config.bearings import Bearings
from monitor.detectors.advice import check_fault
from monitor.detectors.impact_finder import (
    FULL_TURNS,
    ImpactFinder,
    Range,
    new_stretch,
)
from monitor.detectors.impact_words import describe, out_of_reach
from monitor.detectors.impacts import Impacts
from monitor.dsp.modulation import Modulation
from monitor.dsp.orders import Part, parts_of
from monitor.dsp.patterns import Pattern
from monitor.dsp.spectrum import transform
from monitor.errors import InputError
from monitor.records import Window

_LEAST_SHARE = 0.25
"""Damage must show in this share of the recording, as a load that comes and goes allows."""
_FEWEST_TURNS, _ADVISED_TURNS = 10, 60
_UNNAMED = "unnamed"
_NOT_RULED_OUT = (
    "This does not rule out a damaged ball, poor lubrication or early wear, which raise the level "
    "without regular knocking, nor a fault that louder noise hides."
)


@dataclass(frozen=True, slots=True)
class Excerpt:
    """The stretch of a recording that shows its verdict best."""

    windows: Sequence[Window]
    modulation: Modulation
    found: Pattern | None


@dataclass(frozen=True, slots=True)
class Inspection:
    verdict: Literal["damage", "no_sign"]
    fault: str | None
    """None when it cannot tell which."""
    rpm: float | None
    """The speed that the sound shows, or else the given one."""
    depth: float
    reason: str
    advice: str
    excerpt: Excerpt = field(repr=False)
    parts: Sequence[Part] = field(repr=False)

    @property
    def headline(self) -> str:
        if self.verdict == "no_sign":
            return "No sign of damage"
        return f"Damage: {self.fault.replace('_', ' ') if self.fault else 'the part is not clear'}"


def inspect(
    path: Path | str,
    *,
    rpm: float | Range | None = None,
    bearing: Any = (),
    other_orders: Sequence[float] = (),
    channel: int | None = None,
    sample_rate: int | None = None,
) -> Inspection:
    """`rpm`, `bearing` and `other_orders` are as in the config. Bad input raises InputError."""
    finder, speeds = checked(rpm, bearing, other_orders)
    windows = read_windows(Path(path), hop_s=1, channel=channel, sample_rate=sample_rate)
    return judge(excerpts(windows, finder, speeds), finder.parts, speeds, str(path))


def checked(
    rpm: Any, bearing: Any, other_orders: Sequence[float]
) -> tuple[ImpactFinder, Range | None]:
    try:
        parts = parts_of(TypeAdapter(Bearings).validate_python(bearing))
        speeds = None if rpm is None else speed_range(rpm)
    except ValidationError as error:
        cause = error.errors()[0]["msg"].removeprefix("Value error, ")
        raise InputError(f"bearing: {cause}.") from None
    except ValueError as error:
        raise InputError(f"rpm: {error}.") from None
    if not all(MIN_ORDER <= order <= MAX_ORDER for order in other_orders):
        raise InputError(f"other orders: each should be from {MIN_ORDER} to {MAX_ORDER}.")
    return ImpactFinder(parts, other_orders, Impacts.thresholds), speeds


def excerpts(
    windows: Iterable[Window], finder: ImpactFinder, rpm: Range | None
) -> Iterator[Excerpt]:
    """Each stretch of windows that are one second apart. The last may overlap the one before."""
    latest: list[Window] = []
    length, unjudged = int(np.ceil(FULL_TURNS / new_stretch(rpm, finder.parts).shaft_hz)), 0
    for window in windows:
        latest, unjudged = [*latest[1 - length :], window] if length > 1 else [window], unjudged + 1
        if unjudged == length:
            unjudged = 0
            yield _excerpt(latest, finder, rpm)
    if unjudged and (unjudged == len(latest) or unjudged >= length / 2):
        yield _excerpt(latest, finder, rpm)


def _excerpt(windows: list[Window], finder: ImpactFinder, rpm: Range | None) -> Excerpt:
    stretch = new_stretch(rpm, finder.parts)
    for window in windows:
        stretch.add(window, transform(window.samples), 1)
    modulation = stretch.modulation()
    return Excerpt(windows, modulation, finder.find(modulation, rpm))


def judge(
    every: Iterable[Excerpt], parts: Sequence[Part], rpm: Range | None, name: str
) -> Inspection:
    counts, deepest = _tally(every)
    total, shown = counts.total(), counts.total() - counts[None]
    damage = shown >= _LEAST_SHARE * total
    kinds = [kind for kind, _ in counts.most_common() if kind]
    named = [kind for kind in kinds if kind != _UNNAMED]
    # A name outweighs the stretches that are only too close to call, but must have no rival.
    needed = max(_LEAST_SHARE * total, 2 * sum(counts[it] for it in named[1:]))
    fault = named[0] if named and counts[named[0]] >= needed else None
    excerpt, limit = deepest[(fault or kinds[0]) if damage else None], out_of_reach(rpm, parts)
    if rpm and not (damage or limit) and len(excerpt.windows) * rpm[1] / 60 < _FEWEST_TURNS:
        raise InputError(
            f"{name}: too short for {rpm[1]:.0f} rpm. "
            f"Record {60 * _ADVISED_TURNS / rpm[0]:.0f} s or more."
        )
    found = excerpt.found
    text = describe(found) if found else "no regular knocking was found"
    sentences = [f"{text[0].upper()}{text[1:]}."]
    if shown and shown < total:
        sentences.append(f"Signs of damage show in {shown} of its {total} stretches.")
    if named[1:] and damage:
        sentences.append(f"They fit {' and '.join(named).replace('_', ' ')} by turns.")
    sentences += filter(None, [limit, None if damage else _NOT_RULED_OUT])
    if max(it.clipped for it in excerpt.windows) > CLIPPED_SHARE:
        sentences.append("The recording clips, which makes knocking seem shallower.")
    given_rpm = rpm[0] if rpm and rpm[0] == rpm[1] else None
    heard = found and found.shaft_hz and (found.damage or found.source) and 60 * found.shaft_hz
    return Inspection(
        "damage" if damage else "no_sign",
        fault,
        round(heard, 1) if heard else given_rpm,
        round(_depth(excerpt), 2),
        " ".join(sentences),
        _advice(fault, damage=damage, described=bool(rpm and parts)),
        excerpt,
        parts,
    )


def _tally(every: Iterable[Excerpt]) -> tuple[Counter[str | None], dict[str | None, Excerpt]]:
    """By the kind of damage. Only the deepest of each is kept, so that length costs no memory."""
    counts: Counter[str | None] = Counter()
    deepest: dict[str | None, Excerpt] = {}
    for it in every:
        kind = None
        if it.found and it.found.damage:
            kind = it.found.own_fault or _UNNAMED
        counts[kind] += 1
        deepest[kind] = max(deepest.get(kind, it), it, key=_depth)
    return counts, deepest


def _depth(excerpt: Excerpt) -> float:
    return excerpt.found.knock.depth if excerpt.found else 0.0


def _advice(fault: str | None, *, damage: bool, described: bool) -> str:
    if fault:
        return f"{check_fault(fault)} A second recording, close to the housing, should agree."
    if not described:
        return "Give the shaft's speed and the bearing, so that a damaged part can be named."
    if damage:
        return (
            "Check the speed and the bearing that you gave, and record closer to the housing. "
            "Unless the machine knocks by design, inspect the bearing within a week."
        )
    return (
        "If you still suspect it, record closer to the housing, or monitor it for a rise in level."
    )
