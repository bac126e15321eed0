"""A trained model's verdict: the three-layer codebook for sound, SSDStacked-BLS for heat."""

from dataclasses import dataclass, replace

import numpy as np

from monitor.contract import Kind
from monitor.detectors.advice import check_fault
from monitor.detectors.contract import Detector, Diagnosis, Measurement, Symptom, Values
from monitor.detectors.measures import FrameMeasures, SoundMeasures
from monitor.detectors.persistence import Spell, unconfirmed_wait_s
from monitor.learning.model import Arrays, predict_first
from monitor.records import HEALTHY, Prediction
from monitor.thermal.preprocessing import crop

_UNFAMILIAR = (
    "the model finds nearly everything unfamiliar; train it on this machine as it runs now"
)
_BLIND = (
    "It is watched without its model, since {}. Until it is replaced or removed, "
    "only `baseline reset` is sure to end a finding that it raised."
)
_Measures = SoundMeasures | FrameMeasures


@dataclass(frozen=True, slots=True)
class ClassifierThresholds:
    doubtful: float = 0.25
    """A fault that leaves `healthy` this likely must show most of the time, not only a quarter."""


class Classifier(Detector[_Measures]):
    sensors = ("acoustic", "thermal")
    causes = ("model", "undecided")
    """`undecided` is a model that finds a fault, but keeps renaming it."""
    thresholds = ClassifierThresholds()
    arrays = ("lost", "lost_long")

    @classmethod
    def measurements(cls, sensor: Kind) -> tuple[Measurement, ...]:
        familiar = "1 when the input resembles the model's training data."
        layer = Measurement("layer", "The stage of the model that decided.")
        return (
            Measurement("verdict", "The label in words.", "Model", in_payload=False),
            Measurement("label", "The model's best class, however poor."),
            Measurement("confidence", "From 0 to 1."),
            Measurement("familiar", familiar, metric="familiar"),
            Measurement(
                "probabilities",
                "The model's confidence in each class.",
                metric="class_probability_ratio",
                per="label",
                in_payload=False,
            ),
            *([layer] if sensor == "acoustic" else []),
        )

    def reset(self) -> None:
        self._latest: tuple[_Measures, Prediction | None] | None = None
        self._lost, self._stray = Spell(self.config.alerts.raise_s), False
        self._lost_long = Spell(unconfirmed_wait_s(self.config))

    def recognises(self, measures: _Measures) -> bool:
        return bool((said := self._predict(measures)) and said.familiar)

    def measure(self, measures: _Measures, conditions: Diagnosis) -> Values:
        if not (conditions.steady and (said := self._predict(measures))):
            return {}
        self._stray = self._lost.holds
        if self._lost.add(not said.familiar, conditions.duration_s):
            self.trouble = _UNFAMILIAR
        # A noisy shift also loses a model, which is no news unless its finding is stuck by that.
        lasts = self._lost_long.add(not said.familiar, conditions.duration_s)
        if self.trouble and (lasts or not conditions.may_learn):
            self.blind = _BLIND.format(_UNFAMILIAR)
        name = said.label.replace("_", " ")
        return {
            "verdict": f"{name} ({said.confidence:.0%}{'' if said.familiar else ', unfamiliar'})",
            "label": said.label,
            "confidence": said.confidence,
            "familiar": said.familiar,
            "probabilities": said.probabilities,
            "layer": said.layer,
        }

    def judge(self, diagnosis: Diagnosis) -> list[Symptom]:
        values, calm = diagnosis.values, diagnosis.values.get("calm")
        if "label" not in values:
            # Without a usable model, the baseline speaks for the findings that a model left behind.
            return [] if calm is None else [Symptom(cause, False, calm) for cause in self.causes]
        # The few windows that a lost model does accept would add up to a finding in time.
        if self._stray or not values["familiar"]:
            return []
        if values.get("masked"):
            return [Symptom(cause, False, None) for cause in self.causes]
        # Loudness is the only measure of growth when a fault came before any baseline.
        unlearned = "level_dbfs" in values and not self.baseline.ready
        size = values["level_dbfs"] / 10 if unlearned else None
        if (label := values["label"]) == HEALTHY:
            healthy = calm is not False
            return [
                Symptom("model", False, healthy, size=size),
                Symptom("undecided", False, healthy),
            ]
        words = label.replace("_", " ")
        matches = f"the {'sound' if diagnosis.sensor == 'acoustic' else 'thermal picture'} matches"
        named = f"{matches} the fault {words} (confidence {values['confidence']:.0%})"
        undecided = f"{matches} a fault, but the model cannot tell which"
        # Under loud hiss, a healthy bearing's windows fall on either side by a narrow margin.
        steady = values["probabilities"].get(HEALTHY, 0) >= self.thresholds.doubtful
        return [
            Symptom("model", True, False, 3, label, detail=named, steady=steady, size=size),
            Symptom("undecided", True, False, detail=undecided, steady=steady),
        ]

    def advice(self, cause: str, fault: str | None) -> str:
        if fault:
            return check_fault(fault)
        return "Inspect the bearing. The fault may be of a kind that the model never saw."

    def can_end(self, cause: str) -> bool:
        return not self._lost.holds and (
            self.baseline.ready or bool(self.model and not self.trouble)
        )

    def export(self) -> Arrays:
        spells = (np.array(it.export()) for it in (self._lost, self._lost_long))
        return dict(zip(self.arrays, spells, strict=True)) if self._lost.share else {}

    def restore(self, arrays: Arrays) -> None:
        self._lost.restore(arrays["lost"])
        self._lost_long.restore(arrays["lost_long"])

    def _predict(self, measures: _Measures) -> Prediction | None:
        if self.model is None:
            return None
        if self._latest is None or self._latest[0] is not measures:
            if isinstance(measures, SoundMeasures):
                said = measures.prediction or predict_first(self.model, [measures.window])
            else:
                frame, roi = measures.frame, getattr(self.config.thermal, "roi", None)
                said = predict_first(
                    self.model, [frame, replace(frame, pixels=crop(frame.pixels, roi))]
                )
            self.trouble = said if isinstance(said, str) else None
            self.blind = self.trouble and _BLIND.format(self.trouble.rstrip("."))
            self._latest = measures, None if isinstance(said, str) else said
        return self._latest[1]
