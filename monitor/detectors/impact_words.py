"""A pattern of impacts in a technician's words."""

from collections.abc import Sequence

from monitor.dsp.modulation import TOP_HZ
from monitor.dsp.orders import Part, shaft_ratios
from monitor.dsp.patterns import Pattern

SLOWEST_RPM = 60


def describe(found: Pattern) -> str:
    """The start of a sentence."""
    knock, shaft_hz = found.knock, found.shaft_hz
    text = f"regular knocking at {knock.rate_hz:.1f} Hz"
    if shaft_hz:
        text += f" ({knock.rate_hz / shaft_hz:.2f} times the shaft's {60 * shaft_hz:.0f} rpm)"
    text += f", with a depth of {knock.depth:.2f},"
    if found.source:
        text += f" is {found.source}"
    elif not found.damage:
        text += " is too faint or too soft to be damage"
    elif found.parts:
        text += f" matches {' or '.join(dict.fromkeys(map(_part_words, found.parts)))}"
        text += ", which cannot be told apart" if found.parts[1:] else ""
        if any(it.typical for it in found.parts):
            text += " (by typical geometry, and ball counts differ between makers)"
    else:
        text += " fits no known part" if shaft_hz else " cannot be placed without the shaft's speed"
    return text + ("; the sound shows that speed, not the given one" if found.contradicted else "")


def _part_words(part: Part) -> str:
    what = "a ball" if part.fault == "ball" else f"the {part.fault.replace('_', ' ')}"
    what += " or a ball" if part.fault == "cage" else ""
    return f"{what} of {part.position}" if part.position else what


def out_of_reach(rpm: tuple[float, float] | None, parts: Sequence[Part]) -> str | None:
    """A sentence, if a bearing turns too slowly or too fast for its impacts to be found."""
    if rpm is None:
        return None
    slowest = rpm[0] * min(shaft_ratios(parts))
    if slowest < SLOWEST_RPM:
        return (
            f"{slowest:.0f} rpm is too slow to name a fault, which needs {SLOWEST_RPM} rpm or more."
        )
    fastest = 60 * TOP_HZ / max((it.high for it in parts), default=1)
    if rpm[1] > fastest:
        return (
            f"{rpm[1]:.0f} rpm is too fast to find every fault, which needs {fastest:.0f} or less."
        )
    return None
