"""What a model calls a fault that it never saw."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from benchmarks.accuracy.table import Rows
from monitor.learning.model import Example, Model
from monitor.records import HEALTHY

OUTCOMES = ("Healthy and familiar", "Another fault and familiar", "Unfamiliar")


def left_out(
    train: Callable[..., Model],
    known: Sequence[Example],
    examples: Sequence[Example],
    seeds: Sequence[int],
    prefix: str = "",
) -> Rows:
    """Train on `known` without each fault in turn, and judge all `examples` of that fault."""
    rows: Rows = defaultdict(list)
    for label in sorted({example.label for example in examples} - {HEALTHY}):
        for seed in seeds:
            model = train([example for example in known if example.label != label], seed=seed)
            said = model.predict_many([each.data for each in examples if each.label == label])
            outcomes = [int(p.label != HEALTHY) if p.familiar else 2 for p in said]
            rows[prefix + label].append((np.bincount(outcomes, minlength=3) / len(said)).tolist())
    return rows
