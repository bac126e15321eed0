"""From one window of sound to its diagnosis."""

import math
from dataclasses import replace

import numpy as np

from monitor.alarms.records import SpectrumView
from monitor.assets import run_state
from monitor.assets.sensor import SensorPipeline
from monitor.assets.shaft_speed import ShaftSpeed
from monitor.baselines.baseline import Marks
from monitor.baselines.lines import CLEAR_DB, BearingLines
from monitor.baselines.room import Room
from monitor.config.assets import Asset
from monitor.detectors.contract import Diagnosis
from monitor.detectors.measures import SoundMeasures
from monitor.dsp.bands import CENTRES_HZ, band_levels
from monitor.dsp.envelope import Envelope
from monitor.learning.model import Model
from monitor.records import RATE_HZ, Moment, Window

_TOLERANCE_DB = 0.35
_ESTABLISHED = 0.15
"""A loud sound that has filled this share of the learning time is the machine, not a racket."""


class MicrophonePipeline(SensorPipeline[Window]):
    kind = "acoustic"
    _latest: SoundMeasures | None

    def __init__(self, config: Asset, model: Model[Window] | None, speed: ShaftSpeed) -> None:
        assert config.acoustic
        super().__init__(config, model, step_s=config.acoustic.hop_s, tolerance=_TOLERANCE_DB)
        self.room = Room(config.baseline.learn_s, self.step_s)
        self.run_state = run_state.RunState(self.step_s, config.alerts.raise_s)
        self._speed = speed
        self._lines = BearingLines(config.bearing)
        self._envelope = Envelope()
        self._envelope_s = -math.inf
        self._established = False
        self._dwarfed_s = 0.0

    def hear(self, window: Window, at: Moment, *, may_learn: bool) -> Diagnosis:
        measures = self._measure(window, at.time_s)
        usual = min(measures.distances, default=math.inf) <= 1
        running = self._runs(measures, usual=usual)
        conditions = Diagnosis(
            sensor="acoustic", at=at, duration_s=self.step_s, running=running, rpm=self._speed.rpm
        )
        diagnosis = self._diagnose(measures, conditions)
        if not running:
            self._envelope.clear()
            self.baseline.lose_touch()
            return diagnosis
        if may_learn and (usual or not self.baseline.ready):
            self.room.learn(at.time_s)
        if self.baseline.ready:
            self.baseline.notice(measures.levels_db)
            values = diagnosis.values
            new = may_learn and not (usual or values["masked"] or values.get("line_fault"))
            if not self._first_start(measures, new=new):
                return diagnosis
            diagnosis = replace(diagnosis, values={**values, "anomaly": None})
        if may_learn:
            self._learn(measures)
        return diagnosis

    def signal_of(self, data: Window) -> str:
        return f"sound up to {min(data.source_rate_hz, RATE_HZ) // 2} Hz"

    def marks(self) -> Marks:
        assert self._latest
        turning = np.array([_turns(self._latest)], np.float32)
        return super().marks() | {"levels_db": self._latest.levels_db, "turning": turning}

    def notes(self) -> list[str]:
        if self.baseline.ceilings.get("turning", [1])[0] > 0.5:
            return super().notes()
        stood = "nothing that turns was heard: if the machine stood, reset the baseline"
        return [stood, *super().notes()]

    def lose_touch(self) -> None:
        super().lose_touch()
        self._envelope.clear()
        self.run_state.forget()

    def take_unsaved(self) -> bool:
        unsaved, self.room.unsaved = self.room.unsaved, False
        return super().take_unsaved() or unsaved

    def reset(self) -> None:
        super().reset()
        self.room = Room(self.config.baseline.learn_s, self.step_s)
        self.run_state.forget()
        self._established = False

    def view(self) -> SpectrumView | None:
        if (latest := self._latest) is None:
            return None
        modes = zip(latest.distances, self.baseline.modes, strict=False)
        _, nearest = min(modes, key=lambda pair: pair[0], default=(0, None))
        return SpectrumView(
            bands_hz=CENTRES_HZ,
            levels_db=latest.levels_db,
            baseline_db=nearest.centre if nearest else None,
            envelope_db=self._envelope.heights_db.max(axis=0),
            lines_hz=self._lines.expected_hz(latest.shaft_hz) if latest.shaft_hz else {},
        )

    def _measure(self, window: Window, time_s: float) -> SoundMeasures:
        spectrum, levels_db = band_levels(window)
        # Overlapping windows would add little to the average, and this is the dearest step.
        if fresh := time_s - self._envelope_s >= 0.9:
            self._envelope_s = time_s
            self._envelope.add(spectrum)
        distances = [float(mode.anomalies(levels_db)) for mode in self.baseline.modes]
        speeds = self._speed.shaft_hz, self._speed.measured_hz
        return SoundMeasures(
            window, spectrum, levels_db, distances, self._envelope, fresh, self.room, *speeds
        )

    def _runs(self, measures: SoundMeasures, *, usual: bool) -> bool:
        """Whether this window may be judged: the machine runs, and has not just fallen silent."""
        if self._speed.running is not None:
            self.run_state.forget()
            return self._speed.running
        known = any(it.recognises(measures) for it in self.detectors.values()) or usual
        loudness = run_state.Loudness.FULL
        if not usual:
            quiet = run_state.is_quiet(measures.window)
            loudness = self._running_sound().compare(
                measures.levels_db, quiet, lambda: known or _turns(measures)
            )
        return self.run_state.follow(loudness, known=known)

    def _running_sound(self) -> run_state.RunningSound:
        if not (ceilings := self.baseline.ceilings):
            return run_state.RunningSound()
        return run_state.RunningSound(
            np.array([mode.centre for mode in self.baseline.modes] or [ceilings["levels_db"]]),
            turns=bool(ceilings["turning"][0] > 0.5),
            established=self.baseline.ready or self._established,
            learned=self.baseline.ready,
        )

    def _first_start(self, measures: SoundMeasures, *, new: bool) -> bool:
        """Learn again if all of learning heard only the room, and now the machine has started."""
        starts = (
            new
            and self._speed.running is None
            and self._running_sound().is_dwarfed_by(measures.levels_db, measures.window.samples)
            and _turns(measures)
        )
        self._dwarfed_s = self._dwarfed_s + self.step_s if starts else 0.0
        if self._dwarfed_s < max(self.config.alerts.raise_s / 2, 2 * self.step_s):
            return False
        self.reset()
        self._dwarfed_s, self.history = 0.0, "learned anew, since it had heard only the room"
        return True

    def _learn(self, measures: SoundMeasures) -> None:
        baseline = self.baseline
        if baseline.wants_row:
            marks = self.marks()
            baseline.learn(measures.levels_db, marks, tag=bool(marks["turning"][0]))
            if self._speed.running is None and baseline.ceilings:
                # The daemon may have started while the machine stood, and learned the room.
                rows = baseline.rows
                loud = run_state.share_as_loud(rows, baseline.ceilings["levels_db"])
                self._established = loud * baseline.progress >= _ESTABLISHED
                if (stood := self._running_sound().stood(rows, np.array(baseline.tags))).any():
                    baseline.forget(stood)
        baseline.pass_time()


def _turns(measures: SoundMeasures) -> bool:
    beats = measures.envelope.steady and measures.envelope.heights_db.max() >= CLEAR_DB + 2
    return bool(beats) or run_state.has_tones(measures.spectrum)
