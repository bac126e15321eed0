"""Linear discriminant analysis, with a covariance that is shrunk as far as the data requires."""

from collections.abc import Collection

import numpy as np

from monitor.acoustic.features import ALL_LAYERS, WIDTHS
from monitor.acoustic.vote import Vote
from monitor.learning.covariance import scatter, shrunk
from monitor.learning.stages import Classes, Floats

_LEAST_SHRINKAGE = 0.15
_CODEBOOK_WEIGHT = 0.2
"""The codebook's entries belong to the trained speeds, so a plain fit trusts it too far at others.

Within the training recordings, this is the largest weight that cost under 0.001 at a speed left
out. A weight of 0.35 cost 0.005, and the full weight 0.015.
"""


def fit_vote(
    features: Floats, truth: Classes, weights: Floats, widths: list[int], layers: Collection[str]
) -> Vote:
    """Weigh the features of the chosen layers. The others get no weight.

    The vote is a weighted mean of two discriminants: one with the codebook, and one without it.
    """
    chosen = np.repeat([layer in layers for layer in ALL_LAYERS], widths)
    sparseness = chosen.sum() / (chosen.sum() + np.count_nonzero(weights))
    shrinkage = _LEAST_SHRINKAGE + (1 - _LEAST_SHRINKAGE) * sparseness
    means, covariance = scatter(features, truth, weights)
    covariance = shrunk(covariance, shrinkage)
    centre = means.mean(axis=0)
    offsets, slopes = means - centre, np.zeros_like(means)
    added = chosen & np.repeat([layer in WIDTHS for layer in ALL_LAYERS], widths)
    for used, weight in (chosen, _CODEBOOK_WEIGHT), (added, 1 - _CODEBOOK_WEIGHT):
        part = covariance[np.ix_(used, used)]
        slopes[:, used] += weight * np.linalg.solve(part, offsets[:, used].T).T
    starts = np.cumsum([0, *widths[:-1]])
    return Vote(centre, slopes, -np.add.reduceat(slopes * offsets, starts, axis=1) / 2, starts)
