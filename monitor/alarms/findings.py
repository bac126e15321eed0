"""Persistence, hysteresis and latching: from symptoms to findings."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from statistics import median
from typing import Literal, NamedTuple

from monitor.alarms.persistence import FEWEST, Persistence
from monitor.config.assets import Alerts
from monitor.contract import Kind
from monitor.detectors.contract import Diagnosis, Symptom

Severity = Literal["alarm", "warning"]

_WAIT_SHARE = 1 / 3
"""How much of `raise_s` a finding may wait for a more telling one that is nearly due."""
_NEARLY = 0.4
_RECENT = 15


class Key(NamedTuple):
    sensor: Kind
    cause: str
    fault: str | None


@dataclass(slots=True)
class Finding:
    """Something wrong that persisted. These fields are what is stored."""

    since_wall_s: float
    detail: str = ""
    """What was measured, in words."""
    announced_size: float | None = None


@dataclass(slots=True)
class _Watch:
    """The counts that follow an active finding."""

    clearing: Persistence
    growing: Persistence
    sizes: deque[float] = field(default_factory=lambda: deque(maxlen=_RECENT))


def severity(keys: Iterable[Key]) -> Severity | None:
    """The state that these findings call for."""
    keys = list(keys)
    differing = {key.sensor for key in keys if key.cause == "baseline"}
    if len(differing) > 1 or any(key.fault or key.cause == "alarm_limit" for key in keys):
        return "alarm"
    return "warning" if keys else None


def _rank(keys: list[Key]) -> tuple[bool, bool]:
    return severity(keys) == "alarm", any(key.fault for key in keys)


class Findings:
    """The active findings of one asset, oldest first, and the evidence for new ones."""

    def __init__(self, config: Alerts, active: dict[Key, Finding]) -> None:
        self.active = active
        self._config = config
        self._gathering: dict[Key, Persistence] = {}
        self._due: dict[Key, tuple[float, Finding]] = {}
        self._watches: dict[Key, _Watch] = {}

    @property
    def faults(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(key.fault for key in self.active if key.fault))

    @property
    def overheated(self) -> bool:
        return any(key.cause == "alarm_limit" for key in self.active)

    @property
    def grown(self) -> bool:
        """Whether a finding has stayed markedly above what was last announced."""
        return any(watch.growing.full for watch in self._watches.values())

    def count(self, diagnosis: Diagnosis, symptom: Symptom) -> None:
        """Take one symptom, which may end findings of its cause or make one due."""
        own = Key(diagnosis.sensor, symptom.cause, symptom.fault)
        if symptom.present and own not in self._gathering:
            span_s = 0 if symptom.cause == "alarm_limit" else self._config.raise_s
            self._gathering[own] = Persistence.most_of(span_s, diagnosis.duration_s)
        for key, persistence in self._gathering.items():
            if key[:2] == own[:2]:
                persistence.add(symptom.present and key == own)
        for key in [key for key in self.active if key[:2] == own[:2]]:
            self._follow(key, symptom, diagnosis.duration_s)
        if not symptom.present:
            return
        if own in self.active:
            self.active[own].detail = symptom.detail
        elif own in self._due:
            self._due[own][1].detail = symptom.detail
        elif (persistence := self._gathering[own]).full:
            since_wall_s = diagnosis.at.wall_s - persistence.age * diagnosis.duration_s
            self._due[own] = diagnosis.at.time_s, Finding(since_wall_s, symptom.detail)

    def raise_due(self, time_s: float) -> None:
        """Raise what is due, unless a short wait may turn two alerts into one."""
        if not self._due:
            return
        if all(key.cause != "alarm_limit" for key in self._due) and self._is_worth_waiting(time_s):
            return
        # A model's names are the user's own, so they go before a line's.
        for key in sorted(self._due, key=lambda key: key.cause != "model"):
            self.active[key] = self._due[key][1]
        self._due.clear()

    def mark_announced(self) -> None:
        """Measure growth from the present sizes."""
        for key, watch in list(self._watches.items()):
            if watch.sizes:
                finding, size = self.active[key], median(watch.sizes)
                before = finding.announced_size
                finding.announced_size = size if before is None else max(size, before)
                if before is not None and watch.growing.full:
                    finding.announced_size = max(size, before + 1)
            watch.growing.empty()

    def end_all(self) -> None:
        for table in (self.active, self._gathering, self._due, self._watches):
            table.clear()

    def _is_worth_waiting(self, time_s: float) -> bool:
        waited = (time_s - min(due_s for due_s, _ in self._due.values())) / self._config.raise_s
        coming = [
            key
            for key, persistence in self._gathering.items()
            if (waited < _WAIT_SHARE and persistence.progress >= _NEARLY)
            # Unfamiliar input slows a model's count, without speaking against it.
            or (waited < 1 and key.cause == "model" and persistence.on_course)
        ]
        keys = [*self.active, *self._due]
        return _rank(keys + coming) > _rank(keys)

    def _follow(self, key: Key, symptom: Symptom, step_s: float) -> None:
        if key not in self._watches:
            self._watches[key] = _Watch(
                Persistence.all_of(self._config.clear_s, step_s),
                Persistence.most_of(self._config.raise_s, step_s),
            )
        watch, finding = self._watches[key], self.active[key]
        if symptom.size is not None:
            if symptom.present:
                watch.sizes.append(symptom.size)
            if finding.announced_size is not None:
                watch.growing.add(symptom.present and symptom.size >= finding.announced_size + 1)
            elif len(watch.sizes) >= FEWEST:
                finding.announced_size = median(watch.sizes)
        if symptom.healthy is not None:
            watch.clearing.add(symptom.healthy)
            if watch.clearing.full:
                del self.active[key], self._watches[key]
                self._gathering.pop(key, None)
