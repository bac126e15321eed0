"""The layered codebook: one entry for each class and condition, searched layer by layer."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from monitor.acoustic.words import LAYERS
from monitor.contract import Samples

# The paper keeps 1 - d / sum(d) > 0.98, which at its 30 classes is d < 0.6 mean(d).
KEEP_BELOW = 0.6


@dataclass(frozen=True, slots=True)
class Match:
    """The entry that a search ended on."""

    entry: int
    layer: int
    """The index in LAYERS of the layer that decided."""
    distances: Samples
    """To every entry in that layer. Those already ruled out count as the farthest."""


@dataclass(frozen=True)
class Codebook:
    """Mean word frequencies: one matrix for each layer, with one row for each entry."""

    kurtosis: Samples
    entropy: Samples
    sift: Samples
    classes: NDArray[np.intp]
    """The class of each entry, in rising order."""

    @classmethod
    def learn(
        cls, frequencies: Sequence[Samples], entries: NDArray[np.intp], classes: NDArray[np.intp]
    ) -> Self:
        """Average each layer's rows by their entry."""
        kurtosis, entropy, sift = (
            np.stack([rows[entries == entry].mean(axis=0) for entry in range(len(classes))])
            for rows in frequencies
        )
        return cls(kurtosis, entropy, sift, classes)

    @cached_property
    def _squares(self) -> Samples:
        return np.array([np.vecdot(layer, layer) for layer in self._layers])

    @cached_property
    def _class_starts(self) -> NDArray[np.intp]:
        return np.unique(self.classes, return_index=True)[1]

    @property
    def _layers(self) -> tuple[Samples, ...]:
        return self.kurtosis, self.entropy, self.sift

    def distances(self, frequencies: Sequence[Samples]) -> Samples:
        """The Euclidean distances of one window or many, with (layer, entry) as the last axes."""
        partial = [
            np.vecdot(rows, rows)[..., None] - 2 * (rows @ entries.T)
            for entries, rows in zip(self._layers, frequencies, strict=True)
        ]
        return np.sqrt(np.maximum(np.stack(partial, axis=-2) + self._squares, 0))

    def by_class(self, distances: Samples) -> Samples:
        """Of the distances to entries along the last axis, the least for each class."""
        return np.minimum.reduceat(distances, self._class_starts, axis=-1)


def search(distances: Samples, layers: Sequence[str] = LAYERS) -> Match:
    """Narrow the entries until one is left, or let the last layer take the nearest."""
    candidates = np.arange(distances.shape[1])
    for layer in map(LAYERS.index, layers):
        entered = candidates
        near = distances[layer, entered]
        passed = entered[near < KEEP_BELOW * near.mean()]
        if len(passed) == 1:
            break
        if len(passed):
            candidates = passed
    seen = np.full(distances.shape[1], distances[layer].max())
    seen[entered] = near
    return Match(int(entered[near.argmin()]), layer, seen)
