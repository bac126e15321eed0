"""From one thermal frame to its diagnosis."""

import math
from dataclasses import replace

import numpy as np

from monitor.alarms.records import Diagnosis
from monitor.alarms.sense import Sense
from monitor.alarms.votes import Cause
from monitor.alarms.warm_up import WarmUp
from monitor.baselines.modes import anomalies
from monitor.config.assets import Asset
from monitor.contract import Frame, Samples
from monitor.learning.model import Model
from monitor.records import Moment
from monitor.thermal.preprocessing import crop
from monitor.thermal.temperature import measure, pattern

_TOLERANCE = 0.06
"""In units of the pattern's own spread."""
_MODE_K = 2.0
"""Temperatures this close together are one mode."""
_HOUSING_LAG_S = 1800
_COLD_K = 2.0


class Seeing(Sense[Frame]):
    """One camera region's model, baseline and temperatures."""

    def __init__(self, config: Asset, model: Model[Frame] | None) -> None:
        assert config.thermal
        self._thermal = thermal = config.thermal
        super().__init__(config, model, step_s=thermal.period_s, tolerance=_TOLERANCE)
        self._warm_up = WarmUp(thermal.settle_s, thermal.period_s)
        self._room: tuple[float, float] | None = None
        self._rise_k = 0.0

    def signal_of(self, data: Frame) -> str:
        height, width = data.pixels.shape[:2]
        return f"{width} x {height} {'temperatures' if data.kelvin_per_count else 'video'}"

    def see(self, frame: Frame, at: Moment, *, running: bool, may_learn: bool) -> Diagnosis:
        thermal, scale = self._thermal, frame.kelvin_per_count
        diagnosis = Diagnosis(sensor="thermal", at=at, duration_s=self.step_s, running=running)
        if scale:
            diagnosis = self._with_temperatures(diagnosis, frame, scale)
        self._warm_up.follow(self._rise_k if scale else None, running=running)
        if not running or self._warm_up.settling:
            self.baseline.lose_touch()
            return replace(diagnosis, settling=running)

        region = replace(frame, pixels=crop(frame.pixels, thermal.roi))
        diagnosis = replace(diagnosis, prediction=self.predict(frame, region))
        baseline = self.baseline
        if scale:
            row = np.array([self._rise_k * _TOLERANCE / _MODE_K], np.float32)
        else:
            row = pattern(frame.pixels, thermal.roi)
        if not baseline.ready:
            if may_learn and not self._warm_up.climbing:
                if baseline.wants_row:
                    baseline.learn(row, self.marks())
                baseline.pass_time()
            return diagnosis
        baseline.notice(row)
        if not scale:
            return replace(diagnosis, anomaly=float(anomalies(baseline.modes, row)))
        # Only more heat is a fault, and after a change of load a housing passes between its modes.
        assert baseline.ceiling is not None
        over_k = self._rise_k - float(baseline.ceiling[0])
        return replace(
            diagnosis, rise_over_baseline_k=over_k, anomaly=max(over_k, 0) / thermal.baseline_rise_k
        )

    def can_end(self, cause: Cause) -> bool:
        return self._radiometric if cause.endswith("_limit") else super().can_end(cause)

    def marks(self) -> Samples:
        return np.array([self._rise_k], np.float32)

    def wear_notes(self) -> list[str]:
        ceiling = self.baseline.ceiling
        if ceiling is not None and self._radiometric and ceiling[0] < _COLD_K:
            return ["it was no warmer than the room: if the machine stood, reset the baseline"]
        return []

    @property
    def _radiometric(self) -> bool:
        return not self.signal.endswith("video")

    def _with_temperatures(self, diagnosis: Diagnosis, frame: Frame, scale: float) -> Diagnosis:
        thermal, time_s = self._thermal, diagnosis.at.time_s
        found = measure(frame.pixels, scale, thermal.roi, thermal.reference_roi)
        # When a door opens in winter, the housing cools far more slowly than the room.
        room_c, then_s = self._room or (found.room_c, time_s)
        lag = math.exp(-max(time_s - then_s, 0) / _HOUSING_LAG_S)
        room_c = found.room_c + max(room_c - found.room_c, 0) * lag
        self._room = room_c, time_s
        self._rise_k = found.hot_spot_c - room_c
        return replace(
            diagnosis,
            hot_spot_c=found.hot_spot_c,
            rise_over_reference_k=found.hot_spot_c - found.room_c
            if thermal.reference_roi
            else None,
        )
