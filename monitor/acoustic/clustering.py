"""Learning the vocabulary: K-means, sized at the elbow of its squared error (formula 14)."""

import warnings
from collections.abc import Sequence

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from monitor.acoustic.words import Description, Vocabulary
from monitor.contract import Samples
from monitor.learning.model import Progress

SIZES = (8, 16, 32, 48, 64, 96, 128, 192, 256, 384)
_CURVE_SAMPLE = 3_000
_FINAL_SAMPLE = 20_000


def elbow(curve: Samples) -> int:
    """The size whose error lies farthest below the line between the curve's ends."""
    sizes, errors = curve.T
    chord = np.interp(sizes, sizes[[0, -1]], errors[[0, -1]])
    return int(sizes[np.argmax(chord - errors)])


def learn_vocabulary(
    descriptions: Sequence[Description], seed: int, progress: Progress
) -> Vocabulary:
    """Spread the scalar words over the training range, and cluster the SIFT descriptors."""
    kurtosis = np.concatenate([each.kurtosis for each in descriptions])
    entropy = np.concatenate([each.entropy for each in descriptions])
    sift = np.concatenate([each.sift for each in descriptions])
    sift = sift[np.random.default_rng(seed).permutation(len(sift))[:_FINAL_SAMPLE]]
    sizes = [size for size in SIZES if 4 * size <= len(sift)] or [1]
    errors = []
    for done, size in enumerate(sizes, 1):
        errors.append(_cluster(sift[:_CURVE_SAMPLE], size, seed).inertia_)
        progress("Choosing the vocabulary", done, len(sizes))
    curve = np.column_stack([sizes, errors]).astype(np.float32)
    spans = np.array([[values.min(), values.max()] for values in (kurtosis, entropy)], np.float32)
    return Vocabulary(spans, _cluster(sift, elbow(curve), seed).cluster_centers_, curve)


def _cluster(descriptors: Samples, size: int, seed: int) -> KMeans:
    with warnings.catch_warnings():
        # A pure tone has fewer distinct descriptors than words, and spare words do no harm.
        warnings.simplefilter("ignore", ConvergenceWarning)
        return KMeans(size, init="random", n_init=1, max_iter=20, random_state=seed).fit(
            descriptors
        )
