"""The thermal models beside their peers on motor-thermal: the first 70% of each class trains."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.metrics import balanced_accuracy_score

from benchmarks import thermal_peers as peers
from benchmarks.accuracy.left_out import OUTCOMES, left_out
from benchmarks.accuracy.table import Rows, table
from monitor.contract import Frame
from monitor.learning.bls import Design
from monitor.learning.dataset import load_examples
from monitor.learning.evaluation import Verdicts
from monitor.learning.ips import Projection
from monitor.learning.model import Example
from monitor.learning.splits import by_time, time_folds
from monitor.learning.stages import Floats
from monitor.records import HEALTHY
from monitor.thermal.glcm import texture
from monitor.thermal.model import ThermalModel
from monitor.thermal.preprocessing import segment, to_grey
from monitor.thermal.training import FOLDS, RECIPES, train
from rigs.thermal_conditions import CONDITIONS, other_scenes, overheated

Examples = Sequence[Example[Frame]]

DEFAULT, PAPER = RECIPES["default"], RECIPES["paper"]
PRESETS = {"**Default**": DEFAULT, "Paper": PAPER}
SELECTIONS = {
    "Paper, PCA alone": replace(PAPER, selection="pca"),
    "Paper, SVD alone": replace(PAPER, selection="svd"),
}
HEADS = {
    "IPS + KNN": peers.knn,
    "IPS + ELM": peers.elm,
    "IPS + plain BLS": peers.plain_bls,
    "IPS + grid-searched stacked BLS": peers.searched_bls,
}
ABLATIONS = {
    "Default": DEFAULT,
    "Without heat levels": replace(DEFAULT, parts=("pattern",)),
    "Without the body grid": replace(DEFAULT, parts=("levels",)),
    "Without disturbed copies": replace(DEFAULT, copies_per_class=0),
    "Without discriminant axes": replace(DEFAULT, discriminate=False),
    "With the paper's block size": replace(DEFAULT, design=Design()),
    "With the paper's GLCM features added": replace(DEFAULT, parts=(*DEFAULT.parts, "texture")),
}


def tables(data: Path, seeds: Sequence[int]) -> Iterator[str]:
    examples = load_examples("thermal", data / "motor-thermal")
    split = by_time(examples)
    known, unseen = [examples[i] for i in split.train], [examples[i] for i in split.test]
    truth = [example.label for example in unseen]
    strange = other_scenes(data, [example.data for example in known])
    labels = sorted(set(truth))
    sizes = {label: (4, 12)[number % 2] for number, label in enumerate(labels)} | {HEALTHY: 13}
    subsets = {
        "The first 10 frames of each class": _first(known, dict.fromkeys(labels, 10)),
        "Unequal: 4 or 12 frames of each fault, 13 healthy": _first(known, sizes),
    }

    accuracy: Rows = defaultdict(list)
    familiar: Rows = defaultdict(list)
    scarce: Rows = defaultdict(list)
    for seed in seeds:
        rng = np.random.default_rng(seed)
        tests = [change([e.data for e in unseen], rng) for change in CONDITIONS.values()]
        for name, recipe in (PRESETS | SELECTIONS).items():
            model = train(known, seed=seed, recipe=recipe)
            results = _verdicts(model, truth, tests)
            accuracy[name].append([result.balanced_accuracy for result in results])
            if name in PRESETS:
                elsewhere = float(np.mean([model.predict(frame).familiar for frame in strange]))
                familiar[name].append([*(r.familiar_share for r in results), elsewhere])
                familiar[f"{name}: mean confidence"].append([r.mean_confidence for r in results])
        for name, row in _peers(known, truth, tests, seed):
            accuracy[name].append(row)
        for name, subset in subsets.items():
            results = _verdicts(train(subset, seed=seed), truth, tests)
            least_familiar = min(result.familiar_share for result in results)
            scarce[name].append([*(r.balanced_accuracy for r in results), least_familiar])

    yield table("motor-thermal: balanced accuracy", CONDITIONS, accuracy)
    yield table("Familiar share", [*CONDITIONS, "Other scenes"], familiar)
    yield table("Default with little data", [*CONDITIONS, "Lowest familiar share"], scarce)
    columns = ["Clean", "Disturbed", "Familiar", "Healthy at 1.6 times the heat passes"]
    yield table("Ablation, on the training part alone", columns, _ablation(known, seeds))
    yield table("Fault left out of training", OUTCOMES, left_out(train, known, examples, seeds))


def _first(examples: Examples, sizes: Mapping[str, int]) -> Examples:
    classes = {label: [e for e in examples if e.label == label] for label in sizes}
    return [example for label, size in sizes.items() for example in classes[label][:size]]


def _verdicts(
    model: ThermalModel, truth: Sequence[str], tests: Sequence[Sequence[Frame]]
) -> list[Verdicts]:
    return [Verdicts(truth, [model.predict(frame) for frame in frames]) for frames in tests]


def _ablation(known: Examples, seeds: Sequence[int]) -> Rows:
    """Nearly every variant is perfect on the usual split, so this one trains on half as much."""
    split = by_time(known, 0.5)
    early, late = [known[i] for i in split.train], [known[i] for i in split.test]
    hot = [overheated(example.data, 1.6) for example in late if example.label == HEALTHY]
    rows: Rows = defaultdict(list)
    for seed in seeds:
        rng = np.random.default_rng(seed)
        tests = [change([e.data for e in late], rng) for change in CONDITIONS.values()]
        for name, recipe in ABLATIONS.items():
            model = train(early, seed=seed, recipe=recipe)
            clean, *disturbed = results = _verdicts(model, [e.label for e in late], tests)
            passed = [p.label == HEALTHY and p.familiar for p in map(model.predict, hot)]
            columns = (
                [clean.balanced_accuracy],
                [result.balanced_accuracy for result in disturbed],
                [result.familiar_share for result in results],
                passed,
            )
            rows[name].append([float(np.mean(column)) for column in columns])
    return rows


def _peers(
    known: Examples, truth: Sequence[str], tests: Sequence[Sequence[Frame]], seed: int
) -> Iterator[tuple[str, list[float]]]:
    labels, classes = np.unique([example.label for example in known], return_inverse=True)
    frame_sets = [[example.data for example in known], *tests]

    def scores(classify: peers.Classifier, sets: Iterable[Floats]) -> list[float]:
        return [balanced_accuracy_score(truth, labels[classify(rows)]) for rows in sets]

    greys = [[to_grey(frame.pixels) for frame in frames] for frames in frame_sets]
    binary = [np.array([texture(segment(grey)) for grey in each]) for each in greys]
    project = Projection.fit(binary[0])
    for name, head in HEADS.items():
        classify = head(project(binary[0]), classes, time_folds(known, FOLDS), seed)
        yield name, scores(classify, map(project, binary[1:]))
    deep = [np.array([peers.skimage_texture(grey, 256) for grey in each]) for each in greys]
    yield "scikit-image GLCM + SVM", scores(peers.svm(deep[0], classes).predict, deep[1:])
