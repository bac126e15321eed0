"""The models on real frames. The first 70% of each class trains."""

import cv2
import numpy as np
import pytest

from monitor.contract import Frame
from monitor.learning.dataset import load_examples
from monitor.learning.evaluation import Verdicts, assess
from monitor.learning.splits import by_time
from monitor.thermal.training import train
from rigs.thermal_conditions import CONDITIONS, other_scenes


@pytest.fixture(scope="module")
def examples(data):
    return load_examples("thermal", data / "motor-thermal")


def test_paper_preset_reaches_its_floor(examples):
    evaluation = assess(examples, "time", lambda known: train(known, preset="paper"))
    assert evaluation.verdicts.balanced_accuracy >= 0.72


def test_default_preset_stands_the_field_and_knows_its_scene(examples, data):
    split = by_time(examples)
    model = train([examples[index] for index in split.train])
    frames = [examples[index].data for index in split.test]
    for name, change in CONDITIONS.items():
        predictions = [model.predict(f) for f in change(frames, np.random.default_rng(0))]
        verdicts = Verdicts([examples[index].label for index in split.test], predictions)
        assert verdicts.balanced_accuracy >= (0.99 if name == "Clean" else 0.98), name
        assert verdicts.familiar_share >= 0.95, name
        assert verdicts.mean_confidence == pytest.approx(verdicts.balanced_accuracy, abs=0.05)
    for frame in frames:
        grey = Frame(cv2.cvtColor(frame.pixels, cv2.COLOR_BGR2GRAY))
        assert model.predict(grey) == model.predict(frame)
    assert np.mean([model.predict(f).familiar for f in other_scenes(data, frames)]) <= 0.1


@pytest.mark.parametrize("fault", ["short_a_30", "short_abc_10"])
def test_an_unknown_fault_as_warm_as_healthy_does_not_pass_for_it(examples, fault):
    model = train([example for example in examples if example.label != fault])
    said = [model.predict(example.data) for example in examples if example.label == fault]
    assert np.mean([p.label == "healthy" and p.familiar for p in said]) < 0.05
