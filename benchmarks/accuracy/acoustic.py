"""The acoustic models beside their peers, on bearing-sound and bearing-vibration."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks import acoustic_peers as peers
from benchmarks.accuracy.left_out import OUTCOMES, left_out
from benchmarks.accuracy.table import table
from monitor.acoustic.augment import Augmenter, Copy
from monitor.acoustic.corpus import Corpus, gather
from monitor.acoustic.features import ALL_LAYERS, WIDTHS, measure
from monitor.acoustic.model import AcousticModel
from monitor.acoustic.training import fit, train
from monitor.acoustic.vote import LayeredVote
from monitor.acoustic.words import LAYERS, describe
from monitor.learning.dataset import load_examples
from monitor.learning.evaluation import Verdicts
from monitor.records import HEALTHY, Prediction, Window
from rigs import acoustic_trials as trials
from rigs.acoustic_trials import Trial

Said = Iterator[tuple[str, str, list[Prediction]]]
"""A method, a column, and the predictions for that column's tests."""

DEFAULT, PAPER = "**Default**", "Paper"
MFCC_HEADS = {"MFCC + SVM": peers.support_vectors, "MFCC + forest": peers.forest}
WORD_HEADS = {"KNN": peers.knn, "ELM": peers.elm, "SVM": peers.support_vectors}
ABLATIONS = {
    **{f"Without {name}": {"layers": set(ALL_LAYERS) - {name}} for name in WIDTHS},
    "Without the codebook layers": {"layers": tuple(WIDTHS)},
    "The codebook layers alone": {"layers": LAYERS},
    "Without moved copies": {"copies": (Copy.HISS, Copy.NOISY)},
    "Without any copies": {"copies": ()},
}


def tables(data: Path, seeds: Sequence[int]) -> Iterator[str]:
    sound = load_examples("acoustic", data / "bearing-sound")
    vibration = load_examples("acoustic", data / "bearing-vibration")
    noises = trials.interference(data)
    accuracy, ablation, trust, scarce = (defaultdict(list) for _ in range(4))
    for seed in seeds:
        by_time = trials.time_trial(sound, noises, seed)
        truth, said, alone = defaultdict(list), defaultdict(lambda: defaultdict(list)), {}
        for trial in (
            by_time,
            *trials.speed_trials(sound, trials.SOUND_SPEED),
            *trials.speed_trials(vibration, trials.VIBRATION_SPEED),
        ):
            default = gather(trial.known, "default", seed)
            paper = gather(trial.known, "paper", seed)
            models = {DEFAULT: fit(default), PAPER: fit(paper)}
            if trial is by_time:
                alone = {name: _familiar(model, noises) for name, model in models.items()}
            models["One-layer bag of words"] = fit(paper, layers=["sift"])
            for column, tests in trial.tests.items():
                truth[column] += [example.label for example in tests]
            for method, column, predictions in (
                *_models(models, trial),
                *_peers(default, paper, trial, seed),
                *_ablations(default, trial),
            ):
                said[method][column] += predictions

        for method, columns in said.items():
            results = [Verdicts(truth[column], columns[column]) for column in truth]
            row = [result.balanced_accuracy for result in results]
            (ablation if method in ABLATIONS else accuracy)[method].append(row)
            if method in alone:
                trust[f"{method}: familiar"].append(
                    [r.familiar_share for r in results] + [alone[method]]
                )
                trust[f"{method}: familiar and wrong"].append([_misleading(r) for r in results])
                trust[f"{method}: calibration error"].append(
                    [calibration_error(r) for r in results]
                )
        for name, row in _scarce(by_time, seed):
            scarce[name].append(row)

    yield table("Balanced accuracy", truth, accuracy)
    yield table("Trust", [*truth, "Interference alone"], trust)
    yield table("Ablation", truth, ablation)
    yield table("Default with little data", [*by_time.tests, "Last 30%: familiar"], scarce)
    unseen = left_out(train, sound, sound, seeds, "Sound: ")
    unseen |= left_out(train, vibration, vibration, seeds, "Vibration: ")
    yield table("Fault left out of training", OUTCOMES, unseen)


def calibration_error(verdicts: Verdicts) -> float:
    """The mean gap between confidence and accuracy, over ten even steps of confidence."""
    confidence = np.array([prediction.confidence for prediction in verdicts.predictions])
    right = np.array([prediction.label for prediction in verdicts.predictions]) == verdicts.truth
    steps = np.minimum(10 * confidence, 9).astype(int)
    return float(np.abs(np.bincount(steps, confidence - right)).sum() / len(right))


def _misleading(verdicts: Verdicts) -> float:
    pairs = zip(verdicts.truth, verdicts.predictions, strict=True)
    return float(np.mean([said.familiar and said.label != label for label, said in pairs]))


def _familiar(model: AcousticModel, windows: Sequence[Window]) -> float:
    return float(np.mean([said.familiar for said in model.predict_many(windows)]))


def _models(models: dict[str, AcousticModel], trial: Trial) -> Said:
    for name, model in models.items():
        for column, tests in trial.tests.items():
            yield name, column, model.predict_many([example.data for example in tests])


def _peers(default: Corpus, paper: Corpus, trial: Trial, seed: int) -> Said:
    """The augmented peers get as many copies of each window, and of each kind, as the default."""

    def run(name, classify, features) -> Said:
        for column, rows in features.items():
            labels = [paper.labels[index] for index in classify(rows)]
            yield name, column, [Prediction(label, 1, True, {}) for label in labels]

    def of_tests(extract):
        return {
            column: np.array([extract(example.data.samples) for example in tests])
            for column, tests in trial.tests.items()
        }

    words = of_tests(lambda it: paper.vocabulary.frequencies(describe([it], "paper"))[-1][0])
    for name, head in WORD_HEADS.items():
        yield from run(
            f"SIFT words + {name}", head(paper.frequencies[-1], paper.truth, seed), words
        )

    augmenter = Augmenter(np.random.default_rng(seed))
    plan = zip(default.parents, default.kinds, strict=True)
    known = np.array([peers.mfcc(augmenter.copy(trial.known[i].data.samples, k)) for i, k in plan])
    unseen, clean = of_tests(peers.mfcc), default.kinds == Copy.CLEAN
    for name, head in MFCC_HEADS.items():
        yield from run(name, head(known[clean], default.truth[clean], seed), unseen)
        yield from run(f"{name}, augmented", head(known, default.truth, seed), unseen)


def _ablations(corpus: Corpus, trial: Trial) -> Said:
    """The variants share a vocabulary and a codebook, so each test window is measured once."""
    models = {name: fit(corpus, **options) for name, options in ABLATIONS.items()}
    codebook = next(iter(models.values())).codebook
    for column, tests in trial.tests.items():
        windows = [example.data.samples for example in tests]
        words = corpus.vocabulary.frequencies(describe(windows, "default"))
        inputs = measure(windows), codebook.by_class(codebook.distances(words))
        for name, model in models.items():
            assert isinstance(model.rule, LayeredVote)
            yield name, column, model.rule.decide(*inputs, model.labels)


def _scarce(trial: Trial, seed: int) -> Iterator[tuple[str, list[float]]]:
    start = [example for example in trial.known if example.offset_s <= 1]
    healthy = [example for example in trial.known if example.label == HEALTHY]
    subsets = {
        "2 s of each recording": start,
        "2 s of each faulty one, 70% of the healthy": healthy
        + [example for example in start if example.label != HEALTHY],
        "70% of each, speeds not named": [replace(e, condition="") for e in trial.known],
    }
    for name, known in subsets.items():
        results = [
            Verdicts([example.label for example in trial.tests[column]], predictions)
            for _, column, predictions in _models({name: train(known, seed=seed)}, trial)
        ]
        yield name, [*(result.balanced_accuracy for result in results), results[0].familiar_share]
