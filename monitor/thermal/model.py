"""A trained thermal model: a frame goes in and a prediction comes out."""

from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from monitor.contract import Frame, Kind
from monitor.errors import InputError
from monitor.learning.bls import Stack
from monitor.learning.calibration import softmax
from monitor.learning.familiarity import Familiarity
from monitor.learning.ips import Projection
from monitor.learning.model import Arrays
from monitor.learning.stages import pack, unpack
from monitor.records import Prediction, Preset
from monitor.thermal.features import describe
from monitor.thermal.preprocessing import Image, crop, segment, to_grey
from monitor.thermal.view import View


@dataclass(frozen=True, slots=True)
class ThermalModel:
    """Made by `monitor.thermal.training.train`. It takes whole frames, and applies its region."""

    kind: ClassVar[Kind] = "thermal"

    labels: tuple[str, ...]
    preset: Preset
    view: View
    projection: Projection
    stack: Stack
    temperature: float
    """Of the softmax that turns the stack's scores into probabilities."""
    familiarity: Familiarity
    depth_curve: tuple[float, ...]
    """The balanced validation accuracy at each depth that was tried."""
    held_out: dict[str, Any]

    def mismatch(self, data: Frame) -> str | None:
        return self.view.mismatch(data)

    def predict(self, data: Frame) -> Prediction:
        if reason := self.mismatch(data):
            raise InputError(f"{reason}. Use the same camera and settings, or train again.")
        features = describe(data, self.view, self.preset)
        probabilities = softmax(self.stack(self.projection(features)), self.temperature)
        best = int(probabilities.argmax())
        shares = dict(zip(self.labels, probabilities.tolist(), strict=True))
        label = self.labels[best]
        return Prediction(label, shares[label], self.familiarity.accepts(features, best), shares)

    def picture(self, data: Frame) -> tuple[Image, NDArray[np.bool_]]:
        """The region in grey, and its thresholded mask."""
        grey = to_grey(crop(data.pixels, self.view.roi))
        return grey, segment(grey)

    def export(self) -> tuple[dict[str, Any], Arrays]:
        settings = {
            "labels": list(self.labels),
            "preset": self.preset,
            "view": asdict(self.view),
            "depth": len(self.stack.blocks),
            "temperature": self.temperature,
            "depth_curve": list(self.depth_curve),
            "held_out": self.held_out,
        }
        return settings, {
            **pack("projection", self.projection),
            **self.stack.export(),
            **pack("familiarity", self.familiarity),
        }

    @classmethod
    def restore(cls, settings: dict[str, Any], arrays: Arrays) -> Self:
        view: dict[str, Any] = {
            key: tuple(value) if isinstance(value, list) else value
            for key, value in settings["view"].items()
        }
        return cls(
            tuple(settings["labels"]),
            settings["preset"],
            View(**view),
            unpack(Projection, "projection", arrays),
            Stack.restore(settings["depth"], arrays),
            settings["temperature"],
            unpack(Familiarity, "familiarity", arrays),
            tuple(settings["depth_curve"]),
            settings["held_out"],
        )
