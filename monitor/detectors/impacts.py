"""Regular impacts, and the part that makes them. This needs no baseline."""

import json
import math
from collections import deque
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from monitor.baselines.baseline import Marks
from monitor.baselines.lines import NO_MARKS, line_marks, marked_at
from monitor.baselines.sound import SoundBaseline
from monitor.config.assets import Asset
from monitor.contract import Kind, Samples
from monitor.detectors.advice import check_fault
from monitor.detectors.contract import Detector, Diagnosis, Limits, Measurement, Symptom, Values
from monitor.detectors.fault_lines import ByFault, FaultLine, heights_and_growth_db, marked_lines
from monitor.detectors.impact_finder import (
    FEWEST_TURNS,
    FULL_TURNS,
    ImpactFinder,
    new_stretch,
)
from monitor.detectors.impact_words import describe
from monitor.detectors.listening import Listening
from monitor.detectors.measures import SoundMeasures
from monitor.detectors.persistence import unconfirmed_wait_s
from monitor.dsp.lines import ImpactThresholds, Knock
from monitor.dsp.modulation import TOP_HZ, Modulation, Stretch
from monitor.dsp.orders import parts_of
from monitor.dsp.patterns import Pattern
from monitor.learning.model import Arrays
from monitor.named import named_under, prefixed

_VERDICTS_PER_WAIT, _STARTS = 4, 31
_REST = 0.1
"""After a stretch with nothing suspect, this share of `raise_s` is left out, to save work."""
_STEADY_STRETCHES, _UNSTEADY_STRETCHES = 8, 30
"""A name must hold in all but one of the first number, or else show in about the second."""
_ACCEPTED_MARGIN = 2
"""A knock that was accepted counts again when it is this much deeper."""
_MOST_SPEED_CHANGE = 1.2
"""A stretch begins anew beyond this ratio, which is more than a sweep can be followed."""
_SAME_LEVEL_DB = 6


@dataclass(frozen=True, slots=True)
class _Verdict:
    modulation: Modulation
    found: Pattern | None
    shaft_hz: float | None
    """The measured speed."""


class Impacts(Detector[SoundMeasures]):
    sensors = ("acoustic",)
    causes = ("line", "knocking")
    """The first has a part's name."""
    thresholds = ImpactThresholds()
    arrays = ("names", "grown")
    baseline: SoundBaseline

    @classmethod
    def measurements(cls, sensor: Kind) -> tuple[Measurement, ...]:
        depth = "The depth of the strongest regular knocking, or 0. Damage begins at 0.6."
        height = "How far a fault's envelope line stands above its floor."
        growth = "How far a fault's envelope line has grown over the baseline."
        return (
            Measurement("impact_depth", depth, "Knocking", "", 2, metric="impact_depth_ratio"),
            Measurement("lines_db", height, metric="fault_line_db", per="fault"),
            Measurement("line_growth_db", growth, metric="fault_line_growth_db", per="fault"),
        )

    @classmethod
    def limits(cls, config: Asset) -> Limits:
        return {"impact_depth": {3: cls.thresholds.deep}}

    def reset(self) -> None:
        self._listening: Listening | None = None
        self._latest: _Verdict | None = None
        self._restored_depths = NO_MARKS
        self._damage_marks: Marks = {}
        self._named_dbfs = math.nan
        """The level of the latest stretch, if it had the lines of a race or a ball."""
        self._values: Values = {"lines_db": {}, "line_growth_db": {}}
        self._fresh_s = self._rested_s = 0.0
        # A source's channels start apart, so that their stretches do not all end at once.
        assert self.config.acoustic
        apart = (self.config.acoustic.channel - 1) % _STARTS / _STARTS
        self._rest_s = apart * _REST * self.config.alerts.raise_s
        self._room_heard = False
        self._names: deque[str | None] = deque(maxlen=_STEADY_STRETCHES)
        self._grown = self._names.copy()

    def measure(self, measures: SoundMeasures, conditions: Diagnosis) -> Values:
        self._fresh_s = 0.0
        if self._listening is None and self._rested_s + conditions.duration_s <= self._rest_s:
            self._rested_s += conditions.duration_s
            return self._values if conditions.running else {}
        now = self._listen(measures, conditions)
        due = now.stands_for_s >= self.config.alerts.raise_s / _VERDICTS_PER_WAIT
        if now.stretch.turns >= (FEWEST_TURNS if due else FULL_TURNS):
            found = self._conclude(now, measures)
            suspect = (found and found.damage) or self._grown[-1]
            stands_for_s = now.stands_for_s + (0 if suspect else self._rested_s)
            self._listening, self._fresh_s = None, stands_for_s * now.running
            self._rested_s, self._rest_s = 0.0, 0 if suspect else _REST * self.config.alerts.raise_s
        return self._values if conditions.running else {}

    def judge(self, diagnosis: Diagnosis) -> list[Symptom]:
        if not (self._names and diagnosis.running):
            return []
        found, values, step_s = self._latest and self._latest.found, diagnosis.values, self._fresh_s
        steady = len(self._grown) == _STEADY_STRETCHES and _holds(self._grown)
        confirms = "fault lines" if steady else None
        if not step_s:
            return [Symptom("line", False, None, step_s=0, confirms=confirms)]
        # Noise hides impacts, and so does a stop. Only a baseline can tell those from a cure.
        healthy = values.get("calm") if self.baseline.ready else False
        if not (found and (found.damage or steady)):
            return [Symptom(it, False, healthy, step_s=step_s) for it in self.causes]
        found = replace(found, damage=True)
        fault = found.fault if self._room_heard else found.own_fault
        wait_s = None if steady and fault else self._wait_s(fault)
        text = describe(found)
        if steady:
            growth_db = values["line_growth_db"][self._grown[-1]]
            text += f"; its line has grown {growth_db:.0f} dB over the baseline"
        symptom = partial(
            Symptom, healthy=False, position=found.position, detail=text, step_s=step_s
        )
        return [
            symptom("line", bool(fault), stage=3, fault=fault, wait_s=wait_s, confirms=confirms),
            symptom("knocking", not fault, wait_s=wait_s),
        ]

    def recognises(self, measures: SoundMeasures) -> bool:
        return abs(measures.window.level_dbfs - self._named_dbfs) < _SAME_LEVEL_DB

    def marks(self, measures: SoundMeasures) -> Marks:
        return {"depths": self._depths()}

    def accepted_marks(self) -> Marks:
        return self._damage_marks

    def ended(self, cause: str) -> None:
        self._damage_marks = {}

    def advice(self, cause: str, fault: str | None) -> str:
        if fault:
            return check_fault(fault)
        return (
            "Find what knocks, and check `rpm` and `bearing`. "
            "If the machine knocks by design, run `baseline accept`."
        )

    def export(self) -> Arrays:
        lists = {"names": self._names, "grown": self._grown}
        return {key: np.array([it or "" for it in names], str) for key, names in lists.items()}

    def export_unfinished(self) -> Arrays:
        latest = json.dumps([self._values, self._named_dbfs, self._rested_s, self._rest_s])
        return (
            {"latest": np.array(latest), "depths": self._depths()}
            | prefixed("damage", self._damage_marks)
            | prefixed("listening", self._listening.export() if self._listening else {})
        )

    def restore(self, arrays: Arrays) -> None:
        if "latest" in arrays:
            latest = json.loads(str(arrays["latest"]))
            self._values, self._named_dbfs, self._rested_s, self._rest_s = latest
            self._restored_depths = arrays["depths"]
            self._damage_marks = named_under("damage", arrays)
        if listening := named_under("listening", arrays):
            self._listening = Listening.restored(listening)
        self._names.extend(it or None for it in arrays["names"].tolist())
        self._grown.extend(it or None for it in arrays["grown"].tolist())

    def envelope(self, rpm: float | None) -> tuple[Samples, tuple[FaultLine, ...]]:
        """The envelope spectrum over its floor in steps of 1 Hz, and the parts' lines in it."""
        latest = self._latest
        heights_db = latest.modulation.outline_db if latest else np.zeros(TOP_HZ, np.float32)
        return heights_db, marked_lines(self._finder.parts, rpm, latest.found if latest else None)

    def _depths(self) -> Samples:
        if (it := self._latest) is None:
            return self._restored_depths
        return line_marks(it.modulation, np.sqrt(it.modulation.power[:-1]), it.shaft_hz)

    def _wait_s(self, fault: str | None) -> float | None:
        """A microphone in the air also hears neighbours, whose beat may stray onto a line."""
        assert self.config.acoustic
        if self._room_heard or self.config.acoustic.pickup == "contact":
            return None
        long_s = unconfirmed_wait_s(self.config)
        if fault is None:
            return long_s
        if _holds(self._names):
            return None
        return max(min(long_s, _UNSTEADY_STRETCHES * self._fresh_s), self.config.alerts.raise_s)

    @cached_property
    def _finder(self) -> ImpactFinder:
        return ImpactFinder(
            parts_of(self.config.bearing), self.config.other_orders, self.thresholds
        )

    def _listen(self, measures: SoundMeasures, conditions: Diagnosis) -> Listening:
        """A stretch holds one way of running. It goes on in a stop, which may be none."""
        assert self.config.acoustic
        now, rpm, measured = self._listening, self.config.rpm, measures.measured_rpm
        if measured:
            rpm = measured, measured
        elif conditions.running and conditions.rpm is None and self.config.nameplate_rpm:
            rpm = None  # a drive whose speed is lost may run at any
        if now and now.rpm and rpm and measured:
            now.rpm = min(now.rpm[0], rpm[0]), max(now.rpm[1], rpm[1])
            now = now if now.rpm[1] < _MOST_SPEED_CHANGE * now.rpm[0] else None
        if not now or (now.running, now.measured) != (conditions.running, bool(measured)):
            stretch = new_stretch(rpm, self._finder.parts)
            now = self._listening = Listening(stretch, rpm, bool(measured), conditions.running)
        now.stands_for_s += conditions.duration_s
        now.stretch.add(measures.window, measures.spectrum, self.config.acoustic.hop_s)
        if measures.room and measures.room.spectrum is not None:
            now.room = now.room or Stretch(now.stretch.shaft_hz)
            now.room.add(measures.window, measures.room.spectrum, self.config.acoustic.hop_s)
        return now

    def _conclude(self, now: Listening, measures: SoundMeasures) -> Pattern | None:
        modulation, accepted = now.stretch.modulation(), self.baseline.ceilings.get("accepted")
        shaft_hz = sum(now.rpm) / 120 if now.rpm and now.measured else None
        if accepted is not None:
            accepted = _ACCEPTED_MARGIN * marked_at(accepted, modulation.frequencies_hz, shaft_hz)
        found = self._finder.find(modulation, now.rpm, measured=now.measured, accepted=accepted)
        heights_db, growth_db = self._lines(modulation, now)
        likely = found.parts[0].fault if found and found.parts else ""
        # Healthy lines may be deeper at a speed that the baseline has not heard.
        learned = self.baseline.at_speed(measures.measured_rpm)
        grown = (
            learned and not learned.added and growth_db.get(likely, 0) >= self.thresholds.grown_db
        )
        self._room_heard = bool(now.room and measures.room)
        if found and (found.damage or grown) and now.room and measures.room:
            reach = measures.room.reach(measures.window.full_scale_pa)
            if reach * _beat(now.room.modulation(), found.knock) >= _beat(modulation, found.knock):
                found = None  # it is a neighbour's
        self._latest = _Verdict(modulation, found, shaft_hz)
        named = found and found.own_fault
        self._named_dbfs = measures.window.level_dbfs if named else math.nan
        if found and found.damage:
            self._damage_marks = {"accepted": line_marks(modulation, modulation.excess, shaft_hz)}
        self._names.append(found.fault if found else None)
        self._grown.append(likely if found and grown else None)
        depth = found.knock.depth if found else 0.0
        self._values = {"impact_depth": depth, "lines_db": heights_db, "line_growth_db": growth_db}
        return found

    def _lines(self, heard: Modulation, now: Listening) -> tuple[ByFault, ByFault]:
        if not (now.rpm and (now.measured or now.rpm[0] == now.rpm[1])):
            return {}, {}
        healthy = self.baseline.ceilings.get("depths") if self.baseline.ready else None
        shaft_hz = sum(now.rpm) / 120
        return heights_and_growth_db(heard, self._finder.parts, shaft_hz, healthy, now.measured)


def _holds(names: deque[str | None]) -> bool:
    return bool(names[-1]) and names.count(names[-1]) >= len(names) - (len(names) > 3)


def _beat(modulation: Modulation, knock: Knock) -> float:
    """The power that comes and goes with the knock."""
    low, high = modulation.bins(knock.rate_hz * np.array([0.99, 1.01]))
    depth = np.sqrt(modulation.power[knock.band, low : high + 1].max())
    return float(depth * modulation.band_powers[knock.band])
