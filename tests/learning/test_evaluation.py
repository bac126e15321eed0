from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score, confusion_matrix, recall_score

from monitor.learning.evaluation import Evaluation, Verdicts
from monitor.records import Prediction

LABELS = ["ball", "healthy", "outer_race"]


def summary(truth, said, labels=LABELS):
    model = SimpleNamespace(labels=labels, kind="thermal", preset="default")
    predictions = [Prediction(str(label), 0.5, True, {}) for label in said]
    verdicts = Verdicts(list(map(str, truth)), predictions)
    return Evaluation("time", 1, model, verdicts, [""] * len(truth)).summary()


def test_a_model_without_a_healthy_class_has_no_missed_fault_rate():
    faults = ["ball", "outer_race"]
    assert summary(faults, faults, faults)["missed_fault_rate"] is None


def test_measures_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    truth = rng.choice(LABELS, 200, p=[0.1, 0.7, 0.2])
    said = np.where(rng.random(200) < 0.6, truth, rng.choice(LABELS, 200))
    ours, recall = summary(truth, said), recall_score(truth, said, average=None)
    assert ours["balanced_accuracy"] == pytest.approx(balanced_accuracy_score(truth, said))
    assert list(ours["recall"].values()) == pytest.approx(recall)
    assert ours["confusion"] == confusion_matrix(truth, said).tolist()
    assert ours["false_alarm_rate"] == pytest.approx(1 - recall[1])
    assert ours["missed_fault_rate"] == pytest.approx(
        np.mean(said[truth != "healthy"] == "healthy")
    )


def test_an_untested_class_has_no_figure():
    ours = summary(["ball", "outer_race"], ["ball", "ball"])
    assert (ours["recall"]["healthy"], ours["false_alarm_rate"]) == (None, None)
