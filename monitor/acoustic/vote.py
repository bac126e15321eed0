"""The default decision rule: every layer votes, and the class with the most wins."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from monitor.acoustic.features import ALL_LAYERS, TIMBRE, joined
from monitor.acoustic.fingerprints import Fingerprints
from monitor.contract import Samples
from monitor.learning.calibration import softmax
from monitor.learning.familiarity import Familiarity
from monitor.learning.model import Arrays
from monitor.learning.stages import Classes, Floats, pack, unpack
from monitor.records import HEALTHY, Prediction


@dataclass(frozen=True, slots=True)
class Vote:
    """A linear discriminant, whose scores are sums over the layers."""

    centre: Floats
    weights: Floats
    """One row for each class."""
    bias: Floats
    """The same, with one column for each layer."""
    starts: Classes
    """Where each layer starts among the features."""
    temperature: float = 1.0

    def by_layer(self, features: Floats) -> Floats:
        """What each layer (columns) adds to the score of each class (rows)."""
        terms = self.weights * (features - self.centre)
        return np.add.reduceat(terms, self.starts, axis=1) + self.bias

    def scores(self, rows: Floats) -> Floats:
        """The score of each class (columns) for many windows."""
        return (rows - self.centre) @ self.weights.T + self.bias.sum(axis=1)


@dataclass(frozen=True, slots=True)
class QuietVote:
    """A vote learned without copies, for windows that sound just as in training.

    Learning to ignore noise also ignores a fault that is only a faint hiss, so a model with such
    classes carries this second vote.
    """

    vote: Vote
    known: Familiarity
    reach: float


@dataclass(frozen=True, slots=True)
class LayeredVote:
    """Names the class with the most votes."""

    vote: Vote
    fingerprints: Fingerprints
    quiet: QuietVote | None = None

    def decide(self, measures: Samples, distances: Samples, labels: Sequence[str]) -> Prediction:
        """The deciding layer is the one that did most to put the winner ahead of the second."""
        vote = self.vote
        if self.quiet and self.quiet.known.distance(measures[TIMBRE]) <= self.quiet.reach:
            vote = self.quiet.vote
        votes = vote.by_layer(joined(measures, distances))
        scores = votes.sum(axis=1, dtype=np.float64)
        second, best = scores.argsort()[-2:].tolist()
        layer = ALL_LAYERS[(votes[best] - votes[second]).argmax()]
        familiar = self.fingerprints.accept(measures, best, healthy=labels[best] == HEALTHY)
        shares = softmax(scores, vote.temperature).tolist()
        by_label = dict(zip(labels, shares, strict=True))
        return Prediction(labels[best], shares[best], familiar, by_label, layer)

    def export(self) -> Arrays:
        arrays = pack("vote", self.vote) | pack("fingerprints", self.fingerprints)
        if self.quiet:
            arrays |= pack("quiet.vote", self.quiet.vote) | pack("quiet.known", self.quiet.known)
            arrays["quiet.reach"] = np.array(self.quiet.reach)
        return arrays

    @classmethod
    def restore(cls, arrays: Arrays) -> Self:
        quiet = None
        if "quiet.reach" in arrays:
            known = unpack(Familiarity, "quiet.known", arrays)
            quiet = QuietVote(
                unpack(Vote, "quiet.vote", arrays), known, float(arrays["quiet.reach"])
            )
        return cls(
            unpack(Vote, "vote", arrays), unpack(Fingerprints, "fingerprints", arrays), quiet
        )
