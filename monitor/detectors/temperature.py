"""The hot spot against its limits, and against the hottest that lasted while learning."""

import math
from dataclasses import dataclass

import numpy as np

from monitor.baselines.baseline import Marks
from monitor.config.assets import Asset, Thermal
from monitor.contract import Kind
from monitor.detectors.advice import CHECK_HEAT
from monitor.detectors.change import ANOMALY, Change
from monitor.detectors.contract import (
    CALM,
    Detector,
    Diagnosis,
    Limits,
    Measurement,
    Symptom,
    Values,
)
from monitor.detectors.measures import FrameMeasures


@dataclass(frozen=True, slots=True)
class TemperatureThresholds:
    calm_k: float = 3
    """A finding ends only this far under its limit, which is more than a camera's drift."""
    worse_k: float = 10
    """A further rise by this much is announced. It halves the life of grease, roughly."""
    confirming_share: float = 0.5
    """This share of `baseline_rise_k` confirms a rise in level."""
    cold_k: float = 2
    """A baseline that was no warmer than this over the room gets a note."""


class Temperature(Detector[FrameMeasures]):
    sensors = ("thermal",)
    causes = ("alarm_limit", "warning_limit", "heat")
    thresholds = TemperatureThresholds()

    @classmethod
    def measurements(cls, sensor: Kind) -> tuple[Measurement, ...]:
        hot_spot = "The temperature of the region's hot spot."
        return (
            ANOMALY,
            CALM,
            Measurement("hot_spot_c", hot_spot, "Hot spot", "°C", metric="hot_spot_celsius"),
            *(
                Measurement(
                    f"rise_over_{what}_k",
                    "The hot spot's rise over the reference region or the baseline.",
                    f"Over {what}",
                    "K",
                    metric="temperature_rise_celsius",
                    labels={"over": what},
                )
                for what in ("reference", "baseline")
            ),
        )

    @classmethod
    def limits(cls, config: Asset) -> Limits:
        it = config.thermal
        assert it
        return {
            "hot_spot_c": {2: it.warning_c, 4: it.alarm_c},
            "rise_over_reference_k": {2: it.warning_rise_k, 4: it.alarm_rise_k},
            "rise_over_baseline_k": {2: it.baseline_rise_k},
            "anomaly": {2: 1},
        }

    def measure(self, measures: FrameMeasures, conditions: Diagnosis) -> Values:
        if (found := measures.temperatures) is None:
            return {}
        values: Values = {"hot_spot_c": found.hot_spot_c}
        if self._table.reference_roi:
            values["rise_over_reference_k"] = found.hot_spot_c - found.room_c
        # A stop that only the sound reports must not hide heat. In a sure one, heat may soak out.
        if (conditions.running or not conditions.told) and self.baseline.ready:
            # Only more heat is a fault, and after a change of load a housing passes between modes.
            over_k = measures.rise_k - float(self.baseline.ceilings["rise_k"][0])
            values["rise_over_baseline_k"] = over_k
            values["anomaly"] = max(over_k, 0) / self._table.baseline_rise_k
            values["calm"] = values["anomaly"] < Change.thresholds.calm
        return values

    def judge(self, diagnosis: Diagnosis) -> list[Symptom]:
        if (hot_c := diagnosis.values.get("hot_spot_c")) is None:
            return []
        symptoms = [self._limit(diagnosis, level) for level in ("alarm", "warning")]
        if (over_k := diagnosis.values.get("rise_over_baseline_k")) is not None:
            text = f"the hot spot is at {hot_c:.0f} °C, {over_k:.0f} K above its baseline"
            anomaly, limits = diagnosis.values["anomaly"], self.thresholds
            confirms = "heat" if anomaly >= limits.confirming_share else None
            size, calm = over_k / limits.worse_k, diagnosis.values["calm"]
            symptoms.append(
                Symptom("heat", anomaly > 1, calm, detail=text, size=size, confirms=confirms)
            )
        return symptoms

    def marks(self, measures: FrameMeasures) -> Marks:
        return {"rise_k": np.array([measures.rise_k], np.float32)}

    def advice(self, cause: str, fault: str | None) -> str:
        return CHECK_HEAT

    def can_end(self, cause: str) -> bool:
        return self._radiometric if cause.endswith("_limit") else self.baseline.ready

    def notes(self) -> list[str]:
        if (
            self._radiometric
            and self.baseline.ceilings.get("rise_k", [math.inf])[0] < self.thresholds.cold_k
        ):
            return ["it was no warmer than the room: if the machine stood, reset the baseline"]
        return []

    @property
    def _table(self) -> Thermal:
        assert self.config.thermal
        return self.config.thermal

    @property
    def _radiometric(self) -> bool:
        return not self.baseline.signal.endswith("video")

    def _limit(self, diagnosis: Diagnosis, level: str) -> Symptom:
        limit_c, limit_k = (
            getattr(self._table, f"{level}_c"),
            getattr(self._table, f"{level}_rise_k"),
        )
        hot_c = diagnosis.values["hot_spot_c"]
        rise_k = diagnosis.values.get("rise_over_reference_k", -math.inf)
        excess_k = max(hot_c - limit_c, rise_k - limit_k)
        past = f"past the {level} limit of {limit_c:g} °C"
        if hot_c < limit_c:
            past = f"{rise_k:.0f} K above the reference and past the {level} limit of {limit_k:g} K"
        return Symptom(
            f"{level}_limit",
            excess_k >= 0,
            excess_k < -self.thresholds.calm_k,
            4 if level == "alarm" else 2,
            detail=f"the hot spot is at {hot_c:.0f} °C, {past}",
            wait_s=0 if level == "alarm" else None,
            size=excess_k / self.thresholds.worse_k,
        )
