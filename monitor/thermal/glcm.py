"""The paper's 72 texture features: six statistics of twelve co-occurrence matrices."""

import numpy as np
from numpy.typing import NDArray

from monitor.learning.stages import Floats

OFFSETS = [
    (down * distance, right * distance)
    for distance in (1, 2, 3)
    for down, right in ((0, 1), (1, 1), (1, 0), (1, -1))
]
"""Rows down and columns right, for 0, 45, 90 and 135 degrees at each distance."""

_REACH = 3


def cooccurrence(mask: NDArray[np.bool_]) -> Floats:
    """Formula 1 for each offset, as the shares of the pairs 00, 01, 10 and 11.

    The paper fills 256 x 256 cells, of which a binary image uses four. Counting those is enough.
    """
    height, width = mask.shape
    # With a blank margin after each row, every offset is one shift of the flattened image.
    padded = np.zeros((height, width + _REACH), bool)
    padded[:, :width] = mask
    flat = padded.ravel()
    # The first pixels of the pairs are the image less a margin, and so are the second.
    total = np.count_nonzero(flat)

    def ones(top: int, bottom: int, left: int, right: int) -> int:
        rows = mask[top : height - bottom]
        margins = mask[:top], mask[height - bottom :], rows[:, :left], rows[:, width - right :]
        return int(total - sum(np.count_nonzero(margin) for margin in margins if margin.size))

    counts = []
    for down, across in OFFSETS:
        shift = down * (width + _REACH) + across
        left, right = max(0, -across), max(0, across)
        both = np.count_nonzero(flat[:-shift] & flat[shift:])
        first, second = ones(0, down, left, right), ones(down, 0, right, left)
        pairs = (height - down) * (width - abs(across))
        counts.append((pairs - first - second + both, second - both, first - both, both))
    matrices = np.array(counts, np.float64)
    return matrices / matrices.sum(axis=1, keepdims=True)


def texture(mask: NDArray[np.bool_]) -> Floats:
    """Formulas 2 to 7 for grey levels 0 and 1, as one statistic after another.

    They are energy, contrast, entropy, sum average, variance and correlation.
    """
    shares = cooccurrence(mask)
    _, rising, falling, both = shares.T
    first, second = falling + both, rising + both
    mean = (first + second) / 2
    deviations = np.sqrt((first * (1 - first) * second * (1 - second)).clip(0))
    return np.concatenate(
        [
            (shares**2).sum(axis=1),
            rising + falling,
            -(shares * np.log(np.maximum(shares, 1e-300))).sum(axis=1),
            first + second,
            first * (1 - 2 * mean) + mean**2,
            np.divide(both - first * second, deviations, np.ones(12), where=deviations > 1e-15),
        ]
    )
