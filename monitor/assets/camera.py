"""From one thermal frame to its diagnosis."""

import math
from dataclasses import replace

import numpy as np

from monitor.assets.camera_view import CameraView
from monitor.assets.run_state import RunState
from monitor.assets.sensor import SensorPipeline
from monitor.assets.warm_up import WarmUp
from monitor.baselines.baseline import Baseline
from monitor.config.assets import Asset
from monitor.contract import Frame
from monitor.detectors.contract import Diagnosis
from monitor.detectors.measures import FrameMeasures
from monitor.detectors.temperature import Temperature
from monitor.learning.model import Arrays, Model
from monitor.named import named_under, prefixed
from monitor.thermal.palette import by_hue, is_rainbow
from monitor.thermal.preprocessing import crop, to_grey
from monitor.thermal.temperature import measure, pattern

_TOLERANCE = 0.06
"""In units of the pattern's own spread."""
_MODE_K = 2.0
"""Temperatures this close together are one mode."""
_HOUSING_LAG_S = 1800
_RUNNING_SHARE = 0.5
"""A housing with this share of its highest healthy rise is taken to run."""
_VIEW_CHANGED = (
    "its view has changed, so it may no longer see the bearing. Check whether it is blocked or was "
    "knocked. If it now looks at the bearing in another way, run `baseline reset`."
)


class CameraPipeline(SensorPipeline[Frame]):
    kind = "thermal"

    def __init__(self, config: Asset, model: Model[Frame] | None) -> None:
        assert config.thermal
        self._thermal = thermal = config.thermal
        super().__init__(
            config, model, Baseline(config, step_s=thermal.period_s, tolerance=_TOLERANCE)
        )
        self._warm_up = WarmUp(thermal.settle_s, thermal.period_s)
        self._view = CameraView(thermal.roi)
        self._room_c = -math.inf
        self._seen_s: float | None = None

    def signal_of(self, data: Frame) -> str:
        height, width = data.pixels.shape[:2]
        return f"{width} x {height} {'temperatures' if data.kelvin_per_count else 'video'}"

    @property
    def doubt(self) -> str | None:
        """Someone who stands in the way for a moment is no failure."""
        return _VIEW_CHANGED if self._view.lost_s >= self.config.alerts.raise_s else None

    def reset_detectors(self) -> None:
        super().reset_detectors()
        self._view = CameraView(self._thermal.roi)

    def export_detectors(self, *, unfinished: bool) -> Arrays:
        own = {"warm_up": np.array(self._warm_up.export()), "room_c": np.array(self._room_c)}
        view = prefixed("view", self._view.export())
        return super().export_detectors(unfinished=unfinished) | view | own

    def restore_detectors(self, arrays: Arrays) -> None:
        super().restore_detectors(arrays)
        self._view.restore(named_under("view", arrays))
        if "warm_up" in arrays:
            self._warm_up.restore(arrays["warm_up"].tolist())
            self._room_c = float(arrays["room_c"])

    def see(self, frame: Frame, conditions: Diagnosis, run_state: RunState) -> Diagnosis:
        measures, baseline = self._measure(frame, conditions.at.time_s), self.baseline
        rise_k = measures.rise_k if measures.temperatures else None
        self._warm_up.follow(rise_k, running=conditions.running)
        if conditions.running and self._warm_up.settling:
            # Any bearing is cool when it has just started.
            conditions = replace(conditions, settling=True, proves=False)
        if rise_k is not None and not (conditions.told or self.config.acoustic):
            # Nothing else shows a stop, in which a housing cools through its usual temperature.
            usual_k = float(baseline.ceilings.get("rise_k", [0])[0])
            warm = rise_k >= max(_RUNNING_SHARE * usual_k, Temperature.thresholds.cold_k)
            conditions = replace(conditions, proves=warm and not self._warm_up.cooling)
        if conditions.steady:
            self._view.follow(frame, conditions.duration_s)
        if self._view.lost_s:
            conditions = replace(conditions, proves=False, may_learn=False)
        elif rise_k is not None:
            run_state.feel(rise_k)
        diagnosis = self._diagnose(measures, conditions)
        if not diagnosis.steady:
            baseline.lose_touch()
        elif baseline.ready:
            baseline.remember(measures.row)
        elif conditions.may_learn and not self._warm_up.climbing:
            if baseline.wants_row:
                baseline.learn(measures.row, self.marks())
            baseline.pass_time()
        return diagnosis

    def _measure(self, frame: Frame, time_s: float) -> FrameMeasures:
        thermal = self._thermal
        if not frame.kelvin_per_count:
            return self._measure_video(frame)
        found = measure(frame.pixels, frame.kelvin_per_count, thermal.roi, thermal.reference_roi)
        # When a door opens in winter, the housing cools far more slowly than the room.
        since_s = thermal.period_s if self._seen_s is None else max(time_s - self._seen_s, 0)
        lag = math.exp(-since_s / _HOUSING_LAG_S)
        self._room_c = found.room_c + max(self._room_c - found.room_c, 0) * lag
        self._seen_s = time_s
        rise_k = found.hot_spot_c - self._room_c
        row = np.array([rise_k * _TOLERANCE / _MODE_K], np.float32)
        return FrameMeasures(frame, found, rise_k, row)

    def _measure_video(self, frame: Frame) -> FrameMeasures:
        """A baseline that was begun on a rainbow palette follows its order from then on."""
        baseline, pixels = self.baseline, frame.pixels
        unordered = "rainbow" not in baseline.ceilings and is_rainbow(frame.pixels)
        if unordered and not baseline.ready:
            baseline.clear()
            baseline.lift({"rainbow": np.ones(1, np.float32)})
        ordered = "rainbow" in baseline.ceilings and pixels.ndim == 3
        whole = by_hue(pixels) if ordered else to_grey(pixels)
        grey = crop(whole, self._thermal.roi)
        brightest = [np.quantile(it[::2, ::2], 0.995) for it in (grey, whole)]
        peak = float(brightest[0] / max(brightest[1], 1))
        return FrameMeasures(
            frame, None, 0.0, pattern(grey, None), peak, unordered and baseline.ready
        )
