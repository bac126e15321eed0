"""The one alarm policy: states and alerts from diagnoses, sensor health and capture time.

It reads no clock and does no I/O, so the same inputs always give the same alerts.
"""

import math
from collections.abc import Callable, Collection
from dataclasses import asdict
from typing import Any, get_args

from monitor.alarms import messages
from monitor.alarms.findings import Finding, Findings, Key, Severity, severity
from monitor.alarms.mute import Mute
from monitor.alarms.persistence import Spell
from monitor.alarms.records import Alert, AlertKind, SensorStatus, State
from monitor.alarms.sensors import SensorWatch
from monitor.config.assets import Asset
from monitor.contract import Kind
from monitor.detectors.contract import Diagnosis, Symptom
from monitor.errors import InputError
from monitor.records import Health, Moment, Sensor

STATE_VERSION = 1
_NO_DATA = SensorStatus(health="failed", reason="no data yet")
_STALE_S = 60
_DROWNED = "noise from the neighbours may hide a change"
_UNFAMILIAR = (
    "the model finds nearly everything unfamiliar; train it on this machine as it runs now"
)


class Policy:
    """One asset's verdict. Feed it, then call `conclude` for the alerts."""

    def __init__(
        self,
        name: str,
        config: Asset,
        at: Moment,
        stored: dict[str, Any] | None,
        advice: Callable[[Key], str],
    ) -> None:
        stored = stored or {}
        if stored.get("version", STATE_VERSION) > STATE_VERSION:
            raise InputError(f"The stored state of {name} is from a newer release. Upgrade.")
        self._name, self._config, self._advice = name, config, advice
        self.findings = Findings(config.alerts, dict(map(_finding, stored.get("findings", ()))))
        self.mute = Mute.restore(stored.get("mute"), at)
        self.acknowledged_by: str | None = stored.get("acknowledged_by")
        self.state: State = severity(self.findings.active) or "unknown"
        kept = stored.get("state") == self.state
        self.since_wall_s: float = stored["since_wall_s"] if kept else at.wall_s
        self._announced: Severity | None = stored.get("announced")
        self._announced_faults = set(stored.get("announced_faults", ()))
        self._announced_heat: bool = stored.get("announced_heat", False)
        self._announced_s = -math.inf
        self._watches: dict[Sensor, SensorWatch] = {
            sensor: SensorWatch(sensor in stored.get("failed_sensors", ()))
            for sensor in get_args(Sensor)
            if getattr(config, sensor) is not None
        }
        self._latest: dict[Kind, Diagnosis] = {}
        self._unfamiliar = {kind: Spell(config.alerts.raise_s) for kind in get_args(Kind)}
        self._masked = Spell(config.alerts.raise_s)
        self._saved = self._essence()

    def observe(self, diagnosis: Diagnosis, symptoms: list[Symptom]) -> None:
        sensor, values = diagnosis.sensor, diagnosis.values
        self._latest[sensor] = diagnosis
        if "familiar" in values:
            self._unfamiliar[sensor].add(not values["familiar"], diagnosis.duration_s)
        if sensor == "acoustic":
            self._masked.add(values.get("masked", False), diagnosis.duration_s)
        # The few windows that a lost model does accept would add up to a finding in time.
        lost = self._unfamiliar[sensor].holds and "familiar" in values
        for symptom in symptoms:
            if not (lost and symptom.cause in ("model", "undecided")):
                self.findings.count(diagnosis, symptom)

    def report(self, sensor: Sensor, health: Health, reason: str, at: Moment) -> None:
        if sensor in self._watches:
            self._watches[sensor].report(health, reason, at.time_s)

    def sensors(self, at: Moment) -> dict[Sensor, SensorStatus]:
        statuses = {sensor: watch.reported or _NO_DATA for sensor, watch in self._watches.items()}
        for sensor in self._latest:
            if statuses[sensor].health == "ok" and not self._is_valid(sensor, at):
                statuses[sensor] = SensorStatus(health="degraded", reason="no recent diagnosis")
            elif statuses[sensor].health == "ok" and self._unfamiliar[sensor].holds:
                statuses[sensor] = SensorStatus(health="degraded", reason=_UNFAMILIAR)
        if self._masked.holds and statuses["acoustic"].health == "ok":
            statuses["acoustic"] = SensorStatus(health="degraded", reason=_DROWNED)
        return statuses

    def conclude(
        self, at: Moment, *, stopped: bool, learning: Collection[Kind], ended_by: str = ""
    ) -> tuple[tuple[Alert, ...], bool]:
        """Bring the state up to date. Gives the alerts, and whether to store the state."""
        self.findings.raise_due(at.time_s)
        valid = [sensor for sensor in self._latest if self._is_valid(sensor, at)]
        previous = self.state
        if active := severity(self.findings.active):
            self.state = active
        elif not valid:
            self.state = "unknown"
        elif stopped:
            self.state = "stopped"
        else:
            self.state = "learning" if any(sensor in learning for sensor in valid) else "ok"
        if self.state != previous:
            self.since_wall_s = at.wall_s
            if previous != "alarm" or not active:
                self.acknowledged_by = None
        alerts = self._machine_news(at, previous, ended_by, unmuted=self.mute.expire(at))
        if not self.mute.active:
            alerts += self._sensor_news(at)
        saved, self._saved = self._saved, self._essence()
        return tuple(alerts), bool(alerts) or saved != self._saved

    def export(self) -> dict[str, Any]:
        return {
            "version": STATE_VERSION,
            "state": self.state,
            "since_wall_s": self.since_wall_s,
            "findings": [key._asdict() | asdict(it) for key, it in self.findings.active.items()],
            "announced": self._announced,
            "announced_faults": sorted(self._announced_faults),
            "announced_heat": self._announced_heat,
            "failed_sensors": [name for name, it in self._watches.items() if it.announced_failed],
            "acknowledged_by": self.acknowledged_by,
            "mute": self.mute.export(),
        }

    def _essence(self) -> object:
        """What must not be lost in a power cut, in a form that rarely changes."""
        sizes = [(key, finding.announced_size) for key, finding in self.findings.active.items()]
        return sizes, len(self._announced_faults), self.acknowledged_by, self.mute.checkpoint

    def _is_valid(self, sensor: Kind, at: Moment) -> bool:
        latest, reported = self._latest[sensor], self._watches[sensor].reported or _NO_DATA
        fresh = at.time_s - latest.at.time_s <= _STALE_S + 3 * latest.duration_s
        return fresh and reported.health != "failed"

    def _machine_news(
        self, at: Moment, previous: State, ended_by: str, *, unmuted: bool
    ) -> list[Alert]:
        findings, active = self.findings, severity(self.findings.active)
        escalated = active == "alarm" and previous != "alarm"
        # Heat past the alarm limit is urgent, even under an alarm that people have got used to.
        overheated = findings.overheated and not self._announced_heat
        self._announced_heat = findings.overheated
        if self.mute.active and not (escalated or overheated):
            return []
        kind: AlertKind = "machine"
        if escalated or active != self._announced:
            lead = f"{self.state.capitalize()}."
            if not escalated:
                previous = self._announced or (previous if previous != active else "ok")
        elif active and unmuted:
            lead = f"The mute has ended, and the {active} is still active."
        elif active and (overheated or self._has_worsened(at)):
            kind, lead = "worsening", f"The {active} is getting worse."
            self.acknowledged_by = None
        else:
            return []
        if active:
            advice = messages.advice({key: self._advice(key) for key in findings.active})
            text = f"{lead} {messages.summary(findings.active)} {advice}"
        else:
            text = f"The {previous} has ended: {ended_by or 'the readings are back to normal'}."
        findings.mark_announced()
        self._announced, self._announced_s = active, at.time_s
        self._announced_faults = set(findings.faults)
        return [self._alert(kind, at, self.state, previous, text)]

    def _has_worsened(self, at: Moment) -> bool:
        faults = set(self.findings.faults)
        if at.time_s - self._announced_s >= self._config.alerts.raise_s:
            return self.findings.grown or not faults <= self._announced_faults
        if self._announced_faults:  # a second name so soon comes from the same evidence
            self._announced_faults |= faults
        return False

    def _sensor_news(self, at: Moment) -> list[Alert]:
        alerts = []
        for sensor, watch in self._watches.items():
            # After a restart, a sensor has recovered only once its data has proved usable.
            unproved = sensor in get_args(Kind) and sensor not in self._latest
            if watch.announced_failed and unproved:
                continue
            if watch.reported and watch.has_news(at.time_s):
                health = watch.reported.health
                previous: Health = "failed" if watch.announced_failed else watch.working
                watch.announced_failed = health == "failed"
                text = messages.sensor_news(sensor, watch.reported, flapping=watch.flapping)
                alerts.append(self._alert("sensor", at, health, previous, text, sensor))
        return alerts

    def _alert(
        self,
        kind: AlertKind,
        at: Moment,
        state: State | Health,
        previous: State | Health,
        text: str,
        sensor: Sensor | None = None,
    ) -> Alert:
        return Alert(
            kind=kind,
            at=at,
            state=state,
            previous=previous,
            fault=None if sensor else next(iter(self.findings.faults), None),
            message=messages.addressed(self._name, self._config, text),
            sensor=sensor,
        )


def _finding(stored: dict[str, Any]) -> tuple[Key, Finding]:
    key = Key(stored["sensor"], stored["cause"], stored["fault"])
    return key, Finding(stored["since_wall_s"], stored["detail"], stored["announced_size"])
