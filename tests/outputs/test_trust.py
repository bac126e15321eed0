from types import SimpleNamespace

import pytest

from monitor.learning.evaluation import Evaluation, Verdicts
from monitor.outputs.reports.trust import measures, trust
from monitor.records import Prediction

RIGHT = [(label, "slow", label, 200) for label in ("healthy", "ball", "cage")]


def evaluated(rows, split="recording", *, familiar=True):
    """Each row is a true label, a condition, what the model said, and how often."""
    tests = [row[:3] for row in rows for _ in range(row[3])]
    truth, conditions, said = zip(*tests, strict=True)
    model = SimpleNamespace(kind="thermal", labels=sorted(set(truth)))
    verdicts = Verdicts(truth, [Prediction(it, 1, familiar, {}) for it in said])
    return Evaluation(split, 1, model, verdicts, conditions)


@pytest.mark.parametrize(
    ("evaluation", "level", "words"),
    [
        (evaluated(RIGHT), "good", "No class fails"),
        (evaluated([*RIGHT, ("ball", "fast", "cage", 2)]), "good", "No class fails"),
        (evaluated(RIGHT, "time"), "unsure", "from which it learned"),
        (evaluated(RIGHT, familiar=False), "unsure", "100% of the tested frames unfamiliar"),
        (evaluated([*RIGHT[1:], ("healthy", "", "healthy", 5)]), "unsure", "healthy (5)"),
        (evaluated(RIGHT[1:]), "bad", "No class is healthy"),
        (evaluated([*RIGHT, ("ball", "slow", "cage", 50)]), "bad", "the names that it gives"),
        (
            evaluated([*RIGHT, ("healthy", "fast", "ball", 10)]),
            "bad",
            "Do not trust this model healthy at fast: 10 of 10 taken for ball",
        ),
    ],
)
def test_the_verdict_says_why(evaluation, level, words):
    judged = trust(evaluation)
    assert judged.level == level
    assert words in " ".join([judged.verdict, *judged.reasons])
    assert judged.advice


def test_no_rate_comes_from_a_few_frames_or_without_a_healthy_class():
    few = {
        name: rest for name, *rest in measures(evaluated([*RIGHT[1:], ("healthy", "", "ball", 5)]))
    }
    assert few["False-alarm rate"] == ["too few", "5 of 5 healthy frames called a fault"]
    assert few["Missed-fault rate"][0] == "0.000"
    assert not [name for name, *_ in measures(evaluated(RIGHT[1:])) if "rate" in name]
