"""Everything that is known about one asset. It does no I/O and reads no clock."""

from typing import Any

import numpy as np

from monitor.alarms import messages
from monitor.alarms.policy import Policy
from monitor.alarms.records import (
    AssetStatus,
    BaselineStatus,
    Diagnosis,
    Outcome,
    Sensor,
    SensorStatus,
    SpectrumView,
)
from monitor.config.assets import Asset
from monitor.contract import Frame, Kind
from monitor.errors import InputError
from monitor.learning.model import Arrays, Model
from monitor.records import Health, Moment, Window


class AssetMonitor:
    """Turns one asset's windows, frames and commands into diagnoses and alerts."""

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
        self._policy = Policy(name, config, at, state)
        self._models: dict[Kind, Any] = {"acoustic": acoustic_model, "thermal": thermal_model}
        self._refusals: dict[Kind, str | None] = {}
        self._kinds: list[Kind] = [kind for kind in self._models if getattr(config, kind)]
        self._stopped = False

    def hear(self, window: Window, at: Moment) -> Outcome:
        assert self._config.acoustic
        level = float(10 * np.log10(np.mean(np.square(window.samples)) + 1e-20))
        return self._judge("acoustic", window, at, self._config.acoustic.hop_s, level)

    def hear_ambient(self, window: Window, at: Moment) -> Outcome:
        return Outcome()

    def see(self, frame: Frame, at: Moment) -> Outcome:
        assert self._config.thermal
        return self._judge("thermal", frame, at, self._config.thermal.period_s, None)

    def _judge(self, kind: Kind, data: Any, at: Moment, step_s: float, db: float | None) -> Outcome:
        model = self._models[kind]
        refusal = self._refusals[kind] = model and model.mismatch(data)
        prediction = model.predict(data) if model and not refusal else None
        diagnosis = Diagnosis(
            sensor=kind, at=at, duration_s=step_s, prediction=prediction, level_dbfs=db
        )
        self._policy.observe(diagnosis)
        return self._conclude(at, diagnosis)

    def sensor_health(self, sensor: Sensor, health: Health, reason: str, at: Moment) -> Outcome:
        self._policy.report(sensor, health, reason, at)
        return self._conclude(at)

    def speed(self, rpm: float | None, running: bool, at: Moment) -> Outcome:
        self._stopped = not running
        return self.sensor_health("speed", "ok", "", at)

    def speed_lost(self, reason: str, at: Moment) -> Outcome:
        self._stopped = False
        return self.sensor_health("speed", "failed", reason, at)

    def tick(self, at: Moment) -> Outcome:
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
        if self._policy.findings.faults and not force:
            raise InputError(f"{self._name} has a named fault. Add --force to accept it.")
        return self.reset_baseline(at)

    def reset_baseline(self, at: Moment) -> Outcome:
        self._policy.findings.end_all()
        return self._conclude(at)

    def status(self, at: Moment) -> AssetStatus:
        policy = self._policy
        sensors = policy.sensors(at)
        for kind, refusal in self._refusals.items():
            if refusal and sensors[kind].health != "failed":
                sensors[kind] = SensorStatus(health="degraded", reason=f"model refused: {refusal}")
        return AssetStatus(
            state=policy.state,
            since_wall_s=policy.since_wall_s,
            reason=messages.summary(policy.findings.active),
            faults=policy.findings.faults,
            sensors=sensors,
            baselines={kind: BaselineStatus(progress=0, modes=0) for kind in self._kinds},
            muted_until_wall_s=policy.mute.until_wall_s(at),
            acknowledged_by=policy.acknowledged_by,
        )

    def spectrum_view(self) -> SpectrumView | None:
        return None

    def export_state(self) -> dict[str, Any]:
        return self._policy.export()

    def export_baselines(self) -> dict[str, Arrays]:
        return {}

    def _conclude(self, at: Moment, diagnosis: Diagnosis | None = None) -> Outcome:
        alerts, changed = self._policy.conclude(at, stopped=self._stopped, learning=self._kinds)
        return Outcome(diagnosis=diagnosis, alerts=alerts, save_state=changed)
