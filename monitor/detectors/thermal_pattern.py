"""Any difference between the baseline and a picture without temperatures."""

from monitor.baselines.modes import anomalies
from monitor.contract import Kind
from monitor.detectors.advice import CHECK_HEAT
from monitor.detectors.change import ANOMALY, difference
from monitor.detectors.contract import Detector, Diagnosis, Measurement, Symptom, Values
from monitor.detectors.measures import FrameMeasures


class ThermalPattern(Detector[FrameMeasures]):
    sensors = ("thermal",)
    causes = ("baseline",)

    @classmethod
    def measurements(cls, sensor: Kind) -> tuple[Measurement, ...]:
        return (ANOMALY,)

    def measure(self, measures: FrameMeasures, conditions: Diagnosis) -> Values:
        if measures.temperatures or not (conditions.steady and self.baseline.ready):
            return {}
        return {"anomaly": float(anomalies(self.baseline.modes, measures.row))}

    def judge(self, diagnosis: Diagnosis) -> list[Symptom]:
        if "hot_spot_c" in diagnosis.values or "anomaly" not in diagnosis.values:
            return []
        times = f"{diagnosis.values['anomaly']:.1f} times the threshold"
        return [difference(diagnosis, f"the thermal picture differs from its baseline by {times}")]

    def advice(self, cause: str, fault: str | None) -> str:
        return CHECK_HEAT
