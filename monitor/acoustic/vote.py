"""The default decision rule: every layer votes, and two tests say whether to believe it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from monitor.acoustic.features import ALL_LAYERS, STRONGEST_LINES, TIMBRE, joined
from monitor.contract import Samples
from monitor.learning.calibration import softmax
from monitor.learning.stages import Classes, Floats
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
class Fingerprints:
    """The ways in which each class's timbre departs from that of sounds in general.

    Likeness is a cosine. Added noise mostly shortens that departure, while another source turns it.
    """

    background: Floats
    whitening: Floats
    directions: Floats
    """Unit rows, several for each class."""
    classes: Classes

    def likeness(self, timbres: Floats, classes: Classes | int) -> Floats:
        """Of one timbre or many, to the nearest fingerprint of the class given for each."""
        points = (timbres - self.background) @ self.whitening
        own = self.classes == np.asarray(classes)[..., None]
        nearest = np.where(own, points @ self.directions.T, -np.inf).max(axis=-1)
        return nearest / np.sqrt(np.square(points).sum(axis=-1) + 1e-12)


@dataclass(frozen=True, slots=True)
class Limits:
    """Where familiar ends."""

    likeness: Floats
    """The least for each class."""
    healthy_lines: Floats
    """The most in each band."""


def line_heights(measures: Floats) -> Floats:
    """How far each band's envelope lines stand out, for one window or many."""
    first, third = np.split(measures[..., STRONGEST_LINES], 2, axis=-1)
    return (first + third) / 2


@dataclass(frozen=True, slots=True)
class LayeredVote:
    """Names the class with the most votes."""

    vote: Vote
    fingerprints: Fingerprints
    limits: Limits

    def decide(self, measures: Samples, distances: Samples, labels: Sequence[str]) -> Prediction:
        """The deciding layer is the one that did most to put the winner ahead of the second."""
        votes = self.vote.by_layer(joined(measures, distances))
        scores = votes.sum(axis=1)
        second, best = scores.argsort()[-2:].tolist()
        layer = ALL_LAYERS[(votes[best] - votes[second]).argmax()]
        familiar = self.fingerprints.likeness(measures[TIMBRE], best) >= self.limits.likeness[best]
        if familiar and labels[best] == HEALTHY:
            # A fault that was never trained leaves the machine's timbre, and adds a beat to it.
            familiar = (line_heights(measures) <= self.limits.healthy_lines).all()
        shares = softmax(scores.astype(np.float64), self.vote.temperature).tolist()
        by_label = dict(zip(labels, shares, strict=True))
        return Prediction(labels[best], shares[best], bool(familiar), by_label, layer)
