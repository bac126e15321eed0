"""Persistence, hysteresis and latching: from symptoms to findings."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from monitor.config.assets import Alerts
from monitor.contract import Kind
from monitor.detectors.contract import Diagnosis, Symptom
from monitor.detectors.persistence import Persistence

FEWEST = 3
"""No fewer diagnoses raise or end a finding."""
AGREEMENT = 0.8
"""A symptom must show for this share of its wait."""
_NEARLY = 0.3
"""A graver finding is worth a short wait from this progress on: one of its three diagnoses."""
_SAME_SPEED = 0.1
_LONGEST_LULL_S = 43_200


class Key(NamedTuple):
    sensor: Kind
    cause: str
    fault: str | None


@dataclass(slots=True)
class Finding:
    """A symptom from when it first showed. It counts once it is `raised`."""

    since_wall_s: float
    raised: bool = False
    stage: int = 0
    """It never falls: a spalled bearing goes quieter for a while as its edges wear smooth."""
    detail: str = ""
    position: str | None = None
    announced_size: float | None = None
    usual_rpm: float | None = None
    top_rpm: float | None = None
    """The speeds at which it showed. Looking healthy at others proves nothing."""
    healthy_s: float = 0.0
    lull_s: float = 0.0
    longest_lull_s: float = 0.0
    """The longest that it has looked healthy, and then shown again."""
    progress: float = 0.0
    """How much of its wait it has shown for or, once raised, has been markedly worse for."""
    due_s: float = 0.0
    """How long it has waited for a graver finding."""
    last_wall_s: float | None = None
    """When it last showed."""
    missed: int = 0
    """How many diagnoses in a row have lacked it, up to FEWEST."""
    persistence: Persistence = field(default_factory=Persistence)


def stage_of(findings: Mapping[Key, Finding]) -> int:
    """Wear that both sensors show calls for a repair."""
    worn = {key.sensor for key, it in findings.items() if it.stage >= 2}
    return max([3 * (len(worn) > 1), *(it.stage for it in findings.values())])


class Findings:
    """One asset's findings, and the symptoms that may become some."""

    def __init__(self, config: Alerts, stored: list[dict[str, Any]], time_s: float) -> None:
        self._config = config
        self._all = dict(map(_restored, stored))
        self._time_s = time_s
        self.ended: list[Key] = []
        """Findings that healthy running has ended. The asset empties this."""

    @property
    def active(self) -> dict[Key, Finding]:
        """Oldest first."""
        return {key: it for key, it in self._all.items() if it.raised}

    @property
    def faults(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(key.fault for key in self.active if key.fault))

    @property
    def grown(self) -> bool:
        """Whether a finding has stayed markedly above what was last announced."""
        return any(it.progress >= 1 for it in self.active.values())

    @property
    def gathered(self) -> int:
        """The quarters of their waits that symptoms of damage have shown for."""
        waiting = (it for it in self._all.values() if it.stage >= 2 and not it.raised)
        return sum(int(4 * it.progress) for it in waiting)

    @property
    def calm(self) -> bool:
        """Whether there is no finding, and no symptom that may become one."""
        return not self._all

    @property
    def watching(self) -> bool:
        """Whether a symptom shows now that has not lasted long enough to count."""
        return any(not it.raised and it.missed < FEWEST for it in self._all.values())

    def count(self, diagnosis: Diagnosis, symptom: Symptom) -> None:
        """Take one symptom, which may end findings of its cause or make one due."""
        if symptom.step_s == 0 or not (symptom.present or self._all):
            return
        if symptom.step_s:
            diagnosis = replace(diagnosis, duration_s=symptom.step_s)
        own = Key(diagnosis.sensor, symptom.cause, symptom.fault)
        if symptom.present and own not in self._all:
            self._all[own] = Finding(diagnosis.at.wall_s - diagnosis.duration_s)
        for key, finding in [it for it in self._all.items() if it[0][:2] == own[:2]]:
            if symptom.present and key == own:
                self._shows(finding, diagnosis, symptom)
            else:
                self._lacks(key, finding, diagnosis, symptom)

    def raise_due(self, time_s: float) -> list[Key]:
        """Raise what is due, unless a short wait may turn a warning and an alarm into one alert."""
        # A speed that is told again after a reload bears its old time.
        before_s, self._time_s = self._time_s, max(time_s, self._time_s)
        waiting = {key: it for key, it in self._all.items() if not it.raised}
        if not (due := {key: it for key, it in waiting.items() if it.progress >= 1}):
            return []
        for finding in due.values():
            finding.due_s += self._time_s - before_s
        coming = {key: it for key, it in waiting.items() if it.progress >= _NEARLY}
        sooner = _rank(self.active | due) < _rank(self.active | coming)
        urgent = any(it.stage == 4 for it in due.values())
        if sooner and not urgent and max(it.due_s for it in due.values()) <= self._config.raise_s:
            return []
        # A model's names are the user's own, so they go before a line's.
        for key in sorted(due, key=lambda key: key.cause != "model"):
            self._all[key] = finding = self._all.pop(key)
            finding.raised, finding.progress, finding.persistence = True, 0.0, Persistence()
        return list(due)

    def mark_announced(self) -> None:
        """Measure growth from one step further on."""
        for finding in self.active.values():
            if finding.progress >= 1:
                finding.announced_size, finding.progress = None, 0.0
                finding.persistence = Persistence()

    def end_all(self) -> None:
        self._all.clear()

    def export(self) -> list[dict[str, Any]]:
        return [
            key._asdict() | asdict(it) | {"persistence": it.persistence.times_s.tolist()}
            for key, it in self._all.items()
        ]

    def _shows(self, finding: Finding, diagnosis: Diagnosis, symptom: Symptom) -> None:
        _set_back(finding, diagnosis.duration_s)
        finding.last_wall_s, finding.missed = diagnosis.at.wall_s, 0
        if rpm := diagnosis.rpm:
            finding.usual_rpm = 0.99 * (finding.usual_rpm or rpm) + 0.01 * rpm
            finding.top_rpm = max(finding.top_rpm or rpm, rpm)
        if symptom.lasted is not False or not finding.raised:
            finding.detail, finding.position = symptom.detail, symptom.position
            finding.stage = max(symptom.stage, finding.stage if finding.raised else 0)
        if not finding.raised:
            self._persist(finding, True, diagnosis.duration_s, symptom.wait_s)
            if symptom.steady:
                finding.persistence.bridge_nothing()
            if symptom.lasted is not None:
                finding.progress = float(symptom.lasted)
        elif symptom.size is not None:
            if finding.announced_size is None:
                finding.announced_size = symptom.size
            self._persist(finding, symptom.size >= finding.announced_size + 1, diagnosis.duration_s)

    def _lacks(self, key: Key, finding: Finding, diagnosis: Diagnosis, symptom: Symptom) -> None:
        step_s, finding.missed = diagnosis.duration_s, min(finding.missed + 1, FEWEST)
        counts = diagnosis.proves and _same_speed(finding, diagnosis.rpm)
        if symptom.healthy and counts:
            finding.healthy_s += step_s
            finding.lull_s = max(finding.lull_s, finding.healthy_s)
        elif symptom.healthy is False:
            _set_back(finding, step_s, recurs=False)
        if finding.raised:
            # A fault that comes and goes with the load must not end in each of its lulls.
            needed_s = max(self._config.clear_s, 2 * finding.longest_lull_s, FEWEST * step_s)
            if finding.healthy_s + 1e-6 >= needed_s:
                del self._all[key]
                self.ended.append(key)
        elif finding.progress < 1:
            shown_s = float(finding.persistence.shown_s)
            if symptom.present or symptom.steady:
                finding.persistence.contradict(step_s)
            else:
                finding.persistence.add(False, step_s, 0, judged=symptom.healthy is not None)
            if finding.persistence.shown_s <= 0:
                del self._all[key]
            else:
                finding.progress *= float(finding.persistence.shown_s) / shown_s

    def _persist(
        self, finding: Finding, shows: bool, step_s: float, wait_s: float | None = None
    ) -> None:
        wait_s = max(
            AGREEMENT * (self._config.raise_s if wait_s is None else wait_s), FEWEST * step_s
        )
        finding.persistence.add(shows, step_s, 2 * wait_s)
        finding.progress = float(finding.persistence.shown_s) / wait_s + 1e-4


def _set_back(finding: Finding, step_s: float, *, recurs: bool = True) -> None:
    """A bang costs a little of the healthy time. Only what undoes all of it was a recurrence."""
    finding.healthy_s = max(finding.healthy_s - step_s * AGREEMENT / (1 - AGREEMENT), 0)
    if not finding.healthy_s:
        lull_s, finding.lull_s = finding.lull_s * recurs, 0.0
        finding.longest_lull_s = min(max(finding.longest_lull_s, lull_s), _LONGEST_LULL_S)


def _rank(findings: Mapping[Key, Finding]) -> tuple[bool, bool]:
    return stage_of(findings) >= 3, any(key.fault for key in findings)


def _same_speed(finding: Finding, rpm: float | None) -> bool:
    if not (rpm and finding.usual_rpm and finding.top_rpm):
        return True
    return finding.usual_rpm * (1 - _SAME_SPEED) <= rpm <= finding.top_rpm * (1 + _SAME_SPEED)


def _restored(stored: dict[str, Any]) -> tuple[Key, Finding]:
    apart = {*Key._fields, "persistence"}
    finding = Finding(**{name: value for name, value in stored.items() if name not in apart})
    finding.persistence.times_s = np.array(stored.get("persistence", (0, 0)), np.float32)
    return Key(*(stored[name] for name in Key._fields)), finding
