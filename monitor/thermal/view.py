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
# Video codecs leave a tint of a level or two on grey pictures.
_TINT = 4


@dataclass(frozen=True, slots=True)
class View:
    width: int
    height: int
    scale: Scale
    roi: Region | None = None
    reference_roi: Region | None = None

    @classmethod
    def of(
        cls, frame: Frame, roi: Region | None = None, reference_roi: Region | None = None
    ) -> Self:
        height, width = frame.pixels.shape[:2]
        if min(width, height) < MIN_SIDE:
            raise InputError(
                f"The frames are {width} x {height} pixels. A model needs {MIN_SIDE} each way."
            )
        for name, region in (("roi", roi), ("reference roi", reference_roi)):
            x, y, across, down = region or (0, 0, width, height)
            if min(x, y, width - x - across, height - y - down) < 0 or min(across, down) < MIN_SIDE:
                raise InputError(
                    f"The {name} {x},{y},{across},{down} (x, y, width, height) must lie inside the "
                    f"{width} x {height} frames, and be at least {MIN_SIDE} pixels each way."
                )
        return cls(width, height, scale_of(frame), roi, reference_roi)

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
    """What a pixel means. Grey that is stored as three channels is grey."""
    if frame.kelvin_per_count is not None:
        return "kelvin"
    if frame.pixels.dtype == np.uint16:
        return "counts"
    if frame.pixels.ndim == 2:
        return "grey"
    sample = frame.pixels[:: max(1, len(frame.pixels) // 16), ::8].astype(np.int16)
    tint = np.abs(sample[..., 0] - sample[..., 1]) + np.abs(sample[..., 2] - sample[..., 1])
    return "colour" if tint.mean() > 2 * _TINT else "grey"
