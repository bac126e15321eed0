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

    def by_layer(self, rows: Floats) -> Floats:
        """What each layer adds to each calibrated score, by window, class and layer."""
        terms = self.weights * (rows - self.centre)[:, None]
        return (np.add.reduceat(terms, self.starts, axis=-1) + self.bias) / float(self.temperature)

    def scores(self, rows: Floats) -> Floats:
        """The score of each class (columns) for many windows, before calibration."""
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

    def decide(
        self, measures: Samples, distances: Samples, labels: Sequence[str]
    ) -> list[Prediction]:
        """The deciding layer is the one that did most to put the winner ahead of the second."""
        features = joined(measures, distances)
        votes = self.vote.by_layer(features)
        if quiet := self.quiet:
            near = [quiet.known.distance(timbre) <= quiet.reach for timbre in measures[:, TIMBRE]]
            votes[near] = quiet.vote.by_layer(features[near])
        scores = votes.sum(axis=-1, dtype=np.float64)
        rows, (second, best) = np.arange(len(scores)), scores.argsort()[:, -2:].T
        layers = (votes[rows, best] - votes[rows, second]).argmax(axis=1)
        familiar = self.fingerprints.accept(measures, best, np.array(labels)[best] == HEALTHY)
        columns = best.tolist(), softmax(scores, 1).tolist(), familiar.tolist(), layers.tolist()
        return [
            Prediction(
                labels[named],
                shares[named],
                accepted,
                dict(zip(labels, shares, strict=True)),
                ALL_LAYERS[layer],
            )
            for named, shares, accepted, layer in zip(*columns, strict=True)
        ]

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
