"""The covariance within groups, and its shrinkage when examples are few.

scikit-learn's estimators take no weights and shrink towards one variance for all features, and the
daemon, which fits baselines, does not load that library.
"""

import numpy as np

from monitor.learning.stages import Classes, Floats

_ROWS_AT_ONCE = 1024
"""So that no copy of all the features is made."""


def scatter(features: Floats, groups: Classes, weights: Floats) -> tuple[Floats, Floats]:
    """The mean of each group that occurs, and the weighted covariance within groups."""
    present, groups = np.unique(groups, return_inverse=True)
    shares = (weights / weights.sum()).astype(features.dtype)
    members = (groups == np.arange(len(present))[:, None]) * shares
    means = members @ features / members.sum(axis=1, keepdims=True)
    covariance = np.zeros((features.shape[1],) * 2)
    for start in range(0, len(features), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        within = (features[rows] - means[groups[rows]]) * np.sqrt(shares[rows])[:, None]
        covariance += within.T @ within
    return means, covariance


def shrunk(covariance: Floats, shrinkage: float, variances: Floats | None = None) -> Floats:
    """Moved this share of the way to independent features, by default of their own variances."""
    target = covariance.diagonal() + 1e-6 if variances is None else variances
    return (1 - shrinkage) * covariance + shrinkage * np.diag(target)
