"""What a user would build instead of the acoustic model, and the paper's own comparisons."""

from collections.abc import Callable, Sequence

import cv2
import librosa
import numpy as np
from scipy import stats
from skimage.filters import rank
from sklearn.cluster import KMeans
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier

from benchmarks.thermal_peers import svm
from monitor.acoustic.image import PAPER_THRESHOLD, SHAPE
from monitor.contract import Samples
from monitor.learning.stages import Classes, Floats
from monitor.records import RATE_HZ

Classifier = Callable[[Floats], Classes]


def mfcc(samples: Samples) -> Floats:
    """The mean and deviation of librosa's 20 coefficients."""
    coefficients = librosa.feature.mfcc(y=samples, sr=RATE_HZ, n_mfcc=20)
    return np.concatenate([coefficients.mean(axis=1), coefficients.std(axis=1)])


def support_vectors(features: Floats, truth: Classes, seed: int) -> Classifier:
    return svm(features, truth).predict


def forest(features: Floats, truth: Classes, seed: int) -> Classifier:
    return RandomForestClassifier(random_state=seed).fit(features, truth).predict


def knn(features: Floats, truth: Classes, seed: int) -> Classifier:
    return KNeighborsClassifier(5).fit(features, truth).predict


def elm(features: Floats, truth: Classes, seed: int) -> Classifier:
    """An extreme learning machine of 500 nodes, with a ridge."""
    rng = np.random.default_rng(seed)
    centre = features.mean(axis=0)
    spread = np.linalg.norm(features - centre, axis=1).mean()
    weights, bias = rng.normal(size=(len(centre), 500)) / spread, rng.uniform(-1, 1, 500)

    def nodes(rows: Floats) -> Floats:
        return np.tanh((rows - centre) @ weights + bias)

    hidden = nodes(features)
    targets = np.eye(truth.max() + 1)[truth]
    output = np.linalg.solve(hidden.T @ hidden + np.eye(500), hidden.T @ targets)
    return lambda rows: (nodes(rows) @ output).argmax(axis=1)


class LibraryWords:
    """The paper's three layers from stock parts. It stops at the words, without a search."""

    def __init__(self, windows: Sequence[Samples], size: int) -> None:
        self._fast = cv2.FastFeatureDetector.create(PAPER_THRESHOLD)
        self._sift = cv2.SIFT.create()
        descriptors = [self._describe(samples)[2] for samples in windows]
        self._kmeans = KMeans(size, random_state=0)
        self._kmeans.fit(np.vstack([rows for rows in descriptors if rows is not None]))

    def _describe(self, samples: Samples) -> tuple[Floats, Sequence[cv2.KeyPoint], Floats | None]:
        image = cv2.normalize(samples.reshape(SHAPE), None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
        points = self._fast.detect(image)
        for point in points:
            point.size, point.angle = 16 / 6, 0  # four cells of 1.5 sizes make 16 pixels
        return image, *self._sift.compute(image, points)

    def __call__(self, samples: Samples) -> tuple[Floats, ...]:
        image, points, descriptors = self._describe(samples)
        if descriptors is None:
            return ()
        columns, rows = cv2.KeyPoint.convert(points).astype(int).T
        squares = np.lib.stride_tricks.sliding_window_view(np.pad(image, 4, "reflect"), (9, 9))
        kurtosis = stats.kurtosis(squares[rows, columns].reshape(-1, 81).astype(float), axis=1)
        entropy = rank.entropy(image, np.ones((9, 9), bool))[rows, columns]
        words = np.bincount(self._kmeans.predict(descriptors))
        return np.histogram(kurtosis, 46)[0], np.histogram(entropy, 46)[0], words
