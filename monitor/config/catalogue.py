"""Common bearing sizes."""

import re

# Number of balls, their diameter and the pitch diameter, both in mm. The standards fix only a
# bearing's outside, so another maker's insides may differ.
CATALOGUE: dict[str, tuple[int, float, float]] = {
    "6004": (9, 6.35, 31.0),
    "6202": (8, 5.95, 25.0),
    "6203": (8, 6.75, 28.5),
    "6204": (8, 7.94, 33.5),
    "6205": (9, 7.94, 39.04),
    "6206": (9, 9.53, 46.0),
    "6207": (9, 11.11, 53.5),
    "6208": (9, 11.91, 60.0),
    "6305": (7, 11.51, 43.5),
    "6306": (8, 11.91, 51.0),
    "6307": (8, 13.49, 57.5),
    "6308": (8, 15.08, 65.0),
    "6309": (8, 17.46, 72.5),
    "6310": (8, 19.05, 80.0),
}


def look_up(name: str) -> tuple[int, float, float]:
    """The geometry of a size, whatever its maker, seals or clearance, as in "SKF 6205-2RS C3"."""
    size = re.fullmatch(r"[A-Za-z\s]*(\d+)(?:[-\s/.A-Za-z].*)?", name)
    if size is None or size[1] not in CATALOGUE:
        raise ValueError(
            f"{name!r} is not in the catalogue ({', '.join(CATALOGUE)}). Give the fault orders "
            "from its maker's calculator, as in { bpfo = 3.58, bpfi = 5.42 }, or count its balls "
            "and give { elements = 9 }"
        )
    return CATALOGUE[size[1]]
