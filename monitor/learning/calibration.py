"""Turning class scores into probabilities that held-out examples bear out."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from monitor.learning.stages import Classes, Floats, balancing_weights


def softmax(scores: Floats, temperature: float) -> Floats:
    """Probabilities along the last axis. A score of minus infinity rules its class out.

    SciPy has this too, but importing it would double the start-up of a thermal `diagnose`.
    """
    odds = np.exp((scores - scores.max(axis=-1, keepdims=True)) / temperature)
    return odds / odds.sum(axis=-1, keepdims=True)


def fit_temperature(scores: Floats, truth: Classes, *, independent: int | None = None) -> float:
    """The temperature with the least class-balanced log loss, for scores of unseen examples.

    As in Platt scaling, n examples can bear out no more than (n + 1) / (n + 2), so a perfect
    result does not become certainty. With copies among them, n is the number `independent`.
    """
    possible = np.isfinite(scores)
    rows = possible[np.arange(len(truth)), truth] & (possible.sum(axis=1) > 1)
    if not rows.any():
        return 1.0
    scores, truth, possible = scores[rows], truth[rows], possible[rows]
    doubt = 1 / ((independent or len(truth)) + 2)
    targets = possible * doubt / (possible.sum(axis=1, keepdims=True) - 1)
    targets[np.arange(len(truth)), truth] = 1 - doubt
    gaps = np.where(possible, scores - scores.max(axis=1, keepdims=True), 0)
    weights = balancing_weights(truth)
    spread = -float(gaps.mean()) or 1.0
    # The loss is convex in 1 / temperature, so bisect on the sign of its slope.
    low, high = 1e-4 * spread, 1e3 * spread
    for _ in range(30):
        middle = (low * high) ** 0.5
        too_sure = weights @ ((softmax(scores, middle) - targets) * gaps).sum(axis=1) > 0
        low, high = (middle, high) if too_sure else (low, middle)
    return float(high)


def held_out_score(truth: Classes, predicted: Classes, labels: Sequence[str]) -> dict[str, Any]:
    """What a model's header says of the examples that its calibration held out."""
    recall = {
        labels[index]: float((predicted[truth == index] == index).mean())
        for index in np.unique(truth)
    }
    return {
        "balanced_accuracy": sum(recall.values()) / len(recall),
        "recall": recall,
        "count": len(truth),
    }
