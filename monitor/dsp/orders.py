"""How often a defect in each part of a bearing is struck."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from monitor.config.bearings import Bearing

_RACE_OFFSETS = (0.7, 1.4)
"""A race's order lies this far from half the number of balls, since they fill most of the ring."""


class Part(NamedTuple):
    """Where a defect would put its lines, in multiples of the asset's speed."""

    fault: str
    position: str | None
    low: float
    high: float
    """The impacts per turn. They differ where only the number of balls is known."""
    spacing: float
    """Of the sidebands, as the defect passes through the load."""
    typical: bool = False
    """It rests on the catalogue, and not on the maker's figures."""


def fault_orders(
    elements: int, element_mm: float, pitch_mm: float, contact_deg: float = 0
) -> dict[str, float]:
    """Each fault's impacts per turn of the shaft, with the outer ring standing still."""
    ratio = element_mm / pitch_mm * math.cos(math.radians(contact_deg))
    return {
        "outer_race": elements / 2 * (1 - ratio),
        "inner_race": elements / 2 * (1 + ratio),
        # A damaged ball strikes both races in each of its turns.
        "ball": pitch_mm / element_mm * (1 - ratio**2),
        "cage": (1 - ratio) / 2,
    }


def parts_of(bearings: Sequence[Bearing]) -> list[Part]:
    parts = []
    for number, bearing in enumerate(bearings, 1):
        position = bearing.name or bearing.size or (f"bearing {number}" if bearings[1:] else None)
        orders, ratio = _orders(bearing), bearing.ratio
        typical = not (bearing.bpfo or bearing.elements)
        for fault, (low, high) in orders.items():
            # The cage carries each ball past the outer race's defect once in its own turn.
            outer, inner = orders["outer_race"][0], orders["inner_race"][0]
            spacing = outer / (outer + inner) if fault == "ball" else 1
            parts.append(Part(fault, position, low * ratio, high * ratio, spacing * ratio, typical))
    return parts


def shaft_ratios(parts: Sequence[Part]) -> set[float]:
    """The speed of each bearing's shaft over the asset's."""
    return {it.spacing for it in parts if it.fault == "outer_race"} or {1}


def _orders(bearing: Bearing) -> dict[str, tuple[float, float]]:
    found: dict[str, float | None]
    if bearing.bpfo:
        ball = bearing.bsf and 2 * bearing.bsf
        found = {"outer_race": bearing.bpfo, "inner_race": bearing.bpfi, "ball": ball}
        found["cage"] = bearing.ftf
    elif geometry := bearing.geometry:
        found = {**fault_orders(*geometry, bearing.contact_deg)}
    else:
        assert bearing.elements
        half, (near, far) = bearing.elements / 2, _RACE_OFFSETS
        return {"outer_race": (half - far, half - near), "inner_race": (half + near, half + far)}
    return {fault: (order, order) for fault, order in found.items() if order}
