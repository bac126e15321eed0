"""When each sensor's healthy and daily clips are due, and how much of its sound is usable."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import get_args

from monitor.alarms.records import AssetStatus
from monitor.contract import Kind
from monitor.detectors.contract import Diagnosis
from monitor.outputs.evidence.entries import Entry, healthy
from monitor.outputs.recent import SOUND_S

SAME_SPEED = 0.05
"""Speeds this near count as one, in a clip and in a condition of a data set."""
_SHORTEST_S = 3
"""The healthy clip waits for no more sound than this, lest it miss the end of learning."""
_MOST_WINDOWS = 256


@dataclass(slots=True)
class Run:
    """The latest diagnoses of one sensor that were of steady running at one speed."""

    rpm: float | None = None
    walls_s: deque[float] = field(default_factory=lambda: deque(maxlen=_MOST_WINDOWS))
    length_s: float = 0.0

    def since(self, wall_s: float | None) -> int:
        """How many of them came at or after this time."""
        return sum(wall_s is None or it >= wall_s for it in self.walls_s)


class Schedule:
    def __init__(self) -> None:
        self._runs: dict[tuple[str, Kind], Run] = {}
        self._learning: set[tuple[str, Kind]] = set()
        self._has_healthy: set[tuple[str | None, Kind]] = set()
        self._dates: dict[tuple[str | None, Kind | None], date] = {}

    def run(self, asset: str, sensor: Kind) -> Run:
        return self._runs.get((asset, sensor)) or Run()

    def observe(self, asset: str, diagnosis: Diagnosis) -> None:
        key, rpm = (asset, diagnosis.sensor), diagnosis.rpm
        run = self._runs.get(key)
        if not diagnosis.steady:
            self._runs.pop(key, None)
            return
        if run is None or abs((rpm or 0) - (run.rpm or 0)) > SAME_SPEED * (run.rpm or 0):
            run = self._runs[key] = Run(rpm)
        run.walls_s.append(diagnosis.at.wall_s)
        run.length_s += min(diagnosis.duration_s, 1)

    def know(self, entries: Mapping[str | None, Sequence[Entry]]) -> None:
        """Take what the folder holds."""
        self._has_healthy = {
            (asset, sensor)
            for asset, own in entries.items()
            for sensor in get_args(Kind)
            if healthy(own, sensor)
        }
        self._dates = {
            (asset, entry.sensor): date.fromtimestamp(entry.wall_s)
            for asset, own in entries.items()
            for entry in own
        }

    def due(self, asset: str, sensor: Kind, status: AssetStatus, wall_s: float) -> str | None:
        """The kind of clip to take now. A bearing that is bad from the start has daily ones too."""
        key, stage = (asset, sensor), status.damage.stage
        if not (learned := status.baselines[sensor].progress >= 1):
            self._learning.add(key)
        if (run := self._runs.get(key)) is None:
            return None
        if learned and not stage and (key in self._learning or key not in self._has_healthy):
            needed_s = _SHORTEST_S if key in self._learning else SOUND_S
            return "healthy" if sensor == "thermal" or run.length_s >= needed_s else None
        if (learned or stage) and self._dates.get(key) != date.fromtimestamp(wall_s):
            return "daily" if sensor == "thermal" or run.length_s >= SOUND_S else None
        return None

    def took_healthy(self, asset: str, sensor: Kind) -> None:
        self._learning.discard((asset, sensor))
