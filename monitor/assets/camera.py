"""From one thermal frame to its diagnosis."""

import math

import numpy as np

from monitor.assets.sensor import SensorPipeline
from monitor.assets.warm_up import WarmUp
from monitor.config.assets import Asset
from monitor.contract import Frame
from monitor.detectors.contract import Diagnosis
from monitor.detectors.measures import FrameMeasures
from monitor.learning.model import Model
from monitor.records import Moment
from monitor.thermal.temperature import measure, pattern

_TOLERANCE = 0.06
"""In units of the pattern's own spread."""
_MODE_K = 2.0
"""Temperatures this close together are one mode."""
_HOUSING_LAG_S = 1800


class CameraPipeline(SensorPipeline[Frame]):
    kind = "thermal"

    def __init__(self, config: Asset, model: Model[Frame] | None) -> None:
        assert config.thermal
        self._thermal = thermal = config.thermal
        super().__init__(config, model, step_s=thermal.period_s, tolerance=_TOLERANCE)
        self._warm_up = WarmUp(thermal.settle_s, thermal.period_s)
        self._room: tuple[float, float] | None = None

    def signal_of(self, data: Frame) -> str:
        height, width = data.pixels.shape[:2]
        return f"{width} x {height} {'temperatures' if data.kelvin_per_count else 'video'}"

    def see(self, frame: Frame, at: Moment, *, running: bool, may_learn: bool) -> Diagnosis:
        measures, baseline = self._measure(frame, at.time_s), self.baseline
        self._warm_up.follow(measures.rise_k if measures.temperatures else None, running=running)
        settling = running and self._warm_up.settling
        conditions = Diagnosis(
            sensor="thermal", at=at, duration_s=self.step_s, running=running, settling=settling
        )
        diagnosis = self._diagnose(measures, conditions)
        if not diagnosis.steady:
            baseline.lose_touch()
        elif baseline.ready:
            baseline.notice(measures.row)
        elif may_learn and not self._warm_up.climbing:
            if baseline.wants_row:
                baseline.learn(measures.row, self.marks())
            baseline.pass_time()
        return diagnosis

    def _measure(self, frame: Frame, time_s: float) -> FrameMeasures:
        thermal = self._thermal
        if not frame.kelvin_per_count:
            return FrameMeasures(frame, None, 0.0, pattern(frame.pixels, thermal.roi))
        found = measure(frame.pixels, frame.kelvin_per_count, thermal.roi, thermal.reference_roi)
        # When a door opens in winter, the housing cools far more slowly than the room.
        room_c, then_s = self._room or (found.room_c, time_s)
        lag = math.exp(-max(time_s - then_s, 0) / _HOUSING_LAG_S)
        room_c = found.room_c + max(room_c - found.room_c, 0) * lag
        self._room = room_c, time_s
        rise_k = found.hot_spot_c - room_c
        row = np.array([rise_k * _TOLERANCE / _MODE_K], np.float32)
        return FrameMeasures(frame, found, rise_k, row)
