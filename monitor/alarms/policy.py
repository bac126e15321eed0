"""The one alarm policy: states and alerts from symptoms, sensor health and capture time.

It reads no clock and does no I/O, so the same inputs always give the same alerts.
"""

import math
from collections.abc import Callable, Collection
from typing import Any, get_args

from monitor.alarms import messages
from monitor.alarms.findings import Findings, Key, stage_of
from monitor.alarms.mute import Mute
from monitor.alarms.records import (
    NO_DATA,
    STAGE_STATES,
    Alert,
    AlertKind,
    Damage,
    SensorStatus,
    State,
)
from monitor.alarms.repeats import Repeats
from monitor.alarms.sensors import SensorWatch
from monitor.config.assets import Asset
from monitor.contract import Kind
from monitor.detectors.contract import Diagnosis, Symptom
from monitor.errors import InputError
from monitor.records import Health, Moment, Sensor
from monitor.redact import redact

STATE_VERSION = 2
_STALE_S = 60


def stale_after_s(duration_s: float) -> float:
    """How long a diagnosis that stands for this time counts as the present."""
    return _STALE_S + 3 * duration_s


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
        self.findings = Findings(config.alerts, stored.get("findings", []), at.time_s)
        self.mute = Mute.restore(stored.get("mute"), at)
        self.acknowledged_by: str | None = stored.get("acknowledged_by")
        self.stage = stage_of(self.findings.active)
        self.state: State = STAGE_STATES.get(self.stage, "unknown")
        kept = stored.get("state") == self.state
        self.since_wall_s: float = stored["since_wall_s"] if kept else at.wall_s
        self._announced_stage: int = stored.get("announced_stage", 0)
        self._announced_faults = set(stored.get("announced_faults", ()))
        self._announced_urgent = set(stored.get("announced_urgent", ()))
        self._announced_s = -math.inf
        self._ended_by: str = stored.get("ended_by", "")
        self._watches: dict[Sensor, SensorWatch] = {
            sensor: SensorWatch(
                sensor in stored.get("failed_sensors", ()), gives_diagnoses=sensor in get_args(Kind)
            )
            for sensor in get_args(Sensor)
            if getattr(config, sensor) is not None
        }
        self._repeats = Repeats(stored.get("said", {}), at)
        self._latest: dict[Kind, Diagnosis] = {}
        self._saved = self._essence()

    def observe(self, diagnosis: Diagnosis, symptoms: list[Symptom]) -> None:
        self._latest[diagnosis.sensor] = diagnosis
        self._watches[diagnosis.sensor].prove(diagnosis.at.time_s)
        for symptom in symptoms:
            self.findings.count(diagnosis, symptom)

    def report(self, sensor: Sensor, health: Health, reason: str, at: Moment) -> None:
        if sensor in self._watches:
            self._watches[sensor].report(health, reason and redact(reason), at.time_s)

    def has_failed(self, sensor: Sensor) -> bool:
        """Whether that is the last that people heard of it."""
        return sensor in self._watches and self._watches[sensor].announced_failed

    def end_all(self, reason: str, at: Moment) -> None:
        """A person's command ends the findings. A mute may put the news of that off."""
        self.findings.end_all()
        self._repeats.clear()
        if self._announced_stage:
            self._ended_by = f"{reason} at {messages.clock_time(at.wall_s)}"

    def sensors(self, at: Moment) -> dict[Sensor, SensorStatus]:
        statuses = {sensor: watch.reported or NO_DATA for sensor, watch in self._watches.items()}
        for sensor in self._latest:
            if statuses[sensor].health == "ok" and not self._is_valid(sensor, at):
                statuses[sensor] = SensorStatus(health="degraded", reason="no recent diagnosis")
        return statuses

    def damage(self) -> Damage:
        values = self._latest["acoustic"].values if "acoustic" in self._latest else {}
        position = next(
            (it.position for key, it in self.findings.active.items() if key.fault), None
        )
        return Damage(self.stage, position, values.get("rise_db"), values.get("growth_db_per_day"))

    def conclude(
        self,
        at: Moment,
        *,
        stopped: bool,
        learning: Collection[Kind],
        notices: Collection[str] = (),
        blind: Collection[tuple[Kind, str]] = (),
    ) -> tuple[tuple[Alert, ...], bool]:
        """Bring the state up to date. Gives the alerts, and whether to store the state.

        `blind` holds each sensor with a detector that cannot work, and the words for that.
        """
        raised = self.findings.raise_due(at.time_s)
        valid = [sensor for sensor in self._latest if self._is_valid(sensor, at)]
        previous, previous_stage, active = self.state, self.stage, self.findings.active
        self.stage = stage_of(active)
        if self.stage in STAGE_STATES:
            self.state = STAGE_STATES[self.stage]
        elif not valid:
            self.state = "unknown"
        elif stopped:
            self.state = "stopped"
        else:
            self.state = "learning" if any(sensor in learning for sensor in valid) else "ok"
        if self.state != previous:
            self.since_wall_s = at.wall_s
        if self.stage > previous_stage or self.stage < 2:
            self.acknowledged_by = None
        escalated = self.state == "alarm" != previous
        alerts = self._machine_news(at, previous, escalated=escalated, unmuted=self.mute.expire(at))
        if not self.mute.active:
            alerts += self._sensor_news(at)
            for sensor, text in blind:
                if self._repeats.is_new(f"{sensor} {text}", at):
                    alerts.append(self._alert("sensor", at, "degraded", "ok", text, sensor))
        self._repeats.pass_time(at)
        noticed = (key for key in raised if self.stage == 1)
        if news := {key: active[key] for key in noticed if self._repeats.is_new(str(key), at)}:
            notices = [*notices, messages.finding_news("Notice.", 1, news, self._advice)]
        alerts += [self._alert("notice", at, self.state, self.state, text) for text in notices]
        saved, self._saved = self._saved, self._essence()
        return tuple(alerts), bool(alerts) or saved != self._saved

    def export(self) -> dict[str, Any]:
        return {
            "version": STATE_VERSION,
            "state": self.state,
            "since_wall_s": self.since_wall_s,
            "findings": self.findings.export(),
            "announced_stage": self._announced_stage,
            "announced_faults": sorted(self._announced_faults),
            "announced_urgent": sorted(self._announced_urgent),
            "ended_by": self._ended_by,
            "said": self._repeats.export(),
            "failed_sensors": [name for name, it in self._watches.items() if it.announced_failed],
            "acknowledged_by": self.acknowledged_by,
            "mute": self.mute.export(),
        }

    def _essence(self) -> object:
        """What must not be lost in a power cut, in a form that rarely changes."""
        stages = [(key, it.stage, it.announced_size) for key, it in self.findings.active.items()]
        return (
            stages,
            self.findings.gathered,
            len(self._announced_faults),
            self.acknowledged_by,
            self.mute.checkpoint,
        )

    def _is_valid(self, sensor: Kind, at: Moment) -> bool:
        latest, reported = self._latest[sensor], self._watches[sensor].reported or NO_DATA
        fresh = at.time_s - latest.at.time_s <= stale_after_s(latest.duration_s)
        return fresh and reported.health != "failed"

    def _machine_news(
        self, at: Moment, previous: State, *, escalated: bool, unmuted: bool
    ) -> list[Alert]:
        active, state = self.findings.active, STAGE_STATES.get(self.stage)
        announced = STAGE_STATES.get(self._announced_stage)
        # Each urgent cause is news, even under a mute or an alarm that people have got used to.
        urgent = {key.cause for key, it in active.items() if it.stage == 4}
        newly_urgent, self._announced_urgent = urgent - self._announced_urgent, urgent
        if self.mute.active and not (escalated or newly_urgent):
            return []
        kind: AlertKind = "machine"
        if escalated or state != announced:
            lead = f"{self.state.capitalize()}."
            if not escalated:
                previous = announced or (previous if previous != state else "ok")
        elif state and unmuted:
            lead = f"The mute has ended, and the {state} is still active."
        elif state and (newly_urgent or self._has_worsened(at)):
            kind, lead = "worsening", f"The {state} is getting worse."
            self.acknowledged_by = None
        else:
            return []
        if state:
            text = messages.finding_news(lead, self.stage, active, self._advice)
        else:
            text = (
                f"The {previous} has ended: {self._ended_by or 'the readings are back to normal'}."
            )
        self.findings.mark_announced()
        self._announced_stage, self._announced_s = self.stage if state else 0, at.time_s
        self._announced_faults, self._ended_by = set(self.findings.faults), ""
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
            damage=self.damage(),
        )
