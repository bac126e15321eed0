"""How often a defect in each part of a bearing is struck."""

import math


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
