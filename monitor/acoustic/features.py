"""The layers that the default preset adds to the codebook's three. None depends on the level."""

import numpy as np

from monitor.acoustic.rhythm import rhythm
from monitor.acoustic.timbre import timbre
from monitor.acoustic.words import LAYERS
from monitor.contract import Samples
from monitor.dsp.spectrum import unit

WIDTHS = {"resonance": 160, "shape": 32, "impacts": 84, "orders": 168}
ALL_LAYERS = (*WIDTHS, *LAYERS)

TIMBRE = slice(WIDTHS["resonance"] + WIDTHS["shape"])
LINE_HEIGHTS = slice(sum(WIDTHS.values()), None)


def measure(samples: Samples) -> Samples:
    """The added layers as WIDTHS lays them out, followed by the line heights."""
    samples = unit(samples)
    return np.concatenate([*timbre(samples), *rhythm(samples)])


def joined(measures: Samples, distances: Samples) -> Samples:
    """All layers side by side, given the codebook's distances by class, for one window or many.

    Only the ratios within a layer count, since noise moves a window away from every class.
    """
    logs = np.log(distances + 1e-3)
    logs -= logs.mean(axis=-1, keepdims=True)
    return np.concatenate(
        [measures[..., : LINE_HEIGHTS.start], logs.reshape(*measures.shape[:-1], -1)], axis=-1
    )


def layer_widths(classes: int) -> list[int]:
    """How many of the joined features belong to each of ALL_LAYERS."""
    return [*WIDTHS.values(), *[classes] * len(LAYERS)]
