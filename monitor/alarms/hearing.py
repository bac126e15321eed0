"""From one window of sound to its diagnosis."""

import math
from dataclasses import replace

import numpy as np

from monitor.alarms import running
from monitor.alarms.ambient import Ambient
from monitor.alarms.fault_lines import (
    CLEAR_DB,
    MARKS,
    FaultLines,
    HealthyLines,
    Reading,
    line_marks,
)
from monitor.alarms.records import Diagnosis, SpectrumView
from monitor.alarms.sense import Sense
from monitor.alarms.speed import Speed
from monitor.alarms.votes import CALM_ANOMALY
from monitor.config.assets import Asset
from monitor.contract import Samples
from monitor.dsp.bands import BANDS, CENTRES_HZ, band_levels
from monitor.dsp.envelope import TOP_HZ, Envelope
from monitor.dsp.spectrum import Spectrum
from monitor.learning.model import Arrays, Model
from monitor.records import RATE_HZ, Moment, Prediction, Window

_TOLERANCE_DB = 0.35
_ESTABLISHED = 0.15
"""A loud sound that has filled this share of the learning time is the machine, not a racket."""
_ALONE_DB = 12.0
"""A line that has grown this much counts even if the spectrum has not changed."""

# The marks, in order: band levels, envelope lines, clipping, and whether something turns.
_LEVELS, _LINES, _CLIPPED, _TURNING = np.s_[:BANDS], np.s_[BANDS : BANDS + MARKS], -2, -1


class Hearing(Sense[Window]):
    """One microphone's model, baseline and fault lines."""

    def __init__(self, config: Asset, model: Model[Window] | None, speed: Speed) -> None:
        assert config.acoustic
        super().__init__(config, model, step_s=config.acoustic.hop_s, tolerance=_TOLERANCE_DB)
        self.ambient = Ambient(config.baseline.learn_s, self.step_s)
        self.run_state = running.RunState(self.step_s, config.alerts.raise_s)
        self._speed = speed
        self._lines = FaultLines(config.bearing)
        self._envelope = Envelope()
        self._envelope_s = -math.inf
        self._reading = Reading()
        self._established = False
        self._dwarfed_s = 0.0
        self._latest: tuple[Spectrum, Samples, float] | None = None

    def hear(self, window: Window, at: Moment, *, may_learn: bool) -> Diagnosis:
        spectrum, levels_db = band_levels(window)
        self._latest = spectrum, levels_db, window.clipped
        scale_pa = window.full_scale_pa
        diagnosis = Diagnosis(
            sensor="acoustic",
            at=at,
            duration_s=self.step_s,
            level_dbfs=window.level_dbfs,
            level_db_spl=window.level_db_spl,
            rpm=self._speed.rpm,
        )
        # Overlapping windows would add little to the average, and this is the dearest step.
        if fresh := at.time_s - self._envelope_s >= 0.9:
            self._envelope_s = at.time_s
            self._envelope.add(spectrum)
        distances = [float(mode.anomalies(levels_db)) for mode in self.baseline.modes]
        usual = min(distances, default=math.inf) <= 1
        prediction = self.predict(window) if self._speed.running is not False else None
        if not self._runs(diagnosis, prediction, usual=usual):
            self._envelope.clear()
            self.baseline.lose_touch()
            return replace(diagnosis, running=False)

        if fresh:
            self._reading = self._read_lines(scale_pa, at.time_s)
        diagnosis = replace(
            diagnosis,
            prediction=prediction,
            lines_db=self._reading.heights_db,
            line_growth_db=self._reading.growth_db,
        )
        if may_learn and (usual or not distances):
            self.ambient.learn(at.time_s)
        if distances:
            self.baseline.notice(levels_db)
            judged = self._compare(diagnosis, levels_db, distances, scale_pa)
            if not self._first_start(window, may_learn=may_learn and not (usual or judged.masked)):
                return judged
        if may_learn:
            self._learn(levels_db)
        return diagnosis

    def signal_of(self, data: Window) -> str:
        return f"sound up to {min(data.source_rate_hz, RATE_HZ) // 2} Hz"

    def marks(self) -> Samples:
        assert self._latest
        _, levels_db, clipped = self._latest
        lines = line_marks(self._envelope, self._speed.measured_hz)
        flags = [clipped > 0, self._turns()]
        return np.concatenate([levels_db, lines, flags], dtype=np.float32)

    def lose_touch(self) -> None:
        super().lose_touch()
        self._envelope.clear()
        self.run_state.forget()

    def take_unsaved(self) -> bool:
        unsaved, self.ambient.unsaved = self.ambient.unsaved, False
        return super().take_unsaved() or unsaved

    def reset(self) -> None:
        super().reset()
        self.ambient = Ambient(self.config.baseline.learn_s, self.step_s)
        self.run_state.forget()
        self._established = False

    def export(self) -> Arrays:
        return super().export() | {"speed_scale": np.array(self._speed.scale)}

    def restore(self, arrays: Arrays) -> None:
        super().restore(arrays)
        ceiling = self.baseline.ceiling
        if ceiling is not None and float(arrays["speed_scale"]) != self._speed.scale:
            # Lines that were remembered against the speed as it read then are now misplaced.
            self.baseline.ceiling = ceiling = ceiling.copy()
            ceiling[_LINES][MARKS // 2 :] = 0

    def wear_notes(self) -> list[str]:
        if (ceiling := self.baseline.ceiling) is None:
            return []
        notes = ["the input clipped while learning"] if ceiling[_CLIPPED] > 0.5 else []
        if ceiling[_TURNING] < 0.5:
            notes.append("nothing that turns was heard: if the machine stood, reset the baseline")
        if shaft_hz := self._speed.shaft_hz:
            lines = HealthyLines(ceiling[_LINES], self._speed.measured_hz)
            healthy = self._lines.healthy_db(lines, shaft_hz)
            notes += [
                f"the {fault.replace('_', ' ')} line already stood {height:.0f} dB above the floor"
                for fault, height in healthy.items()
                if height >= CLEAR_DB + 3
            ]
        return notes

    def view(self) -> SpectrumView | None:
        if self._latest is None:
            return None
        levels_db, shaft_hz = self._latest[1], self._speed.shaft_hz
        nearest = min(
            self.baseline.modes, key=lambda m: float(m.anomalies(levels_db)), default=None
        )
        return SpectrumView(
            bands_hz=CENTRES_HZ,
            levels_db=levels_db,
            baseline_db=nearest.centre if nearest else None,
            envelope_hz=np.arange(TOP_HZ, dtype=np.float32),
            envelope_db=self._envelope.heights_db.max(axis=0),
            lines_hz=self._lines.expected_hz(shaft_hz) if shaft_hz else {},
        )

    def _runs(self, diagnosis: Diagnosis, prediction: Prediction | None, *, usual: bool) -> bool:
        """Whether this window may be judged: the machine runs, and has not just fallen silent."""
        assert self._latest
        if self._speed.running is not None:
            self.run_state.forget()
            return self._speed.running
        known = usual or (prediction is not None and prediction.familiar)
        loudness = running.Loudness.FULL
        if not usual:
            loudness = self._running_sound().compare(
                self._latest[1], running.is_quiet(diagnosis), lambda: known or self._turns()
            )
        return self.run_state.follow(loudness, known=known)

    def _running_sound(self) -> running.RunningSound:
        baseline, ceiling = self.baseline, self.baseline.ceiling
        if ceiling is None:
            return running.RunningSound()
        levels_db = [mode.centre for mode in baseline.modes] or [ceiling[_LEVELS]]
        return running.RunningSound(
            np.array(levels_db),
            turns=bool(ceiling[_TURNING] > 0.5),
            established=baseline.ready or self._established,
            learned=baseline.ready,
        )

    def _first_start(self, window: Window, *, may_learn: bool) -> bool:
        """Learn again if all of learning heard only the room, and now the machine has started."""
        assert self._latest
        starts = (
            may_learn
            and self._speed.running is None
            and self._reading.suspect is None
            and self._running_sound().is_dwarfed_by(self._latest[1], window.samples)
            and self._turns()
        )
        self._dwarfed_s = self._dwarfed_s + self.step_s if starts else 0.0
        if self._dwarfed_s < max(self.config.alerts.raise_s / 2, 2 * self.step_s):
            return False
        self.reset()
        self._dwarfed_s, self.history = 0.0, "learned anew, since it had heard only the room"
        return True

    def _turns(self) -> bool:
        assert self._latest
        beats = self._envelope.steady and self._envelope.heights_db.max() >= CLEAR_DB + 2
        return bool(beats) or running.has_tones(self._latest[0])

    def _learn(self, levels_db: Samples) -> None:
        baseline = self.baseline
        if baseline.wants_row:
            marks = self.marks()
            baseline.learn(levels_db, marks, tag=bool(marks[_TURNING]))
            if self._speed.running is None and baseline.ceiling is not None:
                # The daemon may have started while the machine stood, and learned the room.
                rows = baseline.rows
                loud = running.share_as_loud(rows, baseline.ceiling[_LEVELS])
                self._established = loud * baseline.progress >= _ESTABLISHED
                if (stood := self._running_sound().stood(rows, np.array(baseline.tags))).any():
                    baseline.forget(stood)
        baseline.pass_time()

    def _read_lines(self, scale_pa: float | None, time_s: float) -> Reading:
        if not (shaft_hz := self._speed.shaft_hz):
            return Reading()
        healthy, ceiling = None, self.baseline.ceiling
        if ceiling is not None and self.baseline.ready:
            healthy = HealthyLines(ceiling[_LINES], self._speed.measured_hz)
        reading = self._lines.read(self._envelope, shaft_hz, healthy)
        if reading.suspect is None:
            return reading
        fault, line = reading.suspect
        shared = self.ambient.hears(line, self._envelope.power, scale_pa, time_s)
        # Compressors and fans next door beat as slowly as a cage, so that needs a witness.
        if shared or (shared is None and fault == "cage"):
            return replace(reading, suspect=None)
        return reading

    def _compare(
        self,
        diagnosis: Diagnosis,
        levels_db: Samples,
        distances: list[float],
        scale_pa: float | None,
    ) -> Diagnosis:
        modes, time_s = self.baseline.modes, diagnosis.at.time_s
        heard = min(distances)
        rows = [levels_db] * len(modes)
        if heard > 1 and self.config.ambient:
            rows = [self.ambient.discount(levels_db, m.centre, scale_pa, time_s) for m in modes]
            distances = [float(mode.anomalies(row)) for mode, row in zip(modes, rows, strict=True)]
        anomaly = min(heard, *distances)
        nearest = distances.index(min(distances))
        change_db = rows[nearest] - modes[nearest].centre
        # Faults add sound, so the greatest rise says more than a slightly greater fall.
        band = int(np.maximum(change_db, -change_db / 2).argmax())
        fault = self._reading.suspect[0] if self._reading.suspect else None
        if fault and heard < CALM_ANOMALY and self._reading.growth_db[fault] < _ALONE_DB:
            fault = None
        return replace(
            diagnosis,
            anomaly=anomaly,
            masked=heard > 1 >= anomaly,
            line_fault=fault,
            change_hz=float(CENTRES_HZ[band]),
            change_db=float(change_db[band]),
        )
