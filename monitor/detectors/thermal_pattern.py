"""Any difference between the baseline and a picture without temperatures."""

import numpy as np

from monitor.baselines.baseline import Marks
from monitor.baselines.modes import anomalies
from monitor.contract import Kind
from monitor.detectors.advice import CHECK_HEAT
from monitor.detectors.change import ANOMALY, Change, change_stage
from monitor.detectors.contract import CALM, Detector, Diagnosis, Measurement, Symptom, Values
from monitor.detectors.measures import FrameMeasures

_SQUEEZED = 0.8
"""`peak` falls below this share of the learned one when something else sets the range."""
_RANGE = "something outside the region has taken over the picture's range; fix the camera's span"
_RAINBOW = "its baseline does not suit a rainbow palette; run `baseline reset`"


class ThermalPattern(Detector[FrameMeasures]):
    sensors = ("thermal",)
    causes = ("baseline",)

    @classmethod
    def measurements(cls, sensor: Kind) -> tuple[Measurement, ...]:
        return ANOMALY, CALM

    def measure(self, measures: FrameMeasures, conditions: Diagnosis) -> Values:
        if measures.temperatures or not (conditions.steady and self.baseline.ready):
            return {}
        usual_peak = self.baseline.ceilings.get("peak", [0])[0]
        squeezed = measures.peak < _SQUEEZED * usual_peak
        self.trouble = _RAINBOW if measures.unordered else _RANGE if squeezed else None
        self.blind = (
            f"The thermal camera judges poorly: {_RAINBOW}." if measures.unordered else None
        )
        if squeezed:
            return {}
        anomaly = float(anomalies(self.baseline.modes, measures.row))
        return {"anomaly": anomaly, "calm": anomaly < Change.thresholds.calm}

    def judge(self, diagnosis: Diagnosis) -> list[Symptom]:
        values = diagnosis.values
        if "hot_spot_c" in values or (anomaly := values.get("anomaly")) is None:
            return []
        text = f"the thermal picture differs from its baseline by {anomaly:.1f} times the threshold"
        stage = change_stage(self.config)
        return [Symptom("baseline", anomaly > 1, values["calm"], stage, detail=text, steady=True)]

    def marks(self, measures: FrameMeasures) -> Marks:
        return {} if measures.temperatures else {"peak": np.array([measures.peak], np.float32)}

    def advice(self, cause: str, fault: str | None) -> str:
        return f"{CHECK_HEAT} If only the camera has moved, run `baseline accept`."
