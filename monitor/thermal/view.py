"""The kind of frame that a model was trained on, and where in it the model looks."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from monitor.contract import Frame
from monitor.errors import InputError
from monitor.records import Region

Scale = Literal["grey", "colour", "counts", "kelvin"]

MIN_SIDE = 8

_NAMES: dict[Scale, str] = {
    "grey": "8-bit grey",
    "colour": "8-bit false colour",
    "counts": "16-bit counts with no temperature scale",
    "kelvin": "radiometric temperatures",
}
# Codecs leave a faint tint on grey, and a cold scene in false colour may be nearly all black.
# So a frame between these limits suits either kind of model.
_FAINT_TINT = 8
_CLEAR_TINT = 32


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
        if (scale := scale_of(frame, self.scale)) != self.scale:
            return (
                f"the frame holds {_NAMES[scale]}, but the model's frames hold {_NAMES[self.scale]}"
            )
        return None


def scale_of(frame: Frame, expected: Scale | None = None) -> Scale:
    """What a pixel means. Grey that is stored as three channels is grey."""
    if frame.kelvin_per_count is not None:
        return "kelvin"
    if frame.pixels.dtype == np.uint16:
        return "counts"
    if frame.pixels.ndim == 2:
        return "grey"
    blue, green, red = frame.pixels[::4, ::4].transpose(2, 0, 1).astype(np.int16, order="C")
    tint = np.abs(blue - green) + np.abs(red - green)
    if expected == "grey":
        return "colour" if tint.mean() > _FAINT_TINT else "grey"
    return "colour" if tint.max() > (_FAINT_TINT if expected else _CLEAR_TINT) else "grey"
