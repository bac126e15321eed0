"""Envelope lines that have grown over the baseline."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from monitor.baselines.baseline import Marks
from monitor.baselines.lines import (
    CLEAR_DB,
    MARKS,
    BearingLines,
    HealthyLines,
    LineHeights,
    line_marks,
)
from monitor.contract import Kind
from monitor.detectors.advice import check_fault
from monitor.detectors.change import CALM_ANOMALY, is_calm
from monitor.detectors.contract import Detector, Diagnosis, Measurement, Symptom, Values
from monitor.detectors.measures import SoundMeasures
from monitor.learning.model import Arrays

_ALONE_DB = 12.0
"""A line that has grown this much counts even if the spectrum has not changed."""


class FaultLines(Detector[SoundMeasures]):
    sensors = ("acoustic",)
    causes = ("line",)
    arrays = ("speed_scale",)
    _found = LineHeights()
    _latest: SoundMeasures | None = None

    @classmethod
    def measurements(cls, sensor: Kind) -> tuple[Measurement, ...]:
        height = "How far a fault's envelope line stands above its floor."
        growth = "How far a fault's envelope line has grown over the baseline."
        return (
            Measurement("lines_db", height, metric="fault_line_db", per="fault"),
            Measurement("line_growth_db", growth, metric="fault_line_growth_db", per="fault"),
            Measurement("line_fault", "The fault whose line has grown.", in_payload=False),
        )

    def measure(self, measures: SoundMeasures, conditions: Diagnosis) -> Values:
        self._latest = measures
        if not conditions.running:
            return {}
        if measures.fresh:
            self._found = self._read(measures, conditions.at.time_s)
        found = self._found
        fault = found.suspect[0] if found.suspect and measures.distances else None
        if fault and min(measures.distances) < CALM_ANOMALY and found.growth_db[fault] < _ALONE_DB:
            fault = None
        return {
            "lines_db": found.heights_db,
            "line_growth_db": found.growth_db,
            "line_fault": fault,
        }

    def judge(self, diagnosis: Diagnosis) -> list[Symptom]:
        if diagnosis.values.get("anomaly") is None:
            return []
        if not (fault := diagnosis.values.get("line_fault")):
            # A spreading defect sinks its own line in the noise, so a missing line proves nothing.
            return [Symptom("line", False, is_calm(diagnosis))]
        growth_db = diagnosis.values["line_growth_db"][fault]
        text = f"the {fault.replace('_', ' ')} line has grown {growth_db:.0f} dB over the baseline"
        return [Symptom("line", True, False, fault, detail=text)]

    def marks(self, measures: SoundMeasures) -> Marks:
        return {"lines": line_marks(measures.envelope, measures.measured_hz)}

    def advice(self, cause: str, fault: str | None) -> str:
        return check_fault(fault or "")

    def notes(self) -> list[str]:
        latest, ceiling = self._latest, self.baseline.ceilings.get("lines")
        if ceiling is None or not (latest and latest.shaft_hz):
            return []
        healthy = self._lines.healthy_db(HealthyLines(ceiling, latest.measured_hz), latest.shaft_hz)
        return [
            f"the {fault.replace('_', ' ')} line already stood {height:.0f} dB above the floor"
            for fault, height in healthy.items()
            if height >= CLEAR_DB + 3
        ]

    def export(self) -> Arrays:
        return {"speed_scale": np.array(self.config.speed.scale if self.config.speed else 1.0)}

    def restore(self, arrays: Arrays) -> None:
        ceilings = self.baseline.ceilings
        if "lines" in ceilings and arrays != self.export():
            # Lines that were remembered against the speed as it read then are now misplaced.
            ceilings["lines"] = np.where(np.arange(MARKS) < MARKS // 2, ceilings["lines"], 0)

    @cached_property
    def _lines(self) -> BearingLines:
        return BearingLines(self.config.bearing)

    def _read(self, measures: SoundMeasures, time_s: float) -> LineHeights:
        if not measures.shaft_hz:
            return LineHeights()
        healthy = None
        if self.baseline.ready:
            healthy = HealthyLines(self.baseline.ceilings["lines"], measures.measured_hz)
        found = self._lines.read(measures.envelope, measures.shaft_hz, healthy)
        if found.suspect is None:
            return found
        fault, line = found.suspect
        scale_pa = measures.window.full_scale_pa
        shared = measures.room.hears(line, measures.envelope.power, scale_pa, time_s)
        # Compressors and fans next door beat as slowly as a cage, so that needs a witness.
        return (
            replace(found, suspect=None)
            if shared or (shared is None and fault == "cage")
            else found
        )
