"""From windows to their word frequencies in the three layers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from monitor.acoustic.descriptors import Patches, local_entropy, local_kurtosis, unoriented_sift
from monitor.acoustic.image import Image, Points, keypoints, signal_image, strongest_keypoints
from monitor.contract import Samples
from monitor.records import Preset

LAYERS = ("kurtosis", "entropy", "sift")
SCALAR_WORDS = 46


@dataclass(frozen=True, slots=True)
class Description:
    """Each layer's measurements, with one row for each keypoint."""

    kurtosis: Samples
    entropy: Samples
    sift: Samples
    counts: NDArray[np.intp]
    """How many keypoints each window has. They follow one another in that order."""


def picture(samples: Samples, preset: Preset) -> tuple[Image, Points]:
    """The signal image and the keypoints that a preset looks at."""
    image = signal_image(samples)
    return image, keypoints(image) if preset == "paper" else strongest_keypoints(image)


def describe(windows: Sequence[Samples], preset: Preset) -> Description:
    """Measure some windows at their keypoints."""
    pictures = [picture(samples, preset) for samples in windows]
    counts = np.array([len(points) for _, points in pictures])
    patches = Patches.cut(pictures)
    kurtosis, entropy = local_kurtosis(patches), local_entropy(patches)
    if preset == "paper":  # formula 11 ties two layers to the gain, so the default leaves it out
        amplitudes = np.repeat([np.abs(samples).mean() for samples in windows], counts)
        kurtosis, entropy = amplitudes * kurtosis, amplitudes * entropy
    return Description(kurtosis, entropy, unoriented_sift(patches), counts)


@dataclass(frozen=True)
class Vocabulary:
    """The words of all three layers."""

    spans: Samples
    """The lowest and highest kurtosis (row 0) and entropy (row 1) that the words divide evenly."""
    centres: Samples
    """One SIFT descriptor for each word."""
    sse_curve: Samples
    """Rows of (number of words, squared error), from which the number was chosen."""

    @cached_property
    def _half_squares(self) -> Samples:
        return np.square(self.centres).sum(axis=1) / 2

    def frequencies(self, description: Description) -> list[Samples]:
        """For each layer, each word's share (columns) of each window's keypoints (rows), if any."""
        nearest = (description.sift @ self.centres.T - self._half_squares).argmax(axis=1)
        counts = description.counts
        return [
            _shares(_scalar_words(description.kurtosis, self.spans[0]), SCALAR_WORDS, counts),
            _shares(_scalar_words(description.entropy, self.spans[1]), SCALAR_WORDS, counts),
            _shares(nearest, len(self.centres), counts),
        ]


def _scalar_words(values: Samples, span: Samples) -> NDArray[np.intp]:
    low, high = span.tolist()
    position = (values - low) * (SCALAR_WORDS / max(high - low, 1e-12))
    return np.minimum(np.maximum(position, 0), SCALAR_WORDS - 1).astype(np.intp)


def _shares(words: NDArray[np.intp], size: int, counts: NDArray[np.intp]) -> Samples:
    bins = words + np.arange(0, size * len(counts), size).repeat(counts)
    found = np.bincount(bins, minlength=size * len(counts)).reshape(-1, size)
    return (found / np.maximum(counts, 1)[:, None]).astype(np.float32)
