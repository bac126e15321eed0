"""Fitting the default decision rule, and setting its confidence and limits on held-out sound."""

import warnings
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from monitor.acoustic.augment import Copy
from monitor.acoustic.corpus import Corpus, Indices, Rows
from monitor.acoustic.features import ALL_LAYERS, TIMBRE, joined, layer_widths
from monitor.acoustic.vote import Fingerprints, LayeredVote, Limits, Vote, line_heights
from monitor.learning.calibration import fit_temperature, held_out_score
from monitor.learning.splits import time_folds
from monitor.learning.stages import Floats, balancing_weights
from monitor.records import HEALTHY

_FOLDS = 3
_WEIGHTS = {Copy.CLEAN: 0.3, Copy.HISS: 0.5, Copy.NOISY: 1.0, Copy.MOVED: 1.5}
_LEAST_SHRINKAGE = 0.15
_FINGERPRINT_SHRINKAGE = 0.5
_WINDOWS_PER_MODE = 12
_MOST_MODES = 24
_UNLIKE_SHARE = 0.05
_CLEAN_MARGIN = 0.85
_NOISE_SHARE = 0.99
_LINE_MARGIN = 0.6  # a natural logarithm of power, so 2.6 dB


def learn_vote(
    corpus: Corpus, layers: Collection[str], copies: Collection[Copy]
) -> tuple[LayeredVote, dict[str, Any] | None]:
    """The rule, and its score on held-out clean windows if every class was long enough for one."""
    truth, timbres = corpus.truth, corpus.measures[:, TIMBRE]
    used = np.isin(corpus.kinds, [Copy.CLEAN, *copies])
    modes = _modes(corpus)

    def fit(rows: Rows) -> tuple[Vote, Fingerprints, Floats, Floats]:
        codebook = corpus.codebook(rows)
        features = joined(
            corpus.measures, codebook.by_class(codebook.distances(corpus.frequencies))
        )
        weights = _weights(truth[rows], corpus.kinds[rows])
        widths = layer_widths(len(corpus.labels))
        vote = fit_vote(features[rows], truth[rows], weights, widths, layers)
        fingerprints = _fit_fingerprints(corpus, modes, rows & (corpus.kinds != Copy.MOVED))
        return vote, fingerprints, vote.scores(features), fingerprints.likeness(timbres, truth)

    vote, fingerprints, scores, likeness = fit(used)
    held = np.zeros(len(truth), bool)
    for fold in time_folds(corpus.examples, _FOLDS):
        tested = np.isin(corpus.parents, fold.test)
        trained = used & np.isin(corpus.parents, fold.train)
        *_, fold_scores, fold_likeness = fit(trained)
        # A mode that was held out whole is rightly unfamiliar, so it must not loosen the limit.
        met = tested & np.isin(modes, modes[trained])
        scores[tested], likeness[met] = fold_scores[tested], fold_likeness[met]
        held |= tested

    # A class too short to hold anything out is judged on what it trained on.
    judged = used & (held | ~np.isin(truth, truth[held]))
    temperature = fit_temperature(scores[judged], truth[judged], independent=len(corpus.examples))
    limits = _limits(corpus, fingerprints, likeness, judged)
    clean = judged & (corpus.kinds == Copy.CLEAN)
    score = held_out_score(truth[clean], scores[clean].argmax(axis=1), corpus.labels)
    rule = LayeredVote(replace(vote, temperature=temperature), fingerprints, limits)
    return rule, score if held[clean].all() else None


def fit_vote(
    features: Floats, truth: Indices, weights: Floats, widths: list[int], layers: Collection[str]
) -> Vote:
    """Linear discriminant analysis on the chosen layers. The others get no weight."""
    chosen = np.repeat([layer in layers for layer in ALL_LAYERS], widths)
    sparseness = chosen.sum() / (chosen.sum() + len(truth))
    shrinkage = _LEAST_SHRINKAGE + (1 - _LEAST_SHRINKAGE) * sparseness
    means, covariance = _scatter(features[:, chosen], truth, weights, shrinkage)
    centre = np.zeros(len(chosen), np.float32)
    centre[chosen] = means.mean(axis=0)
    offsets, slopes = np.zeros((2, len(means), len(chosen)), np.float32)
    offsets[:, chosen] = means - centre[chosen]
    slopes[:, chosen] = np.linalg.solve(covariance, offsets[:, chosen].T).T
    starts = np.cumsum([0, *widths[:-1]])
    return Vote(centre, slopes, -np.add.reduceat(slopes * offsets, starts, axis=1) / 2, starts)


def _weights(truth: Indices, kinds: Indices) -> Floats:
    """Every class weighs the same, and within it each kind of copy has a fixed share."""
    shares = np.array([_WEIGHTS[kind] for kind in Copy])
    return balancing_weights(len(Copy) * truth + kinds) * shares[kinds]


def _scatter(
    features: Floats, groups: Indices, weights: Floats, shrinkage: float
) -> tuple[Floats, Floats]:
    """Each group's mean, and the covariance within groups, shrunk towards its diagonal."""
    members = (groups == np.arange(groups.max() + 1)[:, None]) * weights.astype(np.float32)
    means = members @ features / members.sum(axis=1, keepdims=True)
    within = (features - means[groups]) * np.sqrt(weights / weights.sum(), dtype=np.float32)[
        :, None
    ]
    covariance = (within.T @ within).astype(np.float64)
    diagonal = np.diag(covariance.diagonal() + 1e-6)
    return means, (1 - shrinkage) * covariance + shrinkage * diagonal


def _modes(corpus: Corpus) -> Indices:
    """Groups the rows of each entry by timbre, since one folder may hold many speeds and loads."""
    count = len(corpus.examples)
    modes = np.zeros(count, np.intp)
    for entry in range(len(corpus.entry_classes)):
        members = np.flatnonzero(corpus.entries[:count] == entry)
        recordings = len({corpus.examples[member].recording for member in members})
        size = min(max(-(-len(members) // _WINDOWS_PER_MODE), recordings), _MOST_MODES)
        size = max(1, min(size, len(members) // 3))
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            clusters = KMeans(size, random_state=0).fit_predict(corpus.measures[members, TIMBRE])
        modes[members] = entry * _MOST_MODES + clusters
    return modes[corpus.parents]


def _fit_fingerprints(corpus: Corpus, modes: Indices, rows: Rows) -> Fingerprints:
    present, groups = np.unique(modes[rows], return_inverse=True)
    weights = balancing_weights(len(Copy) * groups + corpus.kinds[rows])
    timbres = corpus.measures[rows, TIMBRE]
    means, covariance = _scatter(timbres, groups, weights, _FINGERPRINT_SHRINKAGE)
    whitening = np.linalg.cholesky(np.linalg.inv(covariance)).astype(np.float32)
    background = corpus.noise_timbres.mean(axis=0)
    directions = (means - background) @ whitening
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    classes = corpus.entry_classes[present // _MOST_MODES]
    return Fingerprints(background, whitening, directions, classes)


def _limits(corpus: Corpus, fingerprints: Fingerprints, likeness: Floats, judged: Rows) -> Limits:
    """Admit most noisy copies but few noises alone, and clean windows before either."""
    lowest = []
    for index in range(len(corpus.labels)):
        own = judged & (corpus.truth == index)
        clean, *noisy = (
            np.quantile(likeness[rows], _UNLIKE_SHARE)
            for kind in (Copy.CLEAN, Copy.HISS, Copy.NOISY)
            if (rows := own & (corpus.kinds == kind)).any()
        )
        alone = np.quantile(fingerprints.likeness(corpus.noise_timbres, index), _NOISE_SHARE)
        lowest.append(min(_CLEAN_MARGIN * clean, max(alone, min(noisy, default=1))))
    healthy = [row for row, example in enumerate(corpus.examples) if example.label == HEALTHY]
    heights = line_heights(corpus.measures[healthy or slice(None)])
    return Limits(np.array(lowest), np.quantile(heights, 0.98, axis=0) + _LINE_MARGIN)
