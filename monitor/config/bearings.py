"""An asset's bearings: by size, by their maker's fault orders, or by geometry."""

import math
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from monitor.config.catalogue import look_up
from monitor.config.section import Positive, Section

_Order = Annotated[float, Field(gt=0, le=200)]
_Size = Annotated[
    str, BeforeValidator(lambda it: str(it).strip() if type(it) in (int, str) else it)
]


class Bearing(Section):
    name: str | None = Field(None, max_length=100)
    """What alerts call it, such as "motor, drive end". By default that is its size."""
    size: _Size | None = None
    """A size such as "6205". The catalogue's geometry is used if no other is given."""
    bpfo: _Order | None = None
    """The maker's outer-race order, in multiples of this bearing's shaft speed."""
    bpfi: _Order | None = None
    """The maker's inner-race order."""
    bsf: _Order | None = None
    """The maker's ball spin order. A damaged ball strikes at twice this."""
    ftf: float | None = Field(None, gt=0, lt=1)
    """The maker's cage order."""
    elements: int | None = Field(None, ge=3, le=200)
    """The number of balls or rollers in one row. This alone is enough to name the races."""
    element_mm: Positive | None = None
    """The diameter of a ball or roller."""
    pitch_mm: Positive | None = None
    """The diameter of the circle through their centres."""
    contact_deg: float = Field(0, ge=0, le=90)
    """The contact angle: 0 for a deep-groove or cylindrical bearing."""
    ratio: float = Field(1, ge=0.01, le=100)
    """The speed of this bearing's shaft over the asset's `rpm`, as behind a belt or gears."""

    @property
    def geometry(self) -> tuple[int, float, float] | None:
        if self.elements and self.element_mm and self.pitch_mm:
            return self.elements, self.element_mm, self.pitch_mm
        return look_up(self.size) if self.size and not self.elements else None

    @model_validator(mode="after")
    def _is_described(self) -> Self:
        if self.bpfo or self.bpfi or self.bsf or self.ftf:
            if not (self.bpfo and self.bpfi):
                raise ValueError("give bpfo and bpfi together")
            if self.bpfo >= self.bpfi:
                raise ValueError("bpfo must be lower than bpfi. Are they swapped?")
            if self.bpfi > 2.5 * self.bpfo or self.bpfo < 1:
                raise ValueError(
                    "bpfo and bpfi are no bearing's. Give multiples of the shaft's speed"
                )
        elif (self.element_mm or self.pitch_mm) and not (self.elements and self.geometry):
            raise ValueError("give elements, element_mm and pitch_mm together, or elements alone")
        elif geometry := self.geometry:
            if geometry[0] * geometry[1] > math.pi * geometry[2]:
                raise ValueError(
                    "so many elements of element_mm do not fit on a circle of pitch_mm"
                )
        elif not self.elements:
            raise ValueError("give size, or bpfo and bpfi, or elements")
        return self


def _tables(value: object) -> object:
    items = value if isinstance(value, list | tuple) else [value]
    return [{"size": item} if isinstance(item, str | int) else item for item in items]


Bearings = Annotated[tuple[Bearing, ...], BeforeValidator(_tables), Field(max_length=8)]
