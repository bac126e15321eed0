"""IPS feature selection: the leading components of PCA and of SVD, side by side."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from monitor.learning.covariance import scatter
from monitor.learning.stages import Classes, Floats, balancing_weights

Selection = Literal["ips", "pca", "svd"]


@dataclass(frozen=True, slots=True)
class Projection:
    """Scaling and projection, folded into one affine map."""

    matrix: Floats
    offset: Floats

    @classmethod
    def fit(cls, features: Floats, selection: Selection = "ips", *, keep: float = 0.999) -> Self:
        """PCA works on z-scores, so it is centred. SVD works on min-max scaled features."""
        scalings = []
        if selection != "svd":
            scalings.append((features.mean(axis=0), features.std(axis=0)))
        if selection != "pca":
            scalings.append((features.min(axis=0), np.ptp(features, axis=0)))
        matrices, offsets = [], []
        for origin, spread in scalings:
            unit = usable_spread(spread)
            matrix = leading_axes((features - origin) / unit, keep) / unit[:, None]
            matrices.append(matrix)
            offsets.append(-origin @ matrix)
        return cls(np.hstack(matrices), np.concatenate(offsets))

    def __call__(self, features: Floats) -> Floats:
        return features @ self.matrix + self.offset

    def discriminating(self, features: Floats, truth: Classes, *, fewest: int = 8) -> Self:
        """Go on to the axes along which the classes differ most, against their own variation.

        IPS ranks axes by variance, which buries a small but steady difference between two faults.
        With few classes, the spare axes keep the modes within a class apart.
        """
        projected = self(features)
        variances, axes = np.linalg.eigh(within_class_covariance(projected, truth))
        whitening = axes / np.sqrt(variances + 0.03 * variances.mean() + 1e-12)
        total = np.atleast_2d(np.cov((projected @ whitening).T, aweights=balancing_weights(truth)))
        count = max(fewest, int(truth.max()))
        turn = whitening @ _signed(np.linalg.eigh(total)[1][:, ::-1][:, :count])
        return type(self)(self.matrix @ turn, self.offset @ turn)


def within_class_covariance(features: Floats, truth: Classes) -> Floats:
    """The mean over the classes, however unequal their sizes."""
    return scatter(features.astype(np.float64), truth, balancing_weights(truth))[1]


def usable_spread(spread: Floats) -> Floats:
    """A divisor under which a feature that never varied counts for nothing."""
    return np.where(spread > 1e-12, spread, np.inf)


def leading_axes(rows: Floats, keep: float) -> Floats:
    """As columns, the fewest right singular vectors that hold this share of the energy."""
    energy, axes = np.linalg.eigh(rows.T @ rows)
    energy, axes = energy[::-1], axes[:, ::-1]
    count = np.searchsorted(np.cumsum(energy.clip(0)), keep * energy.sum()) + 1
    return _signed(axes[:, :count])


def _signed(axes: Floats) -> Floats:
    """An axis and its opposite are equally right, and LAPACK builds differ in their choice."""
    return axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])])
