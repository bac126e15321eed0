"""Any lasting difference between the sound and its baseline, whether or not it is like damage."""

import math
from dataclasses import dataclass

import numpy as np

from monitor.baselines.modes import Mode
from monitor.baselines.sound import SoundBaseline
from monitor.config.assets import Asset
from monitor.contract import Kind, Samples
from monitor.detectors.contract import Detector, Diagnosis, Limits, Measurement, Symptom, Values
from monitor.detectors.measures import SoundMeasures
from monitor.detectors.persistence import unconfirmed_wait_s
from monitor.dsp.bands import BANDS, CENTRES_HZ

ANOMALY = Measurement(
    "anomaly",
    "The distance from the baseline, with the threshold at 1.",
    "Anomaly",
    "of its limit",
    digits=2,
    metric="anomaly_ratio",
)
CHECK_CHANGE = (
    "Check the speed and load, and whether the sensor has moved. "
    "If all is well, run `baseline accept`."
)


@dataclass(frozen=True, slots=True)
class ChangeThresholds:
    calm: float = 0.85
    """Between this `anomaly` and 1, a diagnosis neither raises a finding nor helps to end one."""
    gain_db: float = 3
    """A change of the whole sound by this much is no change, since gain wanders by 2 dB."""


def change_stage(config: Asset) -> int:
    return 2 if config.alerts.on_change == "warning" else 1


class Change(Detector[SoundMeasures]):
    sensors = ("acoustic",)
    causes = ("baseline",)
    thresholds = ChangeThresholds()
    baseline: SoundBaseline

    @classmethod
    def measurements(cls, sensor: Kind) -> tuple[Measurement, ...]:
        return (ANOMALY,)

    @classmethod
    def limits(cls, config: Asset) -> Limits:
        return {"anomaly": {change_stage(config): 1}}

    def reset(self) -> None:
        self._modes: list[Mode] = []
        self._change_db, self._explained = np.zeros(BANDS, np.float32), False

    def measure(self, measures: SoundMeasures, conditions: Diagnosis) -> Values:
        if not (conditions.running and self.baseline.ready):
            return {}
        if self._modes is not self.baseline.modes:
            self._modes = self.baseline.modes
            self._centres = np.array([mode.centre for mode in self._modes])
            self._whiteners = np.array([mode.whitener for mode in self._modes])
            self._per_gain = self._whiteners.sum(axis=1)
            self._to_gain = self._per_gain / np.square(self._per_gain).sum(axis=1, keepdims=True)
        levels_db, rpm = measures.levels_db[:BANDS], measures.measured_rpm
        heard, self._change_db = self._nearest(levels_db)
        anomaly = heard
        if heard > 1 and (alone_db := measures.alone_db) is not None:
            # Each band moves towards a mode's centre, as far as the room's change can explain.
            bounds_db = np.sort([levels_db, alone_db[:BANDS]], axis=0)
            anomaly, self._change_db = self._nearest(np.clip(self._centres, *bounds_db))
        new_speed = rpm is not None and self.baseline.at_speed(rpm) is None
        self._explained = heard > 1 >= anomaly or new_speed
        return {"anomaly": min(heard, anomaly)}

    def judge(self, diagnosis: Diagnosis) -> list[Symptom]:
        if (anomaly := diagnosis.values.get("anomaly")) is None or self._explained:
            return []
        stage = change_stage(self.config)
        return [
            Symptom(
                "baseline",
                anomaly > 1,
                anomaly < self.thresholds.calm,
                stage,
                detail=self._describe(anomaly) if anomaly > 1 else "",
                wait_s=unconfirmed_wait_s(self.config) if stage == 1 else None,
                steady=True,
                size=math.log2(max(anomaly, 0.1)) if stage > 1 else None,
            )
        ]

    def advice(self, cause: str, fault: str | None) -> str:
        return CHECK_CHANGE

    def _describe(self, anomaly: float) -> str:
        # Faults add sound, so the greatest rise says more than a slightly greater fall.
        band = int(np.maximum(self._change_db, -self._change_db / 2).argmax())
        return (
            f"the sound differs from its baseline by {anomaly:.1f} times the threshold, "
            f"most near {CENTRES_HZ[band]:.0f} Hz ({self._change_db[band]:+.0f} dB)"
        )

    def _nearest(self, levels_db: Samples) -> tuple[float, Samples]:
        """The distance from the nearest mode at the best gain, and each band's change from it."""
        changes_db = levels_db - self._centres
        scores, most_db = (changes_db[:, None] @ self._whiteners)[:, 0], self.thresholds.gain_db
        gains_db = np.minimum(np.maximum(np.vecdot(scores, self._to_gain), -most_db), most_db)
        scores -= gains_db[:, None] * self._per_gain
        nearest = (squares := np.vecdot(scores, scores)).argmin()
        return math.sqrt(squares[nearest]), changes_db[nearest]
