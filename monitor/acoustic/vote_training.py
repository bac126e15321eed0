"""Fitting the default decision rule, and calibrating it on held-out sound."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from monitor.acoustic.augment import Copy
from monitor.acoustic.corpus import Corpus, Rows
from monitor.acoustic.discriminant import fit_vote
from monitor.acoustic.features import TIMBRE, joined, layer_widths
from monitor.acoustic.fingerprint_training import learn_fingerprints
from monitor.acoustic.vote import LayeredVote, QuietVote, Vote
from monitor.learning.calibration import fit_temperature, held_out_score
from monitor.learning.familiarity import Familiarity
from monitor.learning.stages import Floats, balancing_weights

_SHARES = {Copy.CLEAN: 0.3, Copy.HISS: 0.5, Copy.NOISY: 1.0, Copy.MOVED: 1.5}
_QUIET_GAIN = 0.005
_QUIET_REFERENCES = 400
_QUIET_SHARE = 0.95
_QUIET_MARGIN = 1.2


def learn_vote(
    corpus: Corpus, layers: Collection[str], copies: Collection[Copy]
) -> tuple[LayeredVote, dict[str, Any] | None]:
    """The rule, and its score on held-out clean windows if every class was long enough for one."""
    clean = corpus.kinds == Copy.CLEAN
    used = clean | np.isin(corpus.kinds, list(copies))
    vote, scores = _calibrated_vote(corpus, layers, used)
    rule = LayeredVote(vote, learn_fingerprints(corpus, used))
    scored = clean & corpus.judged
    if not corpus.held[scored].all():
        return rule, None

    def score(scores: Floats) -> dict[str, Any]:
        return held_out_score(corpus.truth[scored], scores[scored].argmax(axis=1), corpus.labels)

    plain_vote, plain_scores = _calibrated_vote(corpus, layers, clean)
    quiet, distances = _quiet_vote(corpus, plain_vote)
    alone = score(scores)
    both = score(np.where(distances[:, None] <= quiet.reach, plain_scores, scores))
    if both["balanced_accuracy"] > alone["balanced_accuracy"] + _QUIET_GAIN:
        return replace(rule, quiet=quiet), both
    return rule, alone


def _calibrated_vote(corpus: Corpus, layers: Collection[str], used: Rows) -> tuple[Vote, Floats]:
    """A vote learned from the used rows, and each row's scores from the fold that held it out."""
    truth, kinds = corpus.truth, corpus.kinds
    shares = np.array([_SHARES[kind] for kind in Copy])

    def fit(rows: Rows) -> tuple[Vote, Floats]:
        codebook = corpus.codebook(rows)
        distances = codebook.by_class(codebook.distances(corpus.frequencies))
        features = joined(corpus.measures, distances)
        weights = rows * shares[kinds]
        weights[rows] *= balancing_weights(len(Copy) * truth[rows] + kinds[rows])
        widths = layer_widths(len(corpus.labels))
        vote = fit_vote(features, truth, weights, widths, layers)
        return vote, vote.scores(features)

    vote, scores = fit(used)
    for trained, tested in corpus.folds:
        scores[tested] = fit(used & trained)[1][tested]
    rows = used & corpus.judged
    temperature = fit_temperature(scores[rows], truth[rows], independent=len(corpus.examples))
    return replace(vote, temperature=temperature), scores


def _quiet_vote(corpus: Corpus, vote: Vote) -> tuple[QuietVote, Floats]:
    """The vote with its reach, and each held-out clean window's distance from the others."""
    truth, timbres, clean = corpus.truth, corpus.measures[:, TIMBRE], corpus.kinds == Copy.CLEAN

    def fit(rows: Rows) -> Familiarity:
        return Familiarity.fit(timbres[rows], truth[rows], shrinkage=0.7, most=_QUIET_REFERENCES)

    distances = np.full(len(truth), np.inf)
    for trained, tested in corpus.folds:
        known = fit(clean & trained)
        distances[clean & tested] = [known.distance(timbre) for timbre in timbres[clean & tested]]
    reach = _QUIET_MARGIN * np.quantile(distances[clean & corpus.held], _QUIET_SHARE)
    return QuietVote(vote, fit(clean), float(reach)), distances
