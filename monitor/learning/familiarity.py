"""Whether an input resembles training: the whitened distance to its nearest reference."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from monitor.learning.ips import usable_spread
from monitor.learning.stages import Classes, Floats, balancing_weights


@dataclass(frozen=True, slots=True)
class Familiarity:
    """Distances count in units of the variation within a class."""

    centre: Floats
    whitening: Floats
    references: Floats
    squared_norms: Floats
    classes: Classes
    limit: float = 0.0

    @classmethod
    def fit(
        cls, features: Floats, truth: Classes, *, shrinkage: float = 0.05, most: int = 2000
    ) -> Self:
        """Keep up to `most` references, shared equally among the classes. Set the limit next."""
        members = [np.flatnonzero(truth == index) for index in np.unique(truth)]
        within = features.astype(np.float64)
        for rows in members:
            within[rows] -= within[rows].mean(axis=0)
        covariance = (within.T * balancing_weights(truth)) @ within / len(within)
        unit = usable_spread(np.sqrt(covariance.diagonal()))
        variances, axes = np.linalg.eigh(covariance / unit / unit[:, None])
        whitening = axes / np.sqrt((1 - shrinkage) * variances + shrinkage) / unit[:, None]

        rng = np.random.default_rng(0)
        kept = np.concatenate([rng.permutation(rows)[: most // len(members)] for rows in members])
        centre = features.mean(axis=0)
        references = ((features[kept] - centre) @ whitening).astype(np.float32)
        return cls(centre, whitening, references, (references**2).sum(axis=1), truth[kept])

    def limited(self, held_out: Floats, *, quantile: float = 0.95, margin: float = 1.5) -> Self:
        """With a limit that lies a margin beyond most of these held-out distances."""
        return replace(self, limit=margin * float(np.quantile(held_out, quantile)))

    def distance(self, features: Floats, among: int | None = None) -> float:
        """From one input to the nearest reference, or to the nearest `among` one class."""
        point = ((features - self.centre) @ self.whitening).astype(np.float32)
        ranks = self.squared_norms - 2 * (self.references @ point)
        if among is not None:
            ranks[self.classes != among] = np.inf
        return float(np.linalg.norm(self.references[ranks.argmin()] - point))

    def accepts(self, features: Floats, among: int | None = None) -> bool:
        return bool(self.distance(features, among) <= self.limit)
