"""Measuring a way of training on examples that it never saw."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from typing import Any, Literal

from monitor.contract import Kind
from monitor.errors import InputError
from monitor.learning import splits
from monitor.learning.model import Example, Model, Progress
from monitor.records import HEALTHY, Prediction

SplitName = Literal["time", "recording", "condition"]
Trainer = Callable[[Sequence[Example[Any]]], Model[Any]]

UNITS: dict[Kind, str] = {"acoustic": "windows", "thermal": "frames"}
_AT_ONCE: dict[Kind, int] = {"acoustic": 16, "thermal": 1}
"""Frames may be large, and gain nothing from being taken together."""

MEANING: dict[SplitName, str] = {
    "time": (
        "The first 70% of each recording trains and the rest tests. This shows that the classes "
        "differ within these recordings. It cannot show that the fault is what differs, and not "
        "the day, the mounting or the bearing, so take it as an upper bound."
    ),
    "recording": (
        "Whole recordings are held out in turn. This shows whether the model carries over to "
        "another recording. It cannot show that it carries over to another day, speed or "
        "bearing, unless the recordings differ in those."
    ),
    "condition": (
        "Each condition is held out in turn. This shows whether the model carries over to a speed "
        "or load that it never met. It cannot show that it carries over to another bearing or "
        "machine."
    ),
}


@dataclass(frozen=True, slots=True)
class Verdicts:
    """Predictions beside the true labels. A share of nothing is None."""

    truth: Sequence[str]
    predictions: Sequence[Prediction]

    def share(
        self, among: Callable[[str], bool], measure: Callable[[Prediction], float]
    ) -> float | None:
        """The mean of a measure over the examples with certain true labels."""
        pairs = zip(self.truth, self.predictions, strict=True)
        values = [measure(prediction) for label, prediction in pairs if among(label)]
        return sum(values) / len(values) if values else None

    def recall(self, label: str) -> float | None:
        return self.share(label.__eq__, lambda prediction: prediction.label == label)

    def confusion(self, labels: Sequence[str]) -> list[list[int]]:
        """A row for each true label, and a column for each predicted one."""
        counts = Counter(zip(self.truth, (p.label for p in self.predictions), strict=True))
        return [[counts[true, predicted] for predicted in labels] for true in labels]

    @property
    def balanced_accuracy(self) -> float:
        labels = sorted(set(self.truth))
        return sum(self.recall(label) or 0 for label in labels) / len(labels)

    @property
    def familiar_share(self) -> float:
        return sum(prediction.familiar for prediction in self.predictions) / len(self.predictions)

    @property
    def mean_confidence(self) -> float:
        return sum(prediction.confidence for prediction in self.predictions) / len(self.predictions)


@dataclass(frozen=True, slots=True)
class Evaluation:
    split: SplitName
    folds: int
    model: Model[Any]
    """The last fold's, as a sample."""
    verdicts: Verdicts
    conditions: Sequence[str]
    """Of each tested example."""

    def summary(self) -> dict[str, Any]:
        """Every measure as a JSON value."""
        verdicts, labels = self.verdicts, self.model.labels
        missed = verdicts.share(HEALTHY.__ne__, lambda p: p.label == HEALTHY)
        return {
            "kind": self.model.kind,
            "preset": self.model.preset,
            "split": self.split,
            "folds": self.folds,
            "count": len(verdicts.truth),
            "balanced_accuracy": verdicts.balanced_accuracy,
            "false_alarm_rate": verdicts.share(HEALTHY.__eq__, lambda p: p.label != HEALTHY),
            "missed_fault_rate": missed if HEALTHY in labels else None,
            "familiar_share": verdicts.familiar_share,
            "mean_confidence": verdicts.mean_confidence,
            "labels": list(labels),
            "recall": {label: verdicts.recall(label) for label in labels},
            "confusion": verdicts.confusion(labels),
            "meaning": MEANING[self.split],
        }


def figure(share: float | None) -> str:
    return "untested" if share is None else f"{share:.3f}"


def assess(
    examples: Sequence[Example[Any]],
    split: SplitName,
    fit: Trainer,
    progress: Progress | None = None,
) -> Evaluation:
    """Train afresh for each fold. Copies are made inside `fit`, so none reaches a test part."""
    if split == "time":
        folds = [splits.by_time(examples)]
        if not folds[0].test:
            raise InputError("The recordings are too short to split. Record a few seconds of each.")
    else:
        folds = (splits.by_recording if split == "recording" else splits.by_condition)(examples)
    total = sum(len(fold.test) for fold in folds)
    truth, conditions, predictions = [], [], []
    for fold in folds:
        model = fit([examples[index] for index in fold.train])
        tests = [examples[index] for index in fold.test]
        truth += [example.label for example in tests]
        conditions += [example.condition for example in tests]
        for file, group in groupby(tests, attrgetter("file")):
            for _, prediction in predict_from(file, model, (example.data for example in group)):
                predictions.append(prediction)
                if progress:
                    progress("Testing", len(predictions), total)
    return Evaluation(split, len(folds), model, Verdicts(truth, predictions), conditions)


def predict_from(
    file: object, model: Model[Any], inputs: Iterable[Any]
) -> Iterator[tuple[Any, Prediction]]:
    """Each input with its prediction, up to the first that cannot be read or does not suit."""
    for batch in _batches(inputs, _AT_ONCE[model.kind]):
        for _, group in groupby(batch, model.mismatch):
            alike = list(group)
            try:
                yield from zip(alike, model.predict_many(alike), strict=True)
            except InputError as error:
                raise InputError(f"{file}: {error}") from None


def _batches(inputs: Iterable[Any], size: int) -> Iterator[list[Any]]:
    batch = []
    try:
        for data in inputs:
            batch.append(data)
            if len(batch) == size:
                yield batch
                batch = []
    except InputError:
        yield batch  # what came before the damage still counts
        raise
    yield batch
