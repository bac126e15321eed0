"""Bringing the records of earlier releases to today's formats."""

import math
from typing import Any

import numpy as np

from monitor.dsp.bands import BANDS, CENTRES_HZ, broad_levels
from monitor.learning.model import Arrays

# Version 1 packed all of a sensor's marks into one vector, which for sound began with the bands.
_MARKS_1: dict[str, dict[str, slice]] = {
    "acoustic": {"depths": np.s_[BANDS:-2], "clipped": np.s_[-2:-1], "turning": np.s_[-1:]},
    "thermal": {"rise_k": np.s_[:]},
}
_FLOOR_DEPTH = 0.04
"""Version 1 kept lines as heights over the floor, which for plain noise has about this depth."""
_USUAL_OVER_MEAN_DB = 1.0
"""Version 1 kept each mode's mean, and a level now counts at its upper quartile."""


def upgrade_baselines(baselines: dict[str, Arrays]) -> dict[str, Arrays]:
    """Each key is a sensor's name, perhaps with a suffix after a hyphen."""
    return {
        key: _baseline_1(key.partition("-")[0], arrays) if arrays["version"] == 1 else arrays
        for key, arrays in baselines.items()
    }


def upgrade_state(state: dict[str, Any]) -> dict[str, Any]:
    """A finding of version 1 keeps the state that it caused, until it ends."""
    if state.get("version") != 1:
        return state
    findings = []
    for old in state["findings"]:
        stage = 4 if old["cause"] == "alarm_limit" else 3 if old["fault"] else 2
        new = old | {"raised": True, "stage": stage}
        if old["cause"] == "baseline" and old["detail"].startswith("the hot spot"):
            new |= {"cause": "heat", "announced_size": None}
        findings.append(new)
    return state | {
        "version": 2,
        "findings": findings,
        "announced_stage": {"warning": 2, "alarm": 3, None: 0}[state["announced"]],
        "announced_urgent": ["alarm_limit"] * state["announced_heat"],
    }


def _baseline_1(sensor: str, old: Arrays) -> Arrays:
    new = {"rows": np.empty(0, np.float16)} | old | {"version": np.array(2)}
    for kind in ("ceiling", "marks"):
        if (packed := new.pop(kind, np.empty(0))).size:
            new |= {f"{kind}.{name}": packed[..., part] for name, part in _MARKS_1[sensor].items()}
        if (heights_db := new.get(f"{kind}.depths")) is not None:
            new[f"{kind}.depths"] = (heights_db > 0) * _FLOOR_DEPTH * 10 ** (heights_db / 20)
    if sensor == "ambient":
        new["usual_db"] = _with_high_bands(old.get("usual_db", np.full(BANDS, np.nan, np.float32)))
    elif sensor == "acoustic":
        new |= _sound_levels_1(old)
    return new


def _sound_levels_1(old: Arrays) -> Arrays:
    """The modes guard at every speed, until the speeds and the high bands have been learned."""
    if "centres" not in old:
        rows = _with_high_bands(old["rows"].reshape(-1, BANDS))
        rows = np.column_stack([rows, old["tags"], np.full(len(rows), np.nan)]).astype(np.float16)
        return {"rows": rows} | dict.fromkeys(
            ("rpms", "added", "loudest_db", "quietest_db"), np.empty(0)
        )
    levels_db = broad_levels(_with_high_bands(old["centres"]), math.inf) + _USUAL_OVER_MEAN_DB
    return {
        "rpms": np.array([np.nan]),
        "added": np.array([False]),
        "loudest_db": levels_db.max(axis=0)[None],
        "quietest_db": levels_db[levels_db[:, -1].argmin()][None],
    }


def _with_high_bands(levels_db: Any) -> Any:
    widths = [(0, 0)] * (levels_db.ndim - 1) + [(0, len(CENTRES_HZ) - BANDS)]
    return np.pad(levels_db, widths, constant_values=np.nan)
