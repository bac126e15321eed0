"""Storing a fitted stage, which is a dataclass of arrays, among a model's arrays."""

from dataclasses import fields
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from monitor.learning.model import Arrays

Floats = NDArray[np.floating[Any]]
Classes = NDArray[np.integer[Any]]
"""For each example, the position of its label among the model's labels."""

Stage = TypeVar("Stage")


def pack(prefix: str, stage: Any) -> Arrays:
    return {f"{prefix}.{f.name}": np.asarray(getattr(stage, f.name)) for f in fields(stage)}


def unpack(stage: type[Stage], prefix: str, arrays: Arrays) -> Stage:
    """The reverse of `pack`. Indexing by () turns a stored scalar back into a number."""
    return stage(**{f.name: arrays[f"{prefix}.{f.name}"][()] for f in fields(stage)})  # type: ignore[arg-type]


def balancing_weights(truth: Classes) -> Floats:
    """Weights with a mean of 1, under which every class counts the same."""
    weights = 1 / np.bincount(truth)[truth]
    return weights / weights.mean()
