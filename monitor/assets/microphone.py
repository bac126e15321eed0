"""From one window of sound to its diagnosis."""

from dataclasses import replace

import numpy as np

from monitor.alarms.records import SpectrumView
from monitor.assets.greasing import Greasing
from monitor.assets.run_state import STOPS, Heard, RunState
from monitor.assets.running_sound import RunningSound, has_tones
from monitor.assets.sensor import SensorPipeline
from monitor.baselines.baseline import Marks
from monitor.baselines.room import Room
from monitor.baselines.sound import SoundBaseline, sound_row
from monitor.config.assets import Asset
from monitor.contract import Samples
from monitor.detectors.contract import Diagnosis
from monitor.detectors.impacts import Impacts
from monitor.detectors.measures import SoundMeasures
from monitor.dsp.bands import BANDS, CENTRES_HZ
from monitor.learning.model import Arrays, Model
from monitor.named import named_under, prefixed
from monitor.records import RATE_HZ, Window

_REVIEWS = 16
"""How often, while learning, the sounds so far are sorted into running and stops."""


class MicrophonePipeline(SensorPipeline[Window]):
    kind = "acoustic"
    baseline: SoundBaseline
    _latest: SoundMeasures | None

    def __init__(self, config: Asset, model: Model[Window] | None) -> None:
        assert config.acoustic
        super().__init__(config, model, SoundBaseline(config, config.acoustic.hop_s))
        self.room = Room(config.baseline.learn_s)
        self.proves = False
        """Whether the latest window was of the machine running as it did for the baseline."""
        self._contact = config.acoustic.pickup == "contact"
        self._running_db: list[Samples] = []
        self._sound: tuple[object, object, RunningSound] | None = None
        self._rpm: float | None = None
        self._greasing = Greasing(self.baseline, config.alerts.raise_s)

    def hear(
        self, measures: SoundMeasures, conditions: Diagnosis, run_state: RunState, rpm: float | None
    ) -> Diagnosis:
        """`rpm` is the speed signal's."""
        baseline = self.baseline
        baseline.step_s, baseline.top_hz = conditions.duration_s, measures.window.source_rate_hz / 2
        measures = self._in_place(measures, conditions, rpm)
        heard = self._heard(measures, run_state)
        if notice := run_state.hear(heard, conditions.duration_s):
            self._notices.append(notice)
        silent = heard in STOPS
        told = run_state.told is not None
        running = bool(run_state.told) if told else not (silent or run_state.silent)
        self.proves = running and self._is_comparable(measures, heard, told=told)
        self._rpm = conditions.rpm if running or told else None
        # When the signal and the sound disagree, nothing is learned.
        may_learn = conditions.may_learn and not (silent and running)
        conditions = replace(
            conditions,
            running=running,
            told=told,
            proves=self.proves,
            rpm=self._rpm,
            may_learn=may_learn,
        )
        diagnosis = self._diagnose(measures, conditions)
        heard_running = running and not silent
        if notice := self._greasing.follow(measures, conditions.duration_s, running=heard_running):
            self._notices.append(notice)
        if not running:
            baseline.lose_touch()
            return diagnosis
        if (
            measures.room
            and conditions.may_learn
            and diagnosis.values.get("calm", not baseline.ready)
        ):
            self.room.learn(conditions.duration_s)
        if baseline.ready:
            baseline.remember(sound_row(measures.levels_db, rpm))
        elif conditions.may_learn:
            self._learn(measures, told=told)
        return diagnosis

    def signal_of(self, data: Window) -> str:
        return f"sound up to {min(data.source_rate_hz, RATE_HZ) // 2} Hz"

    def marks(self) -> Marks:
        assert self._latest
        turning = np.array([has_tones(self._latest.spectrum)], np.float32)
        return super().marks() | {"turning": turning}

    def notes(self) -> list[str]:
        notes = super().notes()
        if self.baseline.ceilings.get("turning", [1])[0] < 0.5:
            notes.append("nothing that turns was heard: if the machine stood, reset the baseline")
        spread_db = max(
            (it.loudest_db[-1] - it.quietest_db[-1] for it in self.baseline.levels), default=0
        )
        if spread_db >= RunningSound.thresholds.faded_db:
            notes.append(
                f"sounds {spread_db:.0f} dB apart were learned: "
                "if the louder was a noise, reset the baseline"
            )
        return notes

    def grease(self) -> None:
        if notice := self._greasing.begin():
            self._notices.append(notice)

    def replace_bearing(self) -> None:
        super().replace_bearing()
        self._greasing = Greasing(self.baseline, self.config.alerts.raise_s)

    def export_detectors(self, *, unfinished: bool) -> Arrays:
        greasing = prefixed("greasing", self._greasing.export(unfinished=unfinished))
        heard = {} if self.baseline.ready else {"running_db": np.array(self._running_db)}
        return super().export_detectors(unfinished=unfinished) | greasing | heard

    def restore_detectors(self, arrays: Arrays) -> None:
        super().restore_detectors(arrays)
        self._greasing.restore(named_under("greasing", arrays))
        self._running_db = list(arrays.get("running_db", ()))

    def take_unsaved(self) -> bool:
        unsaved, self.room.unsaved = self.room.unsaved, False
        return super().take_unsaved() or unsaved

    def reset(self) -> None:
        super().reset()
        self.room, self._running_db = Room(self.config.baseline.learn_s), []

    def view(self) -> SpectrumView | None:
        if self._latest is None:
            return None
        levels_db, impacts = self._latest.levels_db[:BANDS], self.detectors["impacts"]
        assert isinstance(impacts, Impacts)
        envelope_db, lines = impacts.envelope(self._rpm)
        centres = (it.centre for it in self.baseline.modes)
        return SpectrumView(
            bands_hz=CENTRES_HZ[:BANDS],
            levels_db=levels_db,
            baseline_db=min(centres, key=lambda it: np.abs(it - levels_db).sum(), default=None),
            envelope_db=envelope_db,
            lines=lines,
        )

    def _in_place(
        self, it: SoundMeasures, conditions: Diagnosis, rpm: float | None
    ) -> SoundMeasures:
        if not self.room.is_current(conditions.at.time_s, conditions.duration_s):
            return replace(it, measured_rpm=rpm) if rpm else it
        alone_db = self.room.without_change(it.levels_db, it.window.full_scale_pa)
        return replace(it, room=self.room, alone_db=alone_db, measured_rpm=rpm)

    def _heard(self, measures: SoundMeasures, run_state: RunState) -> Heard:
        baseline, rpm = self.baseline, measures.measured_rpm
        # A crawl may be as quiet as a stop.
        if rpm and not (baseline.covers(rpm) if baseline.ready else self._running_db):
            return Heard.FULL
        sound = self._learned_sound() if baseline.ready else RunningSound(self._running_db)
        heard = sound.judge(measures, learned=baseline.ready, signal=bool(run_state.signal))
        if heard is Heard.DEAD and self._contact:
            return Heard.SILENT  # it hears no room, so each stop leaves only its own hiss
        if heard is Heard.FULL and not baseline.ready and run_state.signal is False:
            heard = Heard.PARTIAL  # nothing is known yet that would tell it from the room
        if run_state.signal or heard is Heard.DEAD or (heard in STOPS and baseline.ready):
            return heard
        own = heard is Heard.OWN or any(it.recognises(measures) for it in self.detectors.values())
        return Heard.OWN if own else heard

    def _learned_sound(self) -> RunningSound:
        levels, modes = self.baseline.levels, self.baseline.modes
        if self._sound is None or self._sound[0] is not levels or self._sound[1] is not modes:
            known_db = [db for it in levels for db in (it.loudest_db, it.quietest_db)]
            tonal = self.baseline.ceilings.get("turning", [0])[0] > 0.5
            centres_db = [it.centre for it in modes] if tonal else []
            self._sound = levels, modes, RunningSound(known_db, centres_db)
        return self._sound[2]

    def _is_comparable(self, measures: SoundMeasures, heard: Heard, *, told: bool) -> bool:
        baseline, rpm = self.baseline, self.config.rpm
        if heard in STOPS:
            return False
        if not baseline.ready or baseline.covers(measures.measured_rpm):
            return True
        if told and not measures.measured_rpm and (rpm is None or rpm[0] == rpm[1]):
            return True
        # A hall that hides a stop, or a lower speed, would look like a cure.
        drop_db = baseline.expected_db(None)[-1] - measures.broad_db[-1]
        return heard is not Heard.PARTIAL and bool(drop_db < RunningSound.thresholds.comparable_db)

    def _learn(self, measures: SoundMeasures, *, told: bool) -> None:
        baseline = self.baseline
        if baseline.wants_row:
            marks = self.marks()
            row = sound_row(
                measures.levels_db, measures.measured_rpm, tones=marks["turning"][0] > 0
            )
            baseline.learn(row, marks)
        before, after = (
            int(
                _REVIEWS
                * (baseline.progress + steps * baseline.step_s / self.config.baseline.learn_s)
            )
            for steps in (0, 1)
        )
        if after > before and not told:
            # The daemon may have started while the machine stood, and learned the room.
            self._running_db = [it.usual_db for it, tones in baseline.common_sounds() if tones]
            if self._running_db:
                baseline.forget_toneless(RunningSound(self._running_db).stood(baseline.broad_rows))
        baseline.pass_time()
