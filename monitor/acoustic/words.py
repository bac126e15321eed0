"""From a window to its word frequencies in the three layers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from monitor.acoustic.descriptors import local_entropy, local_kurtosis, unoriented_sift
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


def picture(samples: Samples, preset: Preset) -> tuple[Image, Points]:
    """The signal image and the keypoints that a preset looks at."""
    image = signal_image(samples)
    return image, keypoints(image) if preset == "paper" else strongest_keypoints(image)


def describe(samples: Samples, preset: Preset) -> Description:
    """Measure a window at its keypoints."""
    image, points = picture(samples, preset)
    # Formula 11 ties two layers to the gain, so the default preset leaves it out.
    amplitude = float(np.abs(samples).mean()) if preset == "paper" else 1.0
    return Description(
        amplitude * local_kurtosis(image, points),
        amplitude * local_entropy(image, points),
        unoriented_sift(image, points),
    )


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
        """Each word's share of the keypoints, layer by layer. All zero without keypoints."""
        nearest = (description.sift @ self.centres.T - self._half_squares).argmax(axis=1)
        return [
            _shares(_scalar_words(description.kurtosis, self.spans[0]), SCALAR_WORDS),
            _shares(_scalar_words(description.entropy, self.spans[1]), SCALAR_WORDS),
            _shares(nearest, len(self.centres)),
        ]


def _scalar_words(values: Samples, span: Samples) -> NDArray[np.intp]:
    low, high = span.tolist()
    position = (values - low) * (SCALAR_WORDS / max(high - low, 1e-12))
    return np.minimum(np.maximum(position, 0), SCALAR_WORDS - 1).astype(np.intp)


def _shares(words: NDArray[np.intp], size: int) -> Samples:
    return (np.bincount(words, minlength=size) / max(len(words), 1)).astype(np.float32)
