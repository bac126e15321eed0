"""The paper's decision rule, with a confidence and a test of familiarity added."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from monitor.acoustic.codebook import Codebook, Match, search
from monitor.acoustic.words import LAYERS
from monitor.contract import Samples
from monitor.learning.calibration import fit_temperature, softmax
from monitor.records import Prediction

_REACH_QUANTILE = 0.98
_REACH_MARGIN = 1.2


@dataclass(frozen=True, slots=True)
class LayeredSearch:
    """Names the class of the entry that the codebook search ends on."""

    layers: NDArray[np.str_]
    temperatures: Samples
    """For each layer, what turns its distances into probabilities."""
    reach: Samples
    """For each layer, how far a familiar window may lie from its entry."""

    @classmethod
    def learn(
        cls,
        codebook: Codebook,
        frequencies: Sequence[Samples],
        entries: NDArray[np.intp],
        layers: Sequence[str],
    ) -> Self:
        distances = codebook.distances(frequencies)
        matches = [search(each, layers) for each in distances]
        scores = np.array([_class_scores(match, codebook) for match in matches])
        decided = np.array([match.layer for match in matches])
        truth = codebook.classes[entries]
        temperatures = []
        for layer in range(len(LAYERS)):
            rows = decided == layer if np.sum(decided == layer) >= 20 else slice(None)
            temperatures.append(fit_temperature(scores[rows], truth[rows]))
        own = distances[np.arange(len(entries)), :, entries]
        reach = _REACH_MARGIN * np.quantile(own, _REACH_QUANTILE, axis=0)
        return cls(np.array(layers), np.array(temperatures, np.float32), reach.astype(np.float32))

    def decide(self, codebook: Codebook, distances: Samples, labels: Sequence[str]) -> Prediction:
        layers = self.layers.tolist()
        match = search(distances, layers)
        near = distances[:, match.entry] <= self.reach
        familiar = all(near[LAYERS.index(layer)] for layer in layers)
        scores = _class_scores(match, codebook)
        shares = softmax(scores, float(self.temperatures[match.layer])).tolist()
        best = codebook.classes[match.entry]
        by_label = dict(zip(labels, shares, strict=True))
        return Prediction(labels[best], shares[best], familiar, by_label, LAYERS[match.layer])


def _class_scores(match: Match, codebook: Codebook) -> Samples:
    return -np.log(codebook.by_class(match.distances) + 1e-3)
