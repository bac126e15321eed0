"""What a user would build instead of the thermal model, and the paper's own comparisons."""

from collections.abc import Callable, Sequence

import numpy as np
from skimage.feature import graycomatrix, graycoprops
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from monitor.learning.bls import MAX_DEPTH, Design, fit_stack
from monitor.learning.splits import Split
from monitor.learning.stages import Classes, Floats
from monitor.thermal.preprocessing import Image

Classifier = Callable[[Floats], Classes]

_PROPERTIES = ("ASM", "contrast", "entropy", "mean", "variance", "correlation")


def skimage_texture(image: Image, levels: int) -> Floats:
    """The paper's 72 features, by scikit-image."""
    matrices = graycomatrix(image, [1, 2, 3], np.arange(4) * np.pi / 4, levels, normed=True)
    return np.concatenate([graycoprops(matrices, name).ravel() for name in _PROPERTIES])


def svm(features: Floats, truth: Classes) -> Pipeline:
    return make_pipeline(StandardScaler(), SVC(C=10)).fit(features, truth)


def knn(inputs: Floats, truth: Classes, folds: Sequence[Split], seed: int) -> Classifier:
    return KNeighborsClassifier(5).fit(inputs, truth).predict


def elm(inputs: Floats, truth: Classes, folds: Sequence[Split], seed: int) -> Classifier:
    """An extreme learning machine with as many nodes as the paper's first block."""
    rng = np.random.default_rng(seed)
    weights = rng.uniform(-1, 1, (inputs.shape[1], 45)) / np.abs(inputs).max()
    bias = rng.uniform(-1, 1, 45)
    output = np.linalg.lstsq(np.tanh(inputs @ weights + bias), np.eye(truth.max() + 1)[truth])[0]
    return lambda rows: (np.tanh(rows @ weights + bias) @ output).argmax(axis=1)


def plain_bls(inputs: Floats, truth: Classes, folds: Sequence[Split], seed: int) -> Classifier:
    stack = fit_stack(inputs, truth, Design(), 1, seed)
    return lambda rows: stack(rows).argmax(axis=1)


def searched_bls(inputs: Floats, truth: Classes, folds: Sequence[Split], seed: int) -> Classifier:
    stack = fit_stack(inputs, truth, Design(), grid_search(inputs, truth, folds, seed), seed)
    return lambda rows: stack(rows).argmax(axis=1)


def grid_search(inputs: Floats, truth: Classes, folds: Sequence[Split], seed: int) -> int:
    """The best depth, found by stacking afresh for each."""
    tested = np.concatenate([truth[fold.test] for fold in folds])
    accuracies = []
    for depth in range(1, MAX_DEPTH + 1):
        scores = [
            fit_stack(inputs[fold.train], truth[fold.train], Design(), depth, seed)(
                inputs[fold.test]
            )
            for fold in folds
        ]
        right = np.vstack(scores).argmax(axis=1) == tested
        accuracies.append(np.mean(np.bincount(tested, right) / np.bincount(tested)))
    return int(np.argmax(accuracies)) + 1
