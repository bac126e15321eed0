"""Linear discriminant analysis, with a covariance that is shrunk as far as the data requires."""

from collections.abc import Collection

import numpy as np

from monitor.acoustic.features import ALL_LAYERS
from monitor.acoustic.vote import Vote
from monitor.learning.covariance import scatter, shrunk
from monitor.learning.stages import Classes, Floats

_LEAST_SHRINKAGE = 0.15


def fit_vote(
    features: Floats, truth: Classes, weights: Floats, widths: list[int], layers: Collection[str]
) -> Vote:
    """Weigh the features of the chosen layers. The others get no weight."""
    chosen = np.repeat([layer in layers for layer in ALL_LAYERS], widths)
    sparseness = chosen.sum() / (chosen.sum() + len(truth))
    shrinkage = _LEAST_SHRINKAGE + (1 - _LEAST_SHRINKAGE) * sparseness
    means, covariance = scatter(features[:, chosen], truth, weights)
    centre = np.zeros(len(chosen), np.float32)
    centre[chosen] = means.mean(axis=0)
    offsets, slopes = np.zeros((2, len(means), len(chosen)), np.float32)
    offsets[:, chosen] = means - centre[chosen]
    slopes[:, chosen] = np.linalg.solve(shrunk(covariance, shrinkage), offsets[:, chosen].T).T
    starts = np.cumsum([0, *widths[:-1]])
    return Vote(centre, slopes, -np.add.reduceat(slopes * offsets, starts, axis=1) / 2, starts)
