"""The kind of frame that a model was trained on, and where in it the model looks."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from monitor.contract import Frame
from monitor.errors import InputError
from monitor.records import Region

Scale = Literal["brightness", "counts", "kelvin"]

MIN_SIDE = 8

_NAMES: dict[Scale, str] = {
    "brightness": "an 8-bit picture",
    "counts": "16-bit counts with no temperature scale",
    "kelvin": "radiometric temperatures",
}


@dataclass(frozen=True, slots=True)
class View:
    width: int
    height: int
    scale: Scale
    roi: Region | None = None
    reference_roi: Region | None = None

    def __post_init__(self) -> None:
        size = f"{self.width} x {self.height}"
        if min(self.width, self.height) < MIN_SIDE:
            raise InputError(f"The frames are {size} pixels. A model needs {MIN_SIDE} each way.")
        for name, region in (("roi", self.roi), ("reference roi", self.reference_roi)):
            x, y, across, down = region or (0, 0, self.width, self.height)
            margin = min(x, y, self.width - x - across, self.height - y - down)
            if margin < 0 or min(across, down) < MIN_SIDE:
                raise InputError(
                    f"The {name} {x},{y},{across},{down} (x, y, width, height) must lie inside the "
                    f"{size} frames, and be at least {MIN_SIDE} pixels each way."
                )

    @classmethod
    def of(cls, frame: Frame) -> Self:
        return cls(frame.pixels.shape[1], frame.pixels.shape[0], scale_of(frame))

    def mismatch(self, frame: Frame) -> str | None:
        height, width = frame.pixels.shape[:2]
        if (width, height) != (self.width, self.height):
            return (
                f"the frame is {width} x {height} pixels, but the model's frames are "
                f"{self.width} x {self.height}"
            )
        if (scale := scale_of(frame)) != self.scale:
            return (
                f"the frame holds {_NAMES[scale]}, but the model's frames hold {_NAMES[self.scale]}"
            )
        return None


def scale_of(frame: Frame) -> Scale:
    """What a pixel means. Only a colour's brightness is used, so colour and grey are one kind."""
    if frame.kelvin_per_count is not None:
        return "kelvin"
    return "counts" if frame.pixels.dtype == np.uint16 else "brightness"
