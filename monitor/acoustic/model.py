"""A trained acoustic model: windows go in and predictions come out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from monitor.acoustic.batches import batches
from monitor.acoustic.codebook import Codebook
from monitor.acoustic.features import measure
from monitor.acoustic.image import Image, Points
from monitor.acoustic.paper import LayeredSearch
from monitor.acoustic.vote import LayeredVote
from monitor.acoustic.words import Vocabulary, describe, picture
from monitor.contract import Kind
from monitor.dsp.spectrum import Spectrum, as_sampled_at
from monitor.errors import InputError
from monitor.learning.model import Arrays, scrambled
from monitor.learning.stages import pack, unpack
from monitor.records import RATE_HZ, Prediction, Preset, Window


@dataclass(frozen=True, slots=True)
class AcousticModel:
    """Made by `monitor.acoustic.training.train`."""

    kind: ClassVar[Kind] = "acoustic"

    labels: tuple[str, ...]
    lowest_rate_hz: int
    """That of the training data. Lower rates are refused, and higher ones cut to its band."""
    vocabulary: Vocabulary
    codebook: Codebook
    rule: LayeredSearch | LayeredVote
    held_out: dict[str, Any] | None = None
    """The score on windows that were held out during training."""

    @property
    def preset(self) -> Preset:
        return "paper" if isinstance(self.rule, LayeredSearch) else "default"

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
        return picture(as_sampled_at(data, self.lowest_rate_hz), self.preset)

    def mismatch(self, data: Window) -> str | None:
        if data.source_rate_hz >= self.lowest_rate_hz:
            return None
        return (
            f"the sound is sampled at {data.source_rate_hz} Hz, but the model listens up to "
            f"{self.lowest_rate_hz // 2} Hz. Record at {self.lowest_rate_hz} Hz or more, "
            "or train on sound of this rate."
        )

    def predict(self, data: Window) -> Prediction:
        return self.predict_many([data])[0]

    def predict_many(
        self, inputs: Sequence[Window], spectra: Sequence[Spectrum] | None = None
    ) -> list[Prediction]:
        """Each window is judged alone. `spectra` are their transforms, if the caller has them."""
        for window in inputs:
            if reason := self.mismatch(window):
                raise InputError(reason)
        if self.lowest_rate_hz < RATE_HZ:
            spectra = None  # they hold more than the model may hear
        return [
            prediction
            for batch in batches(len(inputs))
            for prediction in self._decide(
                inputs[batch], None if spectra is None else spectra[batch]
            )
        ]

    def _decide(
        self, windows: Sequence[Window], spectra: Sequence[Spectrum] | None
    ) -> list[Prediction]:
        samples = [as_sampled_at(window, self.lowest_rate_hz) for window in windows]
        description = describe(samples, self.preset)
        distances = self.codebook.distances(self.vocabulary.frequencies(description))
        blank = np.array([window.is_flat for window in windows])
        if isinstance(self.rule, LayeredSearch):
            said = [self.rule.decide(self.codebook, each, self.labels) for each in distances]
            blank |= description.counts == 0  # without keypoints, the search saw nothing
        else:
            by_class = self.codebook.by_class(distances)
            said = self.rule.decide(measure(samples, spectra), by_class, self.labels)
        return [
            replace(prediction, familiar=False) if unseen else prediction
            for prediction, unseen in zip(said, blank, strict=True)
        ]

    def sample(self) -> Window:
        return Window(0.2 * scrambled(RATE_HZ) - 0.1, 0, RATE_HZ)

    def export(self) -> tuple[dict[str, Any], Arrays]:
        settings = {
            "labels": list(self.labels),
            "preset": self.preset,
            "rate_hz": RATE_HZ,
            "lowest_rate_hz": self.lowest_rate_hz,
            "held_out": self.held_out,
        }
        arrays = pack("vocabulary", self.vocabulary) | pack("codebook", self.codebook)
        if isinstance(self.rule, LayeredSearch):
            return settings, arrays | pack("search", self.rule)
        return settings, arrays | self.rule.export()

    @classmethod
    def restore(cls, settings: dict[str, Any], arrays: Arrays) -> Self:
        rule: LayeredSearch | LayeredVote
        if settings["preset"] == "paper":
            rule = unpack(LayeredSearch, "search", arrays)
        else:
            rule = LayeredVote.restore(arrays)
        return cls(
            tuple(settings["labels"]),
            settings["lowest_rate_hz"],
            unpack(Vocabulary, "vocabulary", arrays),
            unpack(Codebook, "codebook", arrays),
            rule,
            settings["held_out"],
        )
