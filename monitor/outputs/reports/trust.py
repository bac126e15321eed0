"""Whether an evaluation gives reason to trust a model, in words."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from monitor.learning.evaluation import UNITS, Evaluation, figure
from monitor.records import HEALTHY

LEAST_SHARE = 0.9
"""Of each class that must be named rightly, also within each condition, and be familiar."""
LEAST_TESTS = 30
"""With fewer, even no error at all does not show LEAST_SHARE with 95% confidence."""
_LEAST_ERRORS = 3
"""One or two may be chance."""
_MOST_NAMED = 5


@dataclass(frozen=True, slots=True)
class Trust:
    level: Literal["bad", "unsure", "good"]
    verdict: str
    reasons: list[str]
    advice: list[str]


@dataclass(frozen=True, slots=True)
class Confusion:
    """The errors of one class within one condition."""

    label: str
    condition: str
    said: Counter[str]
    """How often each wrong label was given."""
    tested: int

    @property
    def share(self) -> float:
        return self.said.total() / self.tested

    @property
    def words(self) -> str:
        where = f" at {self.condition}" if self.condition else ""
        said = ", ".join(f"{label} ({count})" for label, count in self.said.most_common(3))
        return f"{self.label}{where}: {self.said.total()} of {self.tested} taken for {said}."

    @property
    def fails(self) -> bool:
        return self.said.total() >= _LEAST_ERRORS and 1 - self.share < LEAST_SHARE

    @property
    def misjudges_health(self) -> bool:
        """Whether it fails by false alarms or missed faults alone."""
        said = self.said if self.label == HEALTHY else Counter({HEALTHY: self.said[HEALTHY]})
        return Confusion(self.label, self.condition, said, self.tested).fails


def confusions(evaluation: Evaluation, *, by_condition: bool = True) -> list[Confusion]:
    """The worst first."""
    verdicts = evaluation.verdicts
    said: dict[tuple[str, str], Counter[str]] = {}
    for label, condition, prediction in zip(
        verdicts.truth, evaluation.conditions, verdicts.predictions, strict=True
    ):
        said.setdefault((label, condition * by_condition), Counter())[prediction.label] += 1
    found = [
        Confusion(label, condition, counts - Counter({label: counts[label]}), counts.total())
        for (label, condition), counts in said.items()
    ]
    return sorted((it for it in found if it.said), key=lambda it: -it.share)


def trust(evaluation: Evaluation) -> Trust:
    labels, verdicts = evaluation.model.labels, evaluation.verdicts
    unit, tested = UNITS[evaluation.model.kind], Counter(verdicts.truth)
    failing = [it for it in confusions(evaluation) if it.fails]
    whole = confusions(evaluation, by_condition=False)
    failing += [it for it in whole if it.fails and it.label not in {it.label for it in failing}]
    failing.sort(key=lambda it: not it.misjudges_health)
    few = [f"{label} ({tested[label]})" for label in labels if tested[label] < LEAST_TESTS]
    reasons, advice = [], []
    if nameless := HEALTHY not in labels:
        reasons.append("No class is healthy, so nothing shows that it tells damage from health.")
        advice.append("Add a folder named healthy. The daemon refuses a model without one.")
    if failing:
        reasons += [it.words for it in failing[:_MOST_NAMED]]
        reasons += [f"{len(more)} more fail likewise."] if (more := failing[_MOST_NAMED:]) else []
        advice.append(
            "Check the labels of the classes named above, and record more of them in those "
            "conditions. Merge faults that it cannot tell apart."
        )
    if strange := verdicts.familiar_share < LEAST_SHARE:
        reasons.append(
            f"It finds {1 - verdicts.familiar_share:.0%} of the tested {unit} unfamiliar, "
            "and the daemon would pass over those."
        )
        advice.append("Record every speed and load at which the machine runs.")
    if few:
        reasons.append(f"Under {LEAST_TESTS} {unit} were tested of: {', '.join(few)}.")
        advice.append("Record more of the classes with few tests.")
    if alike := evaluation.split == "time":
        reasons.append("It was tested only on the recordings from which it learned.")
        advice.append("Record on another day too, and evaluate with --split recording.")
    if nameless or any(it.misjudges_health for it in failing):
        return Trust("bad", "Do not trust this model", reasons, advice)
    if failing:
        return Trust("bad", "Do not trust the names that it gives to faults", reasons, advice)
    if strange:
        return Trust("unsure", "Right where it speaks, but often silent", reasons, advice)
    if few or alike:
        return Trust("unsure", "Not proven yet", reasons, advice)
    reason = f"No class fails in any condition, on {unit} of {evaluation.split}s that it never saw."
    return Trust("good", "Trust it on this machine", [reason], ["Train it on all the recordings."])


def measures(evaluation: Evaluation) -> Iterator[tuple[str, str, str]]:
    """The main ones for people: name, value and explanation. Too few tests give no rate."""
    verdicts, unit = evaluation.verdicts, UNITS[evaluation.model.kind]
    pairs = list(zip(verdicts.truth, (it.label for it in verdicts.predictions), strict=True))
    yield (
        "Balanced accuracy",
        figure(verdicts.balanced_accuracy),
        f"mean recall, {len(pairs)} {unit}",
    )
    for name, healthy, what in (
        (
            ("False-alarm rate", True, f"healthy {unit} called a fault"),
            ("Missed-fault rate", False, f"faulty {unit} called healthy"),
        )
        if HEALTHY in evaluation.model.labels
        else ()
    ):
        wrong = [
            (said == HEALTHY) != healthy for true, said in pairs if (true == HEALTHY) == healthy
        ]
        rate = figure(sum(wrong) / len(wrong)) if len(wrong) >= LEAST_TESTS else "too few"
        yield name, rate, f"{sum(wrong)} of {len(wrong)} {what}"
    yield "Familiar", figure(verdicts.familiar_share), f"{unit} that alarms would count"
    yield "Mean confidence", figure(verdicts.mean_confidence), "should be near the accuracy"
