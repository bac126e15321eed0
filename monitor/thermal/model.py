"""A trained thermal model: a frame goes in and a prediction comes out."""

from collections.abc import Sequence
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
from monitor.learning.model import Arrays, scrambled
from monitor.learning.stages import pack, unpack
from monitor.records import HEALTHY, Prediction, Preset
from monitor.thermal.features import Part, describe, warmth
from monitor.thermal.heat import BODY_LEVEL, PEAK_QUANTILE, heat_map, quantiles
from monitor.thermal.preprocessing import Image, crop, segment, to_grey
from monitor.thermal.view import View


@dataclass(frozen=True, slots=True)
class ThermalModel:
    """Made by `monitor.thermal.training.train`. It takes whole frames, and applies its region."""

    kind: ClassVar[Kind] = "thermal"

    labels: tuple[str, ...]
    preset: Preset
    view: View
    parts: tuple[Part, ...]
    projection: Projection
    stack: Stack
    temperature: float
    """Of the softmax that turns the stack's scores into probabilities."""
    familiarity: Familiarity
    reach: tuple[float, ...]
    """For each class, the greatest distance from its references that is still familiar."""
    healthy_warmth: float
    """Nothing warmer is familiar as healthy, even with the healthy pattern."""
    depth_curve: tuple[float, ...]
    """The balanced validation accuracy at each depth that was tried."""
    held_out: dict[str, Any]

    def mismatch(self, data: Frame) -> str | None:
        return self.view.mismatch(data)

    def predict(self, data: Frame) -> Prediction:
        if reason := self.mismatch(data):
            raise InputError(f"{reason}. Use the same camera and settings, or train again.")
        features = describe(data, self.view, self.parts)
        probabilities = softmax(self.stack(self.projection(features)), self.temperature)
        best = int(probabilities.argmax())
        shares = dict(zip(self.labels, probabilities.tolist(), strict=True))
        label = self.labels[best]
        familiar = self.familiarity.distance(features, best) <= self.reach[best]
        if label == HEALTHY and warmth(features, self.parts) > self.healthy_warmth:
            familiar = False
        return Prediction(label, shares[label], familiar, shares)

    def predict_many(self, inputs: Sequence[Frame]) -> list[Prediction]:
        return [self.predict(frame) for frame in inputs]

    def picture(self, data: Frame) -> tuple[Image, NDArray[np.bool_]]:
        """The region in grey, and the mask that the model uses: the threshold or the warm body."""
        grey = to_grey(crop(data.pixels, self.view.roi))
        if "texture" in self.parts:
            return grey, segment(grey)
        heat = heat_map(data, self.view)
        return grey, heat > BODY_LEVEL * quantiles(heat, PEAK_QUANTILE)

    def sample(self) -> Frame:
        view = self.view
        depth = np.uint8 if view.scale == "brightness" else np.uint16
        pixels: Any = (255 * scrambled(view.height, view.width)).astype(depth)
        return Frame(pixels, 0.01 if view.scale == "kelvin" else None)

    def export(self) -> tuple[dict[str, Any], Arrays]:
        settings = {
            "labels": list(self.labels),
            "preset": self.preset,
            "view": asdict(self.view),
            "parts": list(self.parts),
            "depth": len(self.stack.blocks),
            "temperature": self.temperature,
            "reach": list(self.reach),
            "healthy_warmth": self.healthy_warmth,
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
            tuple(settings["parts"]),
            unpack(Projection, "projection", arrays),
            Stack.restore(settings["depth"], arrays),
            settings["temperature"],
            unpack(Familiarity, "familiarity", arrays),
            tuple(settings["reach"]),
            settings["healthy_warmth"],
            tuple(settings["depth_curve"]),
            settings["held_out"],
        )
