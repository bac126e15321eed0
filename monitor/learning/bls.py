"""The broad learning system (BLS), its stacked form, and the self-selected depth."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Self

import numpy as np

from monitor.learning.ips import usable_spread
from monitor.learning.model import Arrays
from monitor.learning.stages import Classes, Floats, balancing_weights, pack, unpack

MAX_DEPTH = 10
PATIENCE = 3
"""Stacking stops after this many blocks without a gain."""


@dataclass(frozen=True, slots=True)
class Shape:
    """The size of a block and how it is fitted."""

    mapped: int
    """Windows times nodes per window. The nodes are linear, so the grouping has no effect."""
    enhancement: int
    ridge: float = 2.0**-20
    shrinkage: float = 0.8


@dataclass(frozen=True, slots=True)
class Design:
    """The shapes of a stack's blocks. The defaults are the paper's."""

    first: Shape = Shape(5 * 4, 25)
    later: Shape = Shape(3 * 2, 10)


@dataclass(frozen=True, slots=True)
class Block:
    """One BLS: formulas 10 to 12, with the scaling of the nodes folded into their weights."""

    mapping: Floats
    mapping_bias: Floats
    enhancing: Floats
    enhancing_bias: Floats
    output: Floats

    @classmethod
    def fit(
        cls,
        inputs: Floats,
        targets: Floats,
        weights: Floats,
        shape: Shape,
        rng: "np.random.Generator",
    ) -> tuple[Self, Floats]:
        """The block, and its output for the inputs."""
        mapping = rng.uniform(-1, 1, (inputs.shape[1], shape.mapped))
        mapped = inputs @ mapping
        low, unit = mapped.min(axis=0), usable_spread(np.ptp(mapped, axis=0))
        mapped = (mapped - low) / unit

        enhancing = _orthonormal(rng, shape.mapped + 1, shape.enhancement)
        drive = mapped @ enhancing[:-1] + enhancing[-1]
        gain = shape.shrinkage / np.abs(drive).max()
        nodes = np.hstack([mapped, np.tanh(gain * drive)])

        weighted = nodes.T * weights
        gram = weighted @ nodes + shape.ridge * np.eye(nodes.shape[1])
        output = np.linalg.solve(gram, weighted @ targets)  # formula 18
        block = cls(
            mapping / unit, -low / unit, gain * enhancing[:-1], gain * enhancing[-1], output
        )
        return block, nodes @ output

    def __call__(self, inputs: Floats) -> Floats:
        mapped = inputs @ self.mapping + self.mapping_bias
        enhanced = np.tanh(mapped @ self.enhancing + self.enhancing_bias)
        return np.concatenate([mapped, enhanced], axis=-1) @ self.output


@dataclass(frozen=True, slots=True)
class Stack:
    """Blocks that each read the output of the one before. Their sum scores each class."""

    blocks: tuple[Block, ...]

    def __call__(self, inputs: Floats) -> Floats:
        *_, scores = running_scores(iter(self.blocks), inputs)
        return scores

    def export(self) -> Arrays:
        packed = (pack(f"block{depth}", block) for depth, block in enumerate(self.blocks))
        return {name: array for arrays in packed for name, array in arrays.items()}

    @classmethod
    def restore(cls, depth: int, arrays: Arrays) -> Self:
        return cls(tuple(unpack(Block, f"block{index}", arrays) for index in range(depth)))


def grow(inputs: Floats, truth: Classes, design: Design, seed: int) -> Iterator[Block]:
    """Fit block after block, for as long as they are asked for.

    Each learns what the sum of all earlier blocks leaves over, as in formula 19; formula 25
    subtracts only the last. Every class counts the same, however few its examples.
    """
    rng = np.random.default_rng(seed)
    weights = balancing_weights(truth)
    residual: Floats = np.eye(truth.max() + 1)[truth]
    shape = design.first
    while True:
        block, inputs = Block.fit(inputs, residual, weights, shape, rng)
        residual = residual - inputs
        shape = design.later
        yield block


def fit_stack(inputs: Floats, truth: Classes, design: Design, depth: int, seed: int) -> Stack:
    """A stack of this depth. A depth of 1 is the plain BLS."""
    return Stack(tuple(islice(grow(inputs, truth, design, seed), depth)))


def running_scores(blocks: Iterator[Block], inputs: Floats) -> Iterator[Floats]:
    """The stack's scores at each depth."""
    total = None
    for block in blocks:
        inputs = block(inputs)
        total = inputs if total is None else total + inputs
        yield total


@dataclass(frozen=True, slots=True)
class Depth:
    """The earliest depth with the best validation accuracy."""

    depth: int
    curve: list[float]
    """The balanced validation accuracy at each depth tried."""
    scores: Floats
    """The validation examples' scores at the chosen depth."""


def select_depth(folds: Sequence[Iterator[Floats]], truth: Classes) -> Depth:
    """Stack on while it helps, never refitting a block. The paper selects on test data instead.

    Each fold gives the `running_scores` of its validation examples; `truth` joins their classes.
    """
    weights = balancing_weights(truth)
    curve: list[float] = []
    history = []
    for parts in islice(zip(*folds, strict=False), MAX_DEPTH):
        history.append(np.vstack(parts))
        right = history[-1].argmax(axis=1) == truth
        curve.append(round(float(np.average(right, weights=weights)), 9))
        if len(curve) - 1 - np.argmax(curve) >= PATIENCE:
            break
    best = int(np.argmax(curve))
    return Depth(best + 1, curve, history[best])


def _orthonormal(rng: "np.random.Generator", rows: int, columns: int) -> Floats:
    tall = np.linalg.qr(rng.uniform(-1, 1, (max(rows, columns), min(rows, columns))))[0]
    return tall if rows >= columns else tall.T
