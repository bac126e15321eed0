"""Any difference between the sound and its baseline."""

import math

import numpy as np

from monitor.baselines.lines import CLEAR_DB
from monitor.contract import Kind
from monitor.detectors.contract import Detector, Diagnosis, Measurement, Symptom, Values
from monitor.detectors.measures import SoundMeasures
from monitor.dsp.bands import CENTRES_HZ

ANOMALY = Measurement(
    "anomaly",
    "The distance from the baseline, with the threshold at 1.",
    "Anomaly",
    "of its limit",
    digits=2,
    metric="anomaly_ratio",
)
CALM_ANOMALY = 0.85
"""Between this and 1, a diagnosis neither raises a finding nor helps to end one."""


def is_calm(diagnosis: Diagnosis) -> bool | None:
    """Whether it is like the baseline; None if there is none, or the neighbours hide it."""
    anomaly = diagnosis.values.get("anomaly")
    return None if anomaly is None or diagnosis.values.get("masked") else anomaly < CALM_ANOMALY


def difference(diagnosis: Diagnosis, detail: str) -> Symptom:
    anomaly = diagnosis.values["anomaly"]
    size = math.log2(max(anomaly, 0.1))
    return Symptom("baseline", anomaly > 1, is_calm(diagnosis), size=size, detail=detail)


class Change(Detector[SoundMeasures]):
    sensors = ("acoustic",)
    causes = ("baseline",)
    _most = ""

    @classmethod
    def measurements(cls, sensor: Kind) -> tuple[Measurement, ...]:
        masked = "The sound differs from its baseline, but the ambient microphone explains that."
        return ANOMALY, Measurement("masked", masked, in_payload=False)

    def measure(self, measures: SoundMeasures, conditions: Diagnosis) -> Values:
        if not (conditions.running and (modes := self.baseline.modes)):
            return {}
        distances, heard = measures.distances, min(measures.distances)
        rows = [measures.levels_db] * len(modes)
        if heard > 1 and self.config.ambient:
            where = measures.window.full_scale_pa, conditions.at.time_s
            rows = [measures.room.discount(measures.levels_db, m.centre, *where) for m in modes]
            distances = [float(mode.anomalies(row)) for mode, row in zip(modes, rows, strict=True)]
        anomaly = min(heard, *distances)
        nearest = distances.index(min(distances))
        change_db = rows[nearest] - modes[nearest].centre
        # Faults add sound, so the greatest rise says more than a slightly greater fall.
        band = int(np.maximum(change_db, -change_db / 2).argmax())
        self._most = f"most near {CENTRES_HZ[band]:.0f} Hz ({change_db[band]:+.0f} dB)"
        return {"anomaly": anomaly, "masked": heard > 1 >= anomaly}

    def judge(self, diagnosis: Diagnosis) -> list[Symptom]:
        if (anomaly := diagnosis.values.get("anomaly")) is None:
            return []
        text = f"the sound differs from its baseline by {anomaly:.1f} times the threshold"
        text += f", {self._most}"
        growths = diagnosis.values.get("line_growth_db", {})
        if not diagnosis.values.get("line_fault") and max(growths.values(), default=0) >= CLEAR_DB:
            fault = max(growths, key=growths.__getitem__)
            text += f", with a new beat near the {fault.replace('_', ' ')} line"
        return [difference(diagnosis, text)]
