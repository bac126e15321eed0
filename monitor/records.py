"""The immutable records that pass from capture to analysis."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from monitor.contract import Samples

RATE_HZ = 20_000
"""Every window is analysed at this rate, and lasts one second."""

HIGH_EDGES_HZ = np.geomspace(9200, 20_000, 13)
"""The bands above that, of which only the levels are kept."""

ZERO_C = 273.15

HEALTHY = "healthy"

Health = Literal["ok", "degraded", "failed"]
Sensor = Literal["acoustic", "thermal", "ambient", "speed"]
Preset = Literal["default", "paper"]
Region = tuple[int, int, int, int]
"""x, y, width and height in pixels."""


def inside(region: Region | None) -> tuple[slice, slice]:
    """The index of a region in a picture. None is the whole."""
    if region is None:
        return np.s_[:, :]
    x, y, width, height = region
    return np.s_[y : y + height, x : x + width]


@dataclass(frozen=True, slots=True)
class Moment:
    """An instant on both clocks."""

    time_s: float
    """Capture time, for durations. It never steps, and its origin is new in each run."""
    wall_s: float
    """Unix time, for people to read. It may step either way."""


@dataclass(frozen=True, slots=True)
class Window:
    """One second of one channel at RATE_HZ, finite and with its mean removed."""

    samples: Samples
    offset_s: float
    """Where the window starts, counted from the start of its stream."""
    source_rate_hz: int
    clipped: float = 0.0
    """The share of the original samples at full scale."""
    full_scale_pa: float | None = None
    high_db: Samples | None = None
    """The levels between HIGH_EDGES_HZ, with NaN for bands that the source lacks."""

    @property
    def level_dbfs(self) -> float:
        return 10 * math.log10(float(self.samples @ self.samples) / RATE_HZ + 1e-20)

    @property
    def level_db_spl(self) -> float | None:
        """None unless the microphone is calibrated."""
        if not self.full_scale_pa:
            return None
        return self.level_dbfs + 20 * math.log10(self.full_scale_pa / 20e-6)

    @property
    def is_flat(self) -> bool:
        """Whether it holds no more than the last bit of a 24-bit converter."""
        return float(self.samples @ self.samples) < RATE_HZ * 2.0**-46


@dataclass(frozen=True, slots=True)
class Prediction:
    """A model's verdict on one window or frame."""

    label: str
    """The best class, however poor. The healthy class is always spelt HEALTHY."""
    confidence: float
    familiar: bool
    """False when the input resembles nothing in training."""
    probabilities: Mapping[str, float]
    layer: str | None = None
    """The stage of an acoustic model that decided."""
