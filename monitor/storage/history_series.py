"""From stored rows to the intervals that charts, tables and reports show."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from monitor.storage.history_sums import Sums

ENTRY = np.dtype([("key", "<u2"), ("mean", "<f4"), ("share", "<f2")])
"""One of a row's sums. The share is of the row's span."""
Row = tuple[int, int, bytes]
"""The start in Unix time, the span in seconds, and the entries."""

_DAY_S = 86_400
_STEPS_S = (1, 5, 15, 60, 300, 900, 1800, 3600, 10_800, 21_600, 43_200, _DAY_S)
"""Each divides the next, so that no row lies in two intervals."""
_HEALTHS = ("failed", "degraded")
_START_S = 30
"""A sensor counts as failed until its first data, which takes a camera some seconds."""


@dataclass(slots=True)
class Interval:
    """What an asset did in a stretch of time. One in which it was not watched is left out."""

    start_wall_s: int
    span_s: int
    stage: int = 0
    """The highest."""
    state_s: dict[str, float] = field(default_factory=dict)
    """The seconds in each state. For the rest of the span, the daemon did not run."""
    blind_s: float = 0.0
    """The seconds in which the state was unknown, or no microphone or camera worked."""
    health_s: dict[str, dict[str, float]] = field(default_factory=dict)
    """For each sensor, the seconds in each health."""
    rpm: float | None = None
    values: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Each sensor's measurements, shaped as in a diagnosis: the mean, or the commonest text.

    A mean is of the time in which the machine ran. Only without any is it of the stop.
    """

    @property
    def end_wall_s(self) -> int:
        return self.start_wall_s + self.span_s

    @property
    def state(self) -> str:
        """An alarm or a warning, however short. Otherwise the state that lasted longest."""
        found = (it for it in ("alarm", "warning") if it in self.state_s)
        return next(found, max(self.state_s, key=self.state_s.__getitem__, default="unknown"))

    @property
    def sensors(self) -> dict[str, str]:
        """The worst health of each that outlasted a start, or else the one that lasted longest."""
        return {
            sensor: next(
                (health for health in _HEALTHS if it.get(health, 0) >= _START_S),
                max(it, key=it.__getitem__),
            )
            for sensor, it in self.health_s.items()
        }

    def value(self, sensor: str, name: str) -> Any:
        return self.values.get(sensor, {}).get(name)


def step_for(span_s: float, points: int) -> int:
    """The shortest round step of which so many cover a span."""
    least_s = span_s / max(points, 1)
    return next((it for it in _STEPS_S if it >= least_s), math.ceil(least_s / _DAY_S) * _DAY_S)


def pack(sums: Sums, span_s: int, numbers: Mapping[str, int]) -> bytes:
    """Leaves out keys that have no number, and means of a stop that would never be shown."""
    entries = [
        (numbers[key], total / seconds if seconds else 0, min(seconds / span_s, 60_000))
        for key, (total, seconds) in sums.items()
        if key in numbers and not (key.startswith("stopped/") and f"running{key[7:]}" in sums)
    ]
    return np.array(entries, ENTRY).tobytes()


def unpack(entries: bytes, span_s: int, keys: Sequence[str]) -> Sums:
    return {
        keys[number]: [mean * share * span_s, share * span_s]
        for number, mean, share in np.frombuffer(entries, ENTRY).tolist()
    }


def intervals(rows: Sequence[Row], keys: Sequence[str], step_s: int) -> list[Interval]:
    """Rows merged into steps, oldest first. A row that is longer than a step stays as it is."""
    rows = [it for it in rows if isinstance(it[2], bytes) and len(it[2]) % ENTRY.itemsize == 0]
    if not rows:
        return []
    row_spans = np.array([row[1] for row in rows])
    spans = np.maximum(row_spans, step_s)
    starts = np.array([row[0] for row in rows]) // spans * spans
    for span in np.unique(spans)[1:]:  # a row inside a longer one joins it
        inside = (spans < span) & np.isin(starts // span * span, starts[spans == span])
        starts[inside], spans[inside] = starts[inside] // span * span, span
    starts, first, places = np.unique(starts, return_index=True, return_inverse=True)
    entries = np.frombuffer(b"".join(row[2] for row in rows), ENTRY)
    row_of = np.repeat(np.arange(len(rows)), [len(row[2]) // ENTRY.itemsize for row in rows])
    # SQLite does not notice damage inside a value, and one such row must not hide all others.
    whole = (entries["key"] < len(keys)) & np.isfinite(entries["mean"])
    whole &= np.isfinite(entries["share"])
    entries, row_of = entries[whole], row_of[whole]
    used = np.flatnonzero(np.bincount(entries["key"]))
    cells = np.searchsorted(used, entries["key"]) * len(starts) + places[row_of]
    weights = entries["share"].astype(float) * row_spans[row_of]
    present, seconds, totals = (
        np.bincount(cells, it, len(used) * len(starts)).reshape(len(used), len(starts))
        for it in (None, weights, weights * entries["mean"])
    )
    found = [Interval(*it) for it in zip(starts.tolist(), spans[first].tolist(), strict=True)]
    longest: dict[tuple[int, str, str], float] = {}
    # Stages rise, and the means of running replace those of a stop.
    columns = {keys[number]: column for column, number in enumerate(used.tolist())}
    for key in sorted(columns, key=lambda it: (it.startswith("running/"), it)):
        column = columns[key]
        kind, *path = key.split("/", 3)
        for place in np.flatnonzero(present[column]).tolist():
            it, lasted_s = found[place], seconds.item(column, place)
            if kind == "text":
                if lasted_s > longest.get((place, path[0], path[1]), 0):
                    longest[place, path[0], path[1]] = lasted_s
                    it.values.setdefault(path[0], {})[path[1]] = path[2]
            elif kind not in ("running", "stopped"):
                # After the clock was set back, the same time of day was watched twice.
                _note_time(it, kind, path, min(lasted_s, it.span_s))
            elif lasted_s:
                _note_mean(it, path, totals.item(column, place) / lasted_s)
    return found


def _note_time(interval: Interval, kind: str, path: list[str], seconds: float) -> None:
    if kind == "state":
        interval.state_s[path[0]] = seconds
    elif kind == "stage":
        interval.stage = int(path[0])
    elif kind == "health":
        interval.health_s.setdefault(path[0], {})[path[1]] = seconds
    elif kind == "blind":
        interval.blind_s = seconds


def _note_mean(interval: Interval, path: list[str], mean: float) -> None:
    if path == ["rpm"]:
        interval.rpm = mean
    elif len(path) == 2:
        interval.values.setdefault(path[0], {})[path[1]] = mean
    else:
        interval.values.setdefault(path[0], {}).setdefault(path[1], {})[path[2]] = mean
