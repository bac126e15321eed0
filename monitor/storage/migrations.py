"""Bringing the records of earlier releases to today's formats."""

import numpy as np

from monitor.learning.model import Arrays

# Version 1 packed all of a sensor's marks into one vector.
_MARKS_1: dict[str, dict[str, slice]] = {
    "acoustic": {
        "levels_db": np.s_[:64],
        "lines": np.s_[64:-2],
        "clipped": np.s_[-2:-1],
        "turning": np.s_[-1:],
    },
    "thermal": {"rise_k": np.s_[:]},
}


def upgrade_baseline(key: str, arrays: Arrays) -> Arrays:
    """`key` is the sensor's name, perhaps with a suffix after a hyphen."""
    if int(arrays["version"]) > 1:
        return arrays
    arrays = arrays | {"version": np.array(2)}
    for kind in ("ceiling", "marks"):
        if (packed := arrays.pop(kind, np.empty(0))).size:
            for name, part in _MARKS_1[key.partition("-")[0]].items():
                arrays[f"{kind}.{name}"] = packed[..., part]
    if "speed_scale" in arrays:
        arrays["fault_lines.speed_scale"] = arrays.pop("speed_scale")
    return arrays
