"""The layers that the default preset adds to the codebook's three. None depends on the level."""

from collections.abc import Sequence

import numpy as np

from monitor.acoustic.rhythm import BANDS_HZ, rhythm
from monitor.acoustic.timbre import timbre
from monitor.acoustic.words import LAYERS
from monitor.contract import Samples
from monitor.dsp.spectrum import Spectrum, transform

WIDTHS = {"resonance": 160, "shape": 32, "impacts": 84, "orders": 168}
ALL_LAYERS = (*WIDTHS, *LAYERS)

TIMBRE = slice(WIDTHS["resonance"] + WIDTHS["shape"])
LINE_HEIGHTS = slice(sum(WIDTHS.values()), None)
MEASURES = LINE_HEIGHTS.start + len(BANDS_HZ)


def measure(windows: Sequence[Samples], spectra: Sequence[Spectrum] | None = None) -> Samples:
    """A row for each window: the added layers as WIDTHS lays them out, and then the line heights.

    `spectra` are the windows' transforms, for a caller that has them.
    """
    gains = np.array([(float(it @ it) / len(it) + 1e-30) ** -0.5 for it in windows], np.float32)
    stacked = transform(np.array(windows)) if spectra is None else np.asarray(spectra)
    return np.concatenate([*timbre(windows, gains), *rhythm(stacked, gains)], axis=1)


def joined(measures: Samples, distances: Samples) -> Samples:
    """All layers side by side, given the codebook's distances by class, with a row for each window.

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
