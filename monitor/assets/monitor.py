"""Everything that is known about one asset. It does no I/O and reads no clock."""

import math
from typing import Any

from monitor.alarms import messages
from monitor.alarms.findings import Key
from monitor.alarms.policy import Policy
from monitor.alarms.records import (
    AssetStatus,
    Outcome,
    SensorStatus,
    SpectrumView,
)
from monitor.assets.camera import CameraPipeline
from monitor.assets.microphone import MicrophonePipeline
from monitor.assets.sensor import SensorPipeline
from monitor.assets.shaft_speed import ShaftSpeed
from monitor.baselines.stored import StoredBaselines
from monitor.config.assets import Asset
from monitor.contract import Frame, Kind
from monitor.detectors.change import CALM_ANOMALY
from monitor.detectors.contract import Detector, Diagnosis
from monitor.dsp.bands import band_levels
from monitor.errors import InputError
from monitor.learning.model import Arrays, Model
from monitor.records import Health, Moment, Sensor, Window


class AssetMonitor:
    """Turns one asset's windows, frames and commands into diagnoses and alerts.

    All calls come from one thread. `state` and `baselines` are earlier exports, perhaps made
    under another config. A command that cannot be carried out raises InputError.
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
    ) -> None:
        self._name, self._config = name, config
        self._policy = Policy(name, config, at, state, self._advice)
        self._speed = ShaftSpeed(config, at.time_s)
        self._stored = StoredBaselines(name, config, baselines or {})
        self._pipelines: dict[Kind, SensorPipeline[Any]] = {}
        self._microphone = self._camera = None
        if config.acoustic:
            self._pipelines["acoustic"] = self._microphone = MicrophonePipeline(
                config, acoustic_model, self._speed
            )
            if config.ambient and (arrays := self._stored.take("ambient")):
                self._microphone.room.restore(arrays)
        if config.thermal:
            self._pipelines["thermal"] = self._camera = CameraPipeline(config, thermal_model)
        for kind, pipeline in self._pipelines.items():
            if arrays := self._stored.take(kind):
                pipeline.restore(arrays)
            elif kind in (baselines or {}):
                pipeline.history = "learned anew, since the source, channel or region was changed"

    def hear(self, window: Window, at: Moment) -> Outcome:
        """Take the window that ends at this moment."""
        assert self._microphone
        self._match_signal("acoustic", window)
        return self._conclude(at, self._microphone.hear(window, at, may_learn=self._may_learn))

    def hear_ambient(self, window: Window, at: Moment) -> Outcome:
        assert self._microphone
        self._microphone.room.hear(*band_levels(window), window.full_scale_pa, at.time_s)
        return Outcome()

    def see(self, frame: Frame, at: Moment) -> Outcome:
        assert self._camera
        self._match_signal("thermal", frame)
        running, may_learn = not self._stopped, self._may_learn
        return self._conclude(at, self._camera.see(frame, at, running=running, may_learn=may_learn))

    def sensor_health(self, sensor: Sensor, health: Health, reason: str, at: Moment) -> Outcome:
        """Take capture's judgement."""
        if health == "failed" and sensor in self._pipelines:
            self._pipelines[sensor].lose_touch()
        self._policy.report(sensor, health, reason, at)
        return self._conclude(at)

    def speed(self, rpm: float | None, running: bool, at: Moment) -> Outcome:
        """Take a value from the speed topic. A bare run state has no `rpm`."""
        if rpm is not None and not math.isfinite(rpm):
            return self.speed_lost("the speed is not a finite number", at)
        self._speed.report(rpm, running, at.time_s)
        return self.sensor_health("speed", "ok", "", at)

    def speed_lost(self, reason: str, at: Moment) -> Outcome:
        self._speed.lose()
        return self.sensor_health("speed", "failed", reason, at)

    def tick(self, at: Moment) -> Outcome:
        """Let time pass. Call this about once a second."""
        if self._speed.expired(at.time_s):
            return self.speed_lost("no value has arrived in time", at)
        return self._conclude(at)

    def ack(self, who: str, at: Moment) -> Outcome:
        if not self._policy.findings.active:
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
        findings, name = self._policy.findings, self._name
        if findings.faults and not force:
            raise InputError(
                f"{name} has a named fault ({', '.join(findings.faults)}). After a repair, run "
                "`baseline reset`. To take the fault as normal, add --force."
            )
        ready = {
            kind: pipeline for kind, pipeline in self._pipelines.items() if pipeline.baseline.ready
        }
        if not ready and not findings.active:
            raise InputError(f"{name} is still learning, and takes all that lasts as normal.")
        able = [pipeline for pipeline in ready.values() if pipeline.baseline.can_accept]
        needed = {key.sensor for key in findings.active} or (() if able else ready)
        if lacking := [kind for kind in needed if kind in ready and ready[kind] not in able]:
            raise InputError(
                f"{name} has no recent {lacking[0]} data of the running machine to accept. "
                "Try again once it has run for a while, or run `baseline reset`."
            )
        additions = [pipeline.baseline.accepted_modes(CALM_ANOMALY) for pipeline in able]
        for pipeline, modes in zip(able, additions, strict=True):
            pipeline.baseline.extend(modes, pipeline.marks())
        findings.end_all()
        return self._conclude(at, ended_by="the present condition was accepted as normal")

    def reset_baseline(self, at: Moment) -> Outcome:
        """Forget the baselines and all findings, and learn again."""
        for pipeline in self._pipelines.values():
            pipeline.reset()
        self._stored.discard_all()
        self._policy.findings.end_all()
        return self._conclude(at, ended_by="the baseline was reset, and is being learned again")

    def status(self, at: Moment) -> AssetStatus:
        policy = self._policy
        sensors = policy.sensors(at)
        for kind, pipeline in self._pipelines.items():
            if pipeline.trouble and sensors[kind].health != "failed":
                sensors[kind] = SensorStatus(health="degraded", reason=pipeline.trouble)
        baselines = {kind: pipeline.status() for kind, pipeline in self._pipelines.items()}
        return AssetStatus(
            state=policy.state,
            since_wall_s=policy.since_wall_s,
            reason=messages.reason(
                policy.state,
                policy.findings.active,
                sensors,
                baselines,
                told=self._speed.running is not None,
                stranded=not all(
                    (detector := self._detector_of(key)) and detector.can_end(key.cause)
                    for key in policy.findings.active
                ),
            ),
            faults=policy.findings.faults,
            sensors=sensors,
            baselines=baselines,
            muted_until_wall_s=policy.mute.until_wall_s(at),
            acknowledged_by=policy.acknowledged_by,
        )

    def spectrum_view(self) -> SpectrumView | None:
        return self._microphone.view() if self._microphone else None

    def export_state(self) -> dict[str, Any]:
        return self._policy.export()

    def export_baselines(self) -> dict[str, Arrays]:
        live: dict[Sensor, Arrays] = {kind: it.export() for kind, it in self._pipelines.items()}
        if self._microphone and self._config.ambient:
            live["ambient"] = self._microphone.room.export()
        return self._stored.export(live)

    @property
    def _may_learn(self) -> bool:
        return not self._policy.findings.active

    @property
    def _stopped(self) -> bool:
        if self._speed.running is not None:
            return not self._speed.running
        return bool(self._microphone and self._microphone.run_state.stopped)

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
            former = self._stored.swap(kind, pipeline.export(), signal)
            pipeline.reset()
            if former:
                pipeline.restore(former)
                pipeline.baseline.unsaved = True
            else:
                pipeline.history = f"learned anew, since {before} became {signal}"
        pipeline.baseline.signal = signal

    def _conclude(
        self, at: Moment, diagnosis: Diagnosis | None = None, *, ended_by: str = ""
    ) -> Outcome:
        if diagnosis:
            self._policy.observe(diagnosis, self._pipelines[diagnosis.sensor].symptoms(diagnosis))
        learning = [
            kind for kind, pipeline in self._pipelines.items() if not pipeline.baseline.ready
        ]
        alerts, changed = self._policy.conclude(
            at, stopped=self._stopped, learning=learning, ended_by=ended_by
        )
        unsaved = [pipeline.take_unsaved() for pipeline in self._pipelines.values()]
        return Outcome(
            diagnosis=diagnosis, alerts=alerts, save_state=changed, save_baselines=any(unsaved)
        )
