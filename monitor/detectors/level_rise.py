"""A rise in level that stays. Wear adds sound, and is there whenever the machine runs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from monitor.baselines.baseline import Marks
from monitor.baselines.sound import SoundBaseline
from monitor.config.assets import Asset
from monitor.contract import Kind, Samples
from monitor.detectors.contract import Detector, Diagnosis, Limits, Measurement, Symptom, Values
from monitor.detectors.growth import Growth
from monitor.detectors.measures import SoundMeasures
from monitor.detectors.persistence import Persistence, Spell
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
    wait_s: float = 14 * 3600
    """How long an unconfirmed rise must show. A noisy shift and other noises reached 12 hours."""
    wait_share: float = 0.6
    """The wait is at most this share of `learn_s`, so that short trials work."""
    quick_db: float = 12
    """A confirmed rise of this size waits `raise_s`."""
    halving_db: float = 2
    """The confirmed wait halves with each step of this size, down to half of `raise_s`."""
    sudden_db: float = 18
    """A rise of the total level by this much over the loudest learned speed warns unconfirmed."""
    sudden_s: float = 1200
    """After this long. Noises in a hall reached 14 dB."""


_STEPS_DB = np.arange(0.5, 60.1, 0.5, dtype=np.float32)[:, None]
"""Persistence is counted for each of these rises in each band."""
_MEMORY = 1.5
"""It is counted up to this many times the wait, so that a rise that has gone is forgotten."""
_DROWNED = "noise from the neighbours may hide a change"
CALM = Measurement("calm", "It shows no sign of damage.", in_payload=False)


def unconfirmed_wait_s(config: Asset) -> float:
    limits = LevelRise.thresholds
    return max(
        min(limits.wait_s, limits.wait_share * config.baseline.learn_s), config.alerts.raise_s
    )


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
            shape = len(_STEPS_DB), len(BROAD_CENTRES_HZ)
            self._any, self._confirmed = Persistence(shape), Persistence(shape)
            self._sudden = Persistence()
            self._lasting_db = np.zeros(shape[1], np.float32)

    def measure(self, measures: SoundMeasures, conditions: Diagnosis) -> Values:
        window = measures.window
        values: Values = {"level_dbfs": window.level_dbfs, "level_db_spl": window.level_db_spl}
        if not self.baseline.ready:
            return values
        if conditions.running:
            values |= self._compare(measures, conditions)
        elif not conditions.told:
            for persistence in (self._any, self._confirmed, self._sudden):
                persistence.add(False, conditions.duration_s, 0, judged=False)
        rise_db = float(self._lasting_db.max())
        growth = self._growth.follow(rise_db, conditions.duration_s)
        return {"rise_db": rise_db, "growth_db_per_day": growth} | values

    def judge(self, diagnosis: Diagnosis) -> list[Symptom]:
        values, limits = diagnosis.values, self.thresholds
        if "masked" not in values:
            return []
        rise_db, growth = float(self._lasting_db.max()), values.get("growth_db_per_day", 0)
        band = int(self._lasting_db.argmax())
        text = f"the sound near {BROAD_CENTRES_HZ[band]:.0f} Hz has risen by {rise_db:.0f} dB"
        text += f", and grows by {growth:.1f} dB a day" if growth >= 0.1 else ""
        now_db, calm = (
            self._now_db[band if rise_db >= limits.watch_db else ...].max(),
            values.get("calm"),
        )
        small = now_db >= limits.watch_db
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
        for persistence, name in zip(
            (self._any, self._confirmed, self._sudden), self.arrays, strict=False
        ):
            persistence.times_s = arrays[name]
        self._growth.restore(arrays)
        self._lasting_db = self._lasting(self.baseline.step_s)

    def _compare(self, measures: SoundMeasures, conditions: Diagnosis) -> Values:
        baseline, limits, step_s = self.baseline, self.thresholds, conditions.duration_s
        rpm, own_db = measures.measured_rpm, measures.broad_db
        expected_db = baseline.expected_db(rpm)
        heard_db = np.fmax.reduce(own_db - expected_db)
        if measures.room:
            alone_db = measures.room.without_change(
                measures.levels_db, measures.window.full_scale_pa
            )
            own_db = np.minimum(own_db, broad_levels(alone_db, baseline.top_hz))
        self._now_db = np.fmax(own_db - expected_db, 0)[:-1]
        self._total_db = float(own_db[-1] - max(expected_db[-1], baseline.expected_db(None)[-1]))
        most_db = self._now_db.max()
        masked = bool(heard_db >= limits.plan_db > most_db)
        self.trouble = _DROWNED if self._drowned.add(masked, step_s) else None

        judged, shows = conditions.proves and not masked, self._now_db >= _STEPS_DB
        wait_s, quick_s, sudden_s = self._waits_s(step_s)
        self._any.add(shows, step_s, _MEMORY * wait_s, judged=judged)
        assert self.config.acoustic
        direct = self.config.acoustic.pickup == "contact" or measures.room is not None
        if not direct:
            # Lines or heat show that there is damage, but not that a passing noise is part of it.
            shows &= bool(conditions.confirmed_by) & (limits.repair_db >= _STEPS_DB)
        if shows.any() or self._confirmed.shown_s.any():
            self._confirmed.add(shows, step_s, _MEMORY * quick_s, judged=judged)
        self._sudden.add(self._total_db >= limits.sudden_db, step_s, _MEMORY * sudden_s)
        self._lasting_db = self._lasting(step_s)

        sound = most_db < limits.plan_db and not conditions.confirmed_by
        learns = conditions.may_learn and sound and not masked and baseline.lacks(rpm, own_db)
        if learns and baseline.learn_more(measures.levels_db, rpm, self._lasting_db):
            self.notices.append(f"It has run at a new speed, {rpm:.0f} rpm, which is now learned.")
        unclear = masked or limits.calm_db <= most_db < limits.plan_db
        values = {"masked": masked, "calm": None if unclear else bool(most_db < limits.calm_db)}
        if self._sudden.shown_s >= sudden_s:
            return values | {"rise_db": max(self._total_db, float(self._lasting_db.max()))}
        return values

    def _lasting(self, step_s: float) -> Samples:
        """In each band, the largest rise that has shown for as long as it must."""
        wait_s, quick_s, _ = self._waits_s(step_s)
        lasted = (self._any.shown_s >= wait_s) | (self._confirmed.shown_s >= quick_s)
        return (lasted * _STEPS_DB).max(axis=0)

    def _waits_s(self, step_s: float) -> tuple[float, Samples, float]:
        """Unconfirmed, confirmed by size, and sudden. One window is never enough."""
        limits, raise_s, least_s = self.thresholds, self.config.alerts.raise_s, 1.5 * step_s
        wait_s = max(unconfirmed_wait_s(self.config), least_s)
        sudden_s = max(min(limits.sudden_s, 4 * raise_s), raise_s, least_s)
        return wait_s, np.clip(self._quick_s, least_s, wait_s), sudden_s

    @cached_property
    def _quick_s(self) -> Samples:
        halvings = (_STEPS_DB - self.thresholds.quick_db) / self.thresholds.halving_db
        return (self.config.alerts.raise_s * 0.5 ** np.minimum(halvings, 1)).astype(np.float32)
