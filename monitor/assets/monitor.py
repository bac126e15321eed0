"""Everything that is known about one asset. It does no I/O and reads no clock."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from monitor.alarms import messages
from monitor.alarms.findings import Key
from monitor.alarms.policy import Policy
from monitor.alarms.records import (
    AssetStatus,
    Outcome,
    SensorStatus,
    SpectrumView,
    Work,
)
from monitor.assets.acceptance import accept
from monitor.assets.camera import CameraPipeline
from monitor.assets.microphone import MicrophonePipeline
from monitor.assets.run_state import RunState
from monitor.assets.sensor import SensorPipeline
from monitor.assets.shaft_speed import ShaftSpeed
from monitor.baselines.stored import StoredBaselines, placement_text
from monitor.config.assets import Asset
from monitor.contract import Frame, Kind
from monitor.detectors.contract import Detector, Diagnosis
from monitor.detectors.measures import SoundMeasures, measure_windows
from monitor.errors import InputError
from monitor.learning.model import Arrays, Model
from monitor.records import Health, Moment, Sensor, Window

_EXPIRED = "no value has arrived in time"
_IDLE_S = 0.9
_CHECKPOINT_S, _CALM_CHECKPOINT_S = 3600, 4 * 3600
"""How much of what is being gathered a power cut may lose. The second spares an SD card."""


def _measured(sound: Window | SoundMeasures) -> SoundMeasures:
    return measure_windows([sound])[0] if isinstance(sound, Window) else sound


class AssetMonitor:
    """Turns one asset's windows, frames and commands into diagnoses and alerts.

    All calls come from one thread. `state`, `baselines` and `detectors` are earlier exports,
    perhaps made under another config. A command that cannot be carried out raises InputError.
    """

    def __init__(
        self,
        name: str,
        config: Asset,
        at: Moment,
        *,
        acoustic_model: Model[Window] | None = None,
        thermal_model: Model[Frame] | None = None,
        state: dict[str, Any] | None = None,
        baselines: dict[str, Arrays] | None = None,
        detectors: dict[str, Arrays] | None = None,
    ) -> None:
        self._name, self._config = name, config
        self._policy = Policy(name, config, at, state, self._advice)
        state = state or {}
        self._speed = ShaftSpeed(config, at.time_s, state.get("gives_rpm", True))
        self._run_state = RunState(config, state.get("run_state", {}))
        self._health: dict[Sensor, tuple[Health, str]] = {}
        self._confirmed_by: dict[Kind, str | None] = {
            kind: it for kind, it in state.get("confirmed_by", {}).items() if getattr(config, kind)
        }
        self._checkpoint_s, self._concluded_s = at.time_s, -math.inf
        self._stored = StoredBaselines(name, config, baselines or {})
        self._pipelines: dict[Kind, SensorPipeline[Any]] = {}
        self._microphone = self._camera = None
        if config.acoustic:
            self._pipelines["acoustic"] = self._microphone = MicrophonePipeline(
                config, acoustic_model
            )
            if config.ambient and (arrays := self._stored.take("ambient")):
                self._microphone.room.restore(arrays)
        if config.thermal:
            self._pipelines["thermal"] = self._camera = CameraPipeline(config, thermal_model)
        for kind, pipeline in self._pipelines.items():
            if arrays := self._stored.take(kind):
                pipeline.baseline.restore(arrays)
                gathered = (detectors or {}).get(kind, {})
                # What was gathered under another source, channel or region no longer counts.
                if str(gathered.get("placement")) == str(arrays["placement"]):
                    pipeline.restore_detectors(gathered)
            elif kind in (baselines or {}):
                pipeline.history = "learned anew, since the source, channel or region was changed"

    @property
    def stopped(self) -> bool:
        return self._policy.state == "stopped"

    def hear(
        self, sound: Window | SoundMeasures, at: Moment, duration_s: float | None = None
    ) -> Outcome:
        """Take the window that ends at this moment. By default it stands for one hop."""
        measures = _measured(sound)
        assert self._microphone
        assert self._config.acoustic
        self._match_signal("acoustic", measures.window)
        conditions = self._conditions("acoustic", at, duration_s or self._config.acoustic.hop_s)
        rpm = self._speed.measured_rpm or None
        return self._conclude(at, self._microphone.hear(measures, conditions, self._run_state, rpm))

    def hear_ambient(self, sound: Window | SoundMeasures, at: Moment) -> Outcome:
        assert self._microphone
        it = _measured(sound)
        self._microphone.room.hear(it.spectrum, it.levels_db, it.window.full_scale_pa, at.time_s)
        return Outcome()

    def see(self, frame: Frame, at: Moment) -> Outcome:
        assert self._camera
        self._match_signal("thermal", frame)
        conditions = self._conditions("thermal", at, self._camera.baseline.step_s)
        return self._conclude(at, self._camera.see(frame, conditions, self._run_state))

    def sensor_health(self, sensor: Sensor, health: Health, reason: str, at: Moment) -> Outcome:
        """Take capture's judgement."""
        if health == "failed" and sensor in self._pipelines:
            self._pipelines[sensor].lose_touch()
            self._confirmed_by[sensor] = None
            if sensor == "acoustic":
                self._run_state.lose_sound()
        self._health[sensor] = health, reason
        return self._conclude(at)

    def speed(self, rpm: float | None, running: bool, at: Moment, old: bool = False) -> Outcome:
        """Take a value from the speed signal. A bare run state has no `rpm`.

        An `old` one, such as a retained message, does not show that an expired signal is back.
        """
        expires = self._config.speed and self._config.speed.expire_s
        if old and expires and self._policy.has_failed("speed"):
            return self.speed_lost(_EXPIRED, at)
        self._speed.report(rpm, running, at.time_s)
        self._run_state.signal = running
        return self.sensor_health("speed", "ok", "", at)

    def speed_lost(self, reason: str, at: Moment) -> Outcome:
        self._speed.lose()
        self._run_state.signal = None
        return self.sensor_health("speed", "failed", reason, at)

    def needs_tick(self, at: Moment) -> bool:
        """Each window and frame lets time pass too."""
        return at.time_s - self._concluded_s >= _IDLE_S or self._speed.expired(at.time_s)

    def tick(self, at: Moment) -> Outcome:
        """Let time pass. Call this about once a second."""
        if self._speed.expired(at.time_s):
            return self.speed_lost(_EXPIRED, at)
        return self._conclude(at)

    def ack(self, who: str, at: Moment) -> Outcome:
        if self._policy.stage < 2:
            raise InputError(f"{self._name} has no warning or alarm to acknowledge.")
        self._policy.acknowledged_by = who
        return self._conclude(at)

    def mute(self, duration_s: float, at: Moment) -> Outcome:
        self._policy.mute.start(duration_s, at)
        return self._conclude(at)

    def unmute(self, at: Moment) -> Outcome:
        self._policy.mute.stop(at)
        return self._conclude(at)

    def accept_baseline(self, at: Moment, force: bool = False) -> Outcome:
        """Make what the sensors give now another normal mode, and end all findings."""
        accept(self._name, self._policy.findings, self._pipelines, force=force)
        self._policy.end_all("the present condition was accepted as normal", at)
        return self._conclude(at)

    def reset_baseline(self, at: Moment) -> Outcome:
        """Forget the baselines and all findings, and learn again."""
        for pipeline in self._pipelines.values():
            pipeline.reset()
        self._stored.discard_all()
        self._policy.end_all("the baseline was reset", at)
        return self._conclude(at)

    def log_work(self, work: Work, at: Moment) -> Outcome:
        """A new bearing starts a new life. After greasing, a notice tells how the sound changed."""
        if work == "replaced":
            for pipeline in self._pipelines.values():
                pipeline.replace_bearing()
            self._stored.discard_all()
            self._policy.end_all("the bearing was replaced", at)
        elif work == "greased" and self._microphone:
            self._microphone.grease()
        return replace(self._conclude(at), save_state=True)

    def status(self, at: Moment) -> AssetStatus:
        policy, active = self._policy, self._policy.findings.active
        sensors = policy.sensors(at)
        for kind, pipeline in self._pipelines.items():
            if pipeline.trouble and sensors[kind].health != "failed":
                sensors[kind] = SensorStatus(health="degraded", reason=pipeline.trouble)
        baselines = {kind: pipeline.status() for kind, pipeline in self._pipelines.items()}
        damage = {key: it for key, it in active.items() if it.stage >= 2}
        return AssetStatus(
            state=policy.state,
            since_wall_s=policy.since_wall_s,
            reason=messages.reason(
                policy.state,
                active,
                sensors,
                baselines,
                told=self._run_state.told is not None,
                stranded=not all(
                    (detector := self._detector_of(key)) and detector.can_end(key.cause)
                    for key in active
                ),
                watching=policy.findings.watching,
            ),
            faults=policy.findings.faults,
            sensors=sensors,
            baselines=baselines,
            muted_until_wall_s=policy.mute.until_wall_s(at),
            acknowledged_by=policy.acknowledged_by,
            damage=policy.damage(),
            advice=messages.next_steps(policy.stage, active, self._advice, sensors),
            findings_since_wall_s=min((it.since_wall_s for it in damage.values()), default=None),
            finding_sensors=tuple(dict.fromkeys(key.sensor for key in damage)),
        )

    def spectrum_view(self) -> SpectrumView | None:
        return self._microphone.view() if self._microphone else None

    def export_state(self) -> dict[str, Any]:
        return self._policy.export() | {
            "run_state": self._run_state.export(),
            "gives_rpm": self._speed.gives_rpm or not self._config.speed,
            "confirmed_by": dict(self._confirmed_by),
        }

    def export_baselines(self) -> dict[str, Arrays]:
        live: dict[Sensor, Arrays] = {
            kind: it.baseline.export() for kind, it in self._pipelines.items()
        }
        if self._microphone and self._config.ambient:
            live["ambient"] = self._microphone.room.export()
        return self._stored.export(live)

    def export_detectors(self, *, unfinished: bool = True) -> dict[str, Arrays]:
        return {
            kind: it.export_detectors(unfinished=unfinished)
            | {"placement": np.array(placement_text(self._config, kind))}
            for kind, it in self._pipelines.items()
        }

    def _conditions(self, sensor: Kind, at: Moment, duration_s: float) -> Diagnosis:
        run_state = self._run_state
        running, told = not run_state.stopped, run_state.told is not None
        # A housing cools in a stop that the sound does not show, and that is no cure.
        heard = self._microphone is None or self._microphone.proves
        working = self._health.get("acoustic", ("failed", ""))[0] != "failed"
        return Diagnosis(
            sensor=sensor,
            at=at,
            duration_s=duration_s,
            running=running,
            told=told,
            proves=running and (told or (heard and (working or self._microphone is None))),
            may_learn=self._policy.stage < 2
            and not (run_state.doubt("acoustic") or self._pipelines[sensor].running_in),
            confirmed_by=next(filter(None, self._confirmed_by.values()), None),
            rpm=self._speed.in_use(believed=not run_state.doubt("speed")),
        )

    def _doubt(self, sensor: Sensor) -> str | None:
        own = self._pipelines[sensor].doubt if sensor in self._pipelines else None
        return own or self._run_state.doubt(sensor)

    def _detector_of(self, key: Key) -> Detector[Any] | None:
        pipeline = self._pipelines.get(key.sensor)
        return pipeline.detector_of(key.cause) if pipeline else None

    def _advice(self, key: Key) -> str:
        detector = self._detector_of(key)
        return detector.advice(key.cause, key.fault) if detector else ""

    def _match_signal(self, kind: Kind, data: Window | Frame) -> None:
        """Set the baseline aside if its source now gives another kind of data."""
        pipeline = self._pipelines[kind]
        before, signal = pipeline.baseline.signal, pipeline.signal_of(data)
        if before and signal != before:
            former = self._stored.swap(kind, pipeline.baseline.export(), signal)
            pipeline.reset()
            if former:
                pipeline.baseline.restore(former)
                pipeline.baseline.unsaved = True
            else:
                pipeline.history = f"learned anew, since {before} became {signal}"
        pipeline.baseline.signal = signal

    def _conclude(self, at: Moment, diagnosis: Diagnosis | None = None) -> Outcome:
        policy, self._concluded_s = self._policy, at.time_s
        if diagnosis:
            symptoms = self._pipelines[diagnosis.sensor].symptoms(diagnosis)
            self._confirmed_by[diagnosis.sensor] = next(
                filter(None, (it.confirms for it in symptoms)), None
            )
            policy.observe(diagnosis, symptoms)
        for sensor, (health, reason) in self._health.items():
            doubt = health != "failed" and self._doubt(sensor)
            policy.report(sensor, "failed" if doubt else health, doubt or reason, at)
        while policy.findings.ended:
            if detector := self._detector_of(key := policy.findings.ended.pop()):
                detector.ended(key.cause)
        learning = [kind for kind, it in self._pipelines.items() if not it.baseline.ready]
        stopped = self._run_state.stopped
        every = (
            (kind, it) for kind, own in self._pipelines.items() for it in own.detectors.values()
        )
        blind = [(kind, it.blind) for kind, it in every if it.blind]
        notices = [text for it in self._pipelines.values() for text in it.take_notices()]
        before = policy.state
        alerts, changed = policy.conclude(
            at, stopped=stopped, learning=learning, notices=notices, blind=blind
        )
        every_s = _CALM_CHECKPOINT_S if policy.findings.calm else _CHECKPOINT_S
        if checkpoint := at.time_s >= self._checkpoint_s + every_s:
            self._checkpoint_s = at.time_s
        # Stored baselines say where each sensor is, by which a renamed asset finds its findings.
        unsaved = sum(pipeline.take_unsaved() for pipeline in self._pipelines.values()) > 0
        unsaved |= any(it.kind == "machine" for it in alerts)
        return Outcome(
            diagnosis=diagnosis,
            alerts=alerts,
            save_state=changed or checkpoint or unsaved,
            save_baselines=unsaved,
            new_state=policy.state != before,
        )
