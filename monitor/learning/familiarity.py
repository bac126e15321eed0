"""Whether an input resembles training: the whitened distance to its nearest reference."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from monitor.learning.covariance import shrunk
from monitor.learning.ips import usable_spread, within_class_covariance
from monitor.learning.stages import Classes, Floats


@dataclass(frozen=True, slots=True)
class Familiarity:
    """Distances count in units of the variation within a class."""

    centre: Floats
    whitening: Floats
    references: Floats
    squared_norms: Floats
    classes: Classes

    @classmethod
    def fit(
        cls, features: Floats, truth: Classes, *, shrinkage: float = 0.05, most: int = 2000
    ) -> Self:
        """Keep up to `most` references, shared equally among the classes."""
        members = [np.flatnonzero(truth == index) for index in np.unique(truth)]
        covariance = within_class_covariance(features, truth)
        unit = usable_spread(np.sqrt(covariance.diagonal()))
        correlation = shrunk(covariance / unit / unit[:, None], shrinkage, np.ones(len(unit)))
        variances, axes = np.linalg.eigh(correlation)
        whitening = axes / np.sqrt(variances) / unit[:, None]

        rng = np.random.default_rng(0)
        kept = np.concatenate([rng.permutation(rows)[: most // len(members)] for rows in members])
        centre = features.mean(axis=0)
        references = ((features[kept] - centre) @ whitening).astype(np.float32)
        return cls(centre, whitening, references, (references**2).sum(axis=1), truth[kept])

    def distance(self, features: Floats, among: int | None = None) -> float:
        """From one input to the nearest reference, or to the nearest `among` one class."""
        point = ((features - self.centre) @ self.whitening).astype(np.float32)
        ranks = self.squared_norms - 2 * (self.references @ point)
        if among is not None:
            ranks[self.classes != among] = np.inf
        return float(np.linalg.norm(self.references[ranks.argmin()] - point))

    def gap(self, one: int, other: int) -> float:
        """Between the nearest references of two classes."""
        first, second = self.classes == one, self.classes == other
        products = self.references[first] @ self.references[second].T
        squares = self.squared_norms[first, None] + self.squared_norms[second] - 2 * products
        return float(np.sqrt(max(squares.min(), 0)))
