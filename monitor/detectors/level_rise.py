"""A rise in level that stays. Wear adds sound, and is there whenever the machine runs."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from monitor.baselines.baseline import Marks
from monitor.baselines.sound import SoundBaseline
from monitor.config.assets import Asset
from monitor.contract import Kind, Samples
from monitor.detectors.contract import (
    CALM,
    Detector,
    Diagnosis,
    Limits,
    Measurement,
    Symptom,
    Values,
)
from monitor.detectors.growth import Growth
from monitor.detectors.lasting_rise import MEMORY, NO_RISE_DB, STEPS_DB, LastingRise
from monitor.detectors.measures import SoundMeasures
from monitor.detectors.persistence import Persistence, Spell, unconfirmed_wait_s
from monitor.dsp.bands import BROAD_CENTRES_HZ, broad_levels
from monitor.learning.model import Arrays


@dataclass(frozen=True, slots=True)
class RiseThresholds:
    calm_db: float = 3
    """Only under this rise in every band does the sound help to end a finding."""
    watch_db: float = 5
    """Stage 1. Under a gain and a tilt that wander by 2 dB each, healthy machines stay below it."""
    plan_db: float = 6
    """Stage 2. It is twice the amplitude."""
    repair_db: float = 12
    """Stage 3."""
    urgent_db: float = 24
    """Stage 4."""
    fast_db: float = 14
    """Stage 4 too, if it grows by `fast_db_per_day`."""
    fast_db_per_day: float = 6
    """The amplitude doubles in a day."""
    quick_db: float = 12
    """A confirmed rise of this size waits `raise_s`."""
    halving_db: float = 2
    """The confirmed wait halves with each step of this size, down to half of `raise_s`."""
    sudden_db: float = 18
    """A rise of the total level by this much over the loudest learned speed warns unconfirmed."""
    sudden_s: float = 1200
    """After this long. Noises in a hall reached 14 dB."""


_DROWNED = "noise from the neighbours may hide a change"


class _Waits(NamedTuple):
    """The first two have a row for each size of rise."""

    unconfirmed_s: Samples
    confirmed_s: Samples
    sudden_s: float


class LevelRise(Detector[SoundMeasures]):
    sensors = ("acoustic",)
    causes = ("rise", "small_rise")
    thresholds = RiseThresholds()
    arrays = ("any_s", "confirmed_s", "sudden_s", "hourly_db", "since_s")
    baseline: SoundBaseline

    @classmethod
    def measurements(cls, sensor: Kind) -> tuple[Measurement, ...]:
        full_scale = "The sound level relative to full scale."
        pressure = "The sound pressure level of a calibrated microphone."
        rise = "The largest lasting rise of a band over healthy running at the same speed."
        growth = "How fast that rise grows, in dB a day."
        masked = "The sound has risen, but the ambient microphone explains that."
        return (
            Measurement("level_dbfs", full_scale, "Level", "dBFS", metric="level_dbfs"),
            Measurement("level_db_spl", pressure, "Level", "dB SPL", metric="level_db_spl"),
            Measurement("rise_db", rise, "Rise", "dB", metric="rise_db"),
            Measurement(
                "growth_db_per_day", growth, "Growth", "dB a day", metric="growth_db_per_day"
            ),
            Measurement("masked", masked, in_payload=False),
            CALM,
        )

    @classmethod
    def limits(cls, config: Asset) -> Limits:
        it = cls.thresholds
        return {"rise_db": {1: it.watch_db, 2: it.plan_db, 3: it.repair_db, 4: it.urgent_db}}

    def reset(self) -> None:
        self.ended("rise")
        self._growth, self._drowned = Growth(), Spell(self.config.alerts.raise_s)

    def ended(self, cause: str) -> None:
        if cause == "rise":
            self._any, self._confirmed, self._sudden = LastingRise(), LastingRise(), Persistence()
            self._lasting_db = NO_RISE_DB

    def measure(self, measures: SoundMeasures, conditions: Diagnosis) -> Values:
        window = measures.window
        values: Values = {"level_dbfs": window.level_dbfs, "level_db_spl": window.level_db_spl}
        if not self.baseline.ready:
            return values
        if conditions.running:
            values |= self._compare(measures, conditions)
        elif not conditions.told:
            step_s = conditions.duration_s
            for rise in (self._any, self._confirmed):
                rise.add(NO_RISE_DB, step_s, self._waits(step_s).unconfirmed_s, judged=False)
            self._sudden.add(False, step_s, 0, judged=False)
        rise_db = _highest(self._lasting_db)
        growth = self._growth.follow(rise_db, conditions.duration_s)
        return {"rise_db": rise_db, "growth_db_per_day": growth} | values

    def judge(self, diagnosis: Diagnosis) -> list[Symptom]:
        values, limits = diagnosis.values, self.thresholds
        if "masked" not in values:
            return []
        band, growth = int(self._lasting_db.argmax()), values.get("growth_db_per_day", 0)
        rise_db = float(self._lasting_db[band])
        text = f"the sound near {BROAD_CENTRES_HZ[band]:.0f} Hz has risen by {rise_db:.0f} dB"
        text += f", and grows by {growth:.1f} dB a day" if growth >= 0.1 else ""
        now_db = float(self._now_db[band]) if rise_db >= limits.watch_db else _highest(self._now_db)
        small, calm = now_db >= limits.watch_db, values.get("calm")
        symptoms = [
            Symptom("small_rise", small, calm, 1, detail=text, lasted=rise_db >= limits.watch_db)
        ]
        fast = rise_db >= limits.fast_db and growth >= limits.fast_db_per_day
        stage = (
            4 if fast or rise_db >= limits.urgent_db else 3 if rise_db >= limits.repair_db else 2
        )
        lasted = rise_db >= limits.plan_db
        if not lasted and values["rise_db"] >= limits.sudden_db:
            text, lasted = f"the whole sound has suddenly risen by {values['rise_db']:.0f} dB", True
        present = max(now_db, self._total_db) >= limits.plan_db
        return [*symptoms, Symptom("rise", present, calm, stage, detail=text, lasted=lasted)]

    def marks(self, measures: SoundMeasures) -> Marks:
        return {"clipped": np.array([measures.window.clipped > 0], np.float32)}

    def advice(self, cause: str, fault: str | None) -> str:
        if self.baseline.ceilings.get("turning", [1])[0] < 0.5:
            return (
                "Nothing that turns was heard while learning. If the machine stood then, run "
                "`baseline reset`. Otherwise listen to the bearing and check its lubrication."
            )
        return (
            "Listen to the bearing and check its lubrication. If the sound comes from elsewhere, "
            "or the sensor or its gain was changed, run `baseline accept`."
        )

    def notes(self) -> list[str]:
        clipped = self.baseline.ceilings.get("clipped", [0])[0] > 0.5
        return ["the input clipped while learning"] if clipped else []

    def export(self) -> Arrays:
        times = self._any.times_s, self._confirmed.times_s, self._sudden.times_s
        return dict(zip(self.arrays, times, strict=False)) | self._growth.export()

    def restore(self, arrays: Arrays) -> None:
        self._any, self._confirmed = (LastingRise(arrays[it]) for it in ("any_s", "confirmed_s"))
        self._sudden.times_s = arrays["sudden_s"]
        self._growth.restore(arrays)
        self._lasting_db = self._lasting(self._waits(self.baseline.step_s))

    def _compare(self, measures: SoundMeasures, conditions: Diagnosis) -> Values:
        baseline, limits, step_s = self.baseline, self.thresholds, conditions.duration_s
        rpm, own_db = measures.measured_rpm, measures.broad_db
        expected_db = baseline.expected_db(rpm)
        heard_db = rises_db = np.fmax(own_db - expected_db, 0)
        if measures.alone_db is not None:
            own_db = np.minimum(own_db, broad_levels(measures.alone_db, baseline.top_hz))
            rises_db = np.fmax(own_db - expected_db, 0)
        self._now_db = rises_db[:-1]
        self._total_db = float(own_db[-1] - max(expected_db[-1], baseline.expected_db(None)[-1]))
        most_db = _highest(self._now_db)
        masked = _highest(heard_db) >= limits.plan_db > most_db
        self.trouble = _DROWNED if self._drowned.add(masked, step_s) else None

        judged, waits = conditions.proves and not masked, self._waits(step_s)
        self._any.add(self._now_db, step_s, waits.unconfirmed_s, judged=judged)
        assert self.config.acoustic
        confirmed_db = self._now_db
        if not (self.config.acoustic.pickup == "contact" or measures.room):
            # Lines or heat show that there is damage, but not that a passing noise is part of it.
            confirmed_db = np.minimum(
                confirmed_db, limits.repair_db * bool(conditions.confirmed_by)
            )
        self._confirmed.add(confirmed_db, step_s, waits.confirmed_s, judged=judged)
        self._sudden.add(self._total_db >= limits.sudden_db, step_s, MEMORY * waits.sudden_s)
        self._lasting_db = self._lasting(waits)

        sound = most_db < limits.plan_db and not conditions.confirmed_by
        learns = conditions.may_learn and sound and not masked and baseline.lacks(rpm, own_db)
        if learns and baseline.learn_more(measures.levels_db, rpm, self._lasting_db):
            self.notices.append(f"It has run at a new speed, {rpm:.0f} rpm, which is now learned.")
        unclear = masked or limits.calm_db <= most_db < limits.plan_db
        values = {"masked": masked, "calm": None if unclear else most_db < limits.calm_db}
        if self._sudden.shown_s >= waits.sudden_s:
            return values | {"rise_db": max(self._total_db, _highest(self._lasting_db))}
        return values

    def _lasting(self, waits: _Waits) -> Samples:
        return np.maximum(
            self._any.lasting_db(waits.unconfirmed_s), self._confirmed.lasting_db(waits.confirmed_s)
        )

    def _waits(self, step_s: float) -> _Waits:
        config = self.config
        return _waits(self.thresholds, config.alerts.raise_s, unconfirmed_wait_s(config), step_s)


def _highest(values: Samples) -> float:
    """For so few values, this takes a quarter of the time of `max`."""
    return float(values[values.argmax()])


@lru_cache(maxsize=64)
def _waits(limits: RiseThresholds, raise_s: float, long_s: float, step_s: float) -> _Waits:
    least_s = 1.5 * step_s  # one window is never enough
    long_s = max(long_s, least_s)
    halvings = np.minimum((STEPS_DB - limits.quick_db) / limits.halving_db, 1)
    return _Waits(
        np.full_like(STEPS_DB, long_s),
        np.clip(raise_s * 0.5**halvings, least_s, long_s),
        max(min(limits.sudden_s, 4 * raise_s), raise_s, least_s),
    )
