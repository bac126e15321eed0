"""The covariance within groups, and its shrinkage when examples are few.

scikit-learn's estimators take no weights and shrink towards one variance for all features, and the
daemon, which fits baselines, does not load that library.
"""

import numpy as np

from monitor.learning.stages import Classes, Floats


def scatter(features: Floats, groups: Classes, weights: Floats) -> tuple[Floats, Floats]:
    """The mean of each group that occurs, and the weighted covariance within groups."""
    present, groups = np.unique(groups, return_inverse=True)
    shares = (weights / weights.sum()).astype(features.dtype)
    members = (groups == np.arange(len(present))[:, None]) * shares
    means = members @ features / members.sum(axis=1, keepdims=True)
    within = (features - means[groups]) * np.sqrt(shares)[:, None]
    return means, (within.T @ within).astype(np.float64)


def shrunk(covariance: Floats, shrinkage: float, variances: Floats | None = None) -> Floats:
    """Moved this share of the way to independent features, by default of their own variances."""
    target = covariance.diagonal() + 1e-6 if variances is None else variances
    return (1 - shrinkage) * covariance + shrinkage * np.diag(target)
