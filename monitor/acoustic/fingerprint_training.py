"""Learning each class's fingerprints, and setting their limits on held-out sound."""

import warnings
from dataclasses import replace

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from monitor.acoustic.augment import Copy
from monitor.acoustic.corpus import Corpus, Indices, Rows
from monitor.acoustic.features import LINE_HEIGHTS, TIMBRE
from monitor.acoustic.fingerprints import Fingerprints
from monitor.learning.covariance import scatter, shrunk
from monitor.learning.stages import Floats, balancing_weights
from monitor.records import HEALTHY

_SHRINKAGE = 0.5
_WINDOWS_PER_MODE = 12
_MOST_MODES = 24
_UNLIKE_SHARE = 0.05
_CLEAN_MARGIN = 0.85
_NOISE_SHARE = 0.99
_LINE_SHARE = 0.98
_LINE_MARGIN = 0.6  # a natural logarithm of power, so 2.6 dB


def learn_fingerprints(corpus: Corpus, used: Rows) -> Fingerprints:
    """Moved copies take no part, since other echoes look just like another machine."""
    used = used & (corpus.kinds != Copy.MOVED)
    truth, timbres, modes = corpus.truth, corpus.measures[:, TIMBRE], _modes(corpus)
    fingerprints = _fit(corpus, modes, used)
    likeness = fingerprints.likeness(timbres, truth)
    for trained, tested in corpus.folds:
        # A mode that was held out whole is rightly unfamiliar, so it must not loosen the limit.
        met = tested & np.isin(modes, modes[trained])
        likeness[met] = _fit(corpus, modes, used & trained).likeness(timbres[met], truth[met])

    least = []
    for index in range(len(corpus.labels)):
        own = used & corpus.judged & (truth == index)
        noises = fingerprints.likeness(corpus.noise_timbres, index)
        least.append(_limit(likeness[own], corpus.kinds[own], noises))
    healthy = [row for row, example in enumerate(corpus.examples) if example.label == HEALTHY]
    heights = corpus.measures[healthy or slice(None), LINE_HEIGHTS]
    lines = np.quantile(heights, _LINE_SHARE, axis=0) + _LINE_MARGIN
    return replace(fingerprints, least_likeness=np.array(least), healthy_lines=lines)


def _limit(likeness: Floats, kinds: Indices, of_noises: Floats) -> float:
    """Admit most noisy copies but few noises alone, and clean windows before either."""
    clean, *noisy = (
        float(np.quantile(likeness[kinds == kind], _UNLIKE_SHARE)) for kind in np.unique(kinds)
    )
    alone = float(np.quantile(of_noises, _NOISE_SHARE))
    return min(_CLEAN_MARGIN * clean, max(alone, min(noisy, default=1)))


def _modes(corpus: Corpus) -> Indices:
    """Groups the rows of each entry by timbre, since one folder may hold many speeds and loads."""
    count = len(corpus.examples)
    modes = np.zeros(count, np.intp)
    for entry in range(len(corpus.entry_classes)):
        members = np.flatnonzero(corpus.entries[:count] == entry)
        recordings = len({corpus.examples[member].recording for member in members.tolist()})
        wanted = max(-(-len(members) // _WINDOWS_PER_MODE), recordings)
        size = max(1, min(wanted, _MOST_MODES, len(members) // 3))
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            clusters = KMeans(size, random_state=0).fit_predict(corpus.measures[members, TIMBRE])
        modes[members] = entry * _MOST_MODES + clusters
    return modes[corpus.parents]


def _fit(corpus: Corpus, modes: Indices, rows: Rows) -> Fingerprints:
    """The fingerprints of these rows, without limits."""
    present, groups = np.unique(modes[rows], return_inverse=True)
    weights = balancing_weights(len(Copy) * groups + corpus.kinds[rows])
    means, covariance = scatter(corpus.measures[rows, TIMBRE], groups, weights)
    covariance = shrunk(covariance, _SHRINKAGE)
    whitening = np.linalg.cholesky(np.linalg.inv(covariance)).astype(np.float32)
    background = corpus.noise_timbres.mean(axis=0)
    directions = (means - background) @ whitening
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    classes = corpus.entry_classes[present // _MOST_MODES]
    return Fingerprints(background, whitening, directions, classes, np.empty(0), np.empty(0))
