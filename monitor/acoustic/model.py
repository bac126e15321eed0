"""A trained acoustic model: a window goes in and a prediction comes out."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

from monitor.acoustic.codebook import Codebook
from monitor.acoustic.image import Image, Points
from monitor.acoustic.paper import LayeredSearch
from monitor.acoustic.words import Vocabulary, describe, picture
from monitor.contract import Kind
from monitor.errors import InputError
from monitor.learning.model import Arrays
from monitor.learning.stages import pack, unpack
from monitor.records import RATE_HZ, Prediction, Preset, Window


@dataclass(frozen=True, slots=True)
class AcousticModel:
    """Made by `monitor.acoustic.training.train`."""

    kind: ClassVar[Kind] = "acoustic"

    labels: tuple[str, ...]
    preset: Preset
    lowest_rate_hz: int
    """Sound sampled below this lacks part of the band that the model learned from."""
    vocabulary: Vocabulary
    codebook: Codebook
    rule: LayeredSearch

    @property
    def sse_curve(self) -> dict[int, float]:
        """The squared error of K-means for each number of words that was tried."""
        return {int(size): error for size, error in self.vocabulary.sse_curve.tolist()}

    @property
    def vocabulary_size(self) -> int:
        """The number of SIFT words: the elbow of `sse_curve`."""
        return len(self.vocabulary.centres)

    def picture(self, data: Window) -> tuple[Image, Points]:
        """The window's signal image, and its keypoints as rows of (row, column)."""
        return picture(data.samples, self.preset)

    def mismatch(self, data: Window) -> str | None:
        if data.source_rate_hz >= self.lowest_rate_hz:
            return None
        return (
            f"the sound is sampled at {data.source_rate_hz} Hz, but the model listens up to "
            f"{self.lowest_rate_hz // 2} Hz. Record at {self.lowest_rate_hz} Hz or more, "
            "or train on sound of this rate."
        )

    def predict(self, data: Window) -> Prediction:
        if reason := self.mismatch(data):
            raise InputError(reason)
        frequencies = self.vocabulary.frequencies(describe(data.samples, self.preset))
        return self.rule.decide(self.codebook, frequencies, self.labels)

    def export(self) -> tuple[dict[str, Any], Arrays]:
        settings = {
            "labels": list(self.labels),
            "preset": self.preset,
            "rate_hz": RATE_HZ,
            "lowest_rate_hz": self.lowest_rate_hz,
        }
        arrays = pack("vocabulary", self.vocabulary) | pack("codebook", self.codebook)
        return settings, arrays | pack("rule", self.rule)

    @classmethod
    def restore(cls, settings: dict[str, Any], arrays: Arrays) -> Self:
        return cls(
            tuple(settings["labels"]),
            settings["preset"],
            settings["lowest_rate_hz"],
            unpack(Vocabulary, "vocabulary", arrays),
            unpack(Codebook, "codebook", arrays),
            unpack(LayeredSearch, "rule", arrays),
        )
