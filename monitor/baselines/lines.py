"""Naming a fault by an envelope line that has grown over the baseline."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from monitor.config.assets import Bearing
from monitor.contract import Samples
from monitor.dsp.envelope import BANDS_HZ, SEARCH, TOP_HZ, Envelope, Line
from monitor.dsp.orders import fault_orders

CLEAR_DB = 10.0
"""A line this far above the floor is not chance."""
GROWN_DB = 6.0
_DOUBT_DB = {"cage": 7.0}
"""Much else beats as slowly as a cage, a damaged ball included, so its line must grow more."""
_NOISE_DB = 4.0
_DOMINANT_DB = 6.0

# Healthy lines are remembered on a logarithmic axis, whatever bearing is configured. So the
# bearing and the nameplate speed can be corrected later without learning again.
_STEP = 0.015
_AXIS_HZ = np.exp(np.arange(np.log(3), np.log(2000), _STEP))
_REACH = np.ones((1, 2 * round(SEARCH / _STEP) + 1), np.uint8)
_STANDARD_HZ = 25.0
_SHAPE = (2, len(BANDS_HZ), len(_AXIS_HZ))
MARKS = math.prod(_SHAPE)


@dataclass(frozen=True, slots=True)
class LineHeights:
    heights_db: dict[str, float] = field(default_factory=dict)
    growth_db: dict[str, float] = field(default_factory=dict)
    suspect: tuple[str, Line] | None = None
    """The fault whose line has grown, and is no harmonic."""


class _Grown(NamedTuple):
    weight_db: float
    fault: str
    order: float
    line: Line


def line_marks(envelope: Envelope, measured_hz: float | None) -> Samples:
    """The highest line within reach of each place: as heard, and scaled to a standard speed."""
    marks = np.zeros(_SHAPE, np.float32)
    scales = [1.0, measured_hz / _STANDARD_HZ] if measured_hz else [1.0]
    for rows, scale in zip(marks, scales if envelope.steady else [], strict=False):
        bins = np.minimum(np.rint(_AXIS_HZ * scale), TOP_HZ - 1).astype(int)
        rows[:] = cv2.dilate(np.maximum.reduceat(envelope.heights_db, bins, axis=1), _REACH)
    return marks.ravel()


class HealthyLines:
    """How high lines stood while learning, looked up for the present speed."""

    def __init__(self, ceiling: Samples, measured_hz: float | None) -> None:
        self._rows, at_standard = ceiling.reshape(_SHAPE)
        self._scale = 1.0
        if measured_hz and at_standard.any():
            self._rows, self._scale = at_standard, _STANDARD_HZ / measured_hz

    def at(self, frequency_hz: ArrayLike) -> Samples:
        """One row for each band. A line that was never heard counts as high as the noise."""
        places = _AXIS_HZ[:-1].searchsorted(np.multiply(frequency_hz, self._scale))
        return np.maximum(self._rows[:, places], _NOISE_DB)


class BearingLines:
    """The lines of an asset's bearings."""

    def __init__(self, bearings: Sequence[Bearing]) -> None:
        self._orders = [
            pair for bearing in bearings for pair in fault_orders(**bearing.model_dump()).items()
        ]

    def expected_hz(self, shaft_hz: float) -> dict[str, float]:
        """Where each line is due. Those of further bearings are numbered."""
        return {
            fault + (f" {index // 4 + 1}" if index >= 4 else ""): order * shaft_hz
            for index, (fault, order) in enumerate(self._orders)
        }

    def healthy_db(self, healthy: HealthyLines, shaft_hz: float) -> dict[str, float]:
        """How high each fault's line stood while learning."""
        heights: dict[str, float] = {}
        for fault, order in self._orders:
            heights[fault] = max(float(healthy.at(order * shaft_hz).max()), heights.get(fault, 0))
        return heights

    def read(
        self, envelope: Envelope, shaft_hz: float, healthy: HealthyLines | None
    ) -> LineHeights:
        heights: dict[str, float] = {}
        growths: dict[str, float] = {}
        grown: list[_Grown] = []
        for fault, order in self._orders if envelope.steady else ():
            if (bins := envelope.near(order * shaft_hz)) is None:
                continue
            by_band = envelope.heights_db[:, bins].max(axis=1)
            heights[fault] = max(float(by_band.max()), heights.get(fault, 0))
            if healthy is not None:
                # Band by band, since a healthy line in one must not hide a new one in another.
                by_band = by_band - healthy.at(order * shaft_hz)
                growth_db = float(by_band.max())
                growths[fault] = max(growth_db, growths.get(fault, growth_db))
                if (weight_db := growth_db - _DOUBT_DB.get(fault, 0)) >= GROWN_DB:
                    line = envelope.line(int(by_band.argmax()), bins)
                    grown.append(_Grown(weight_db, fault, order, line))
        if healthy is None or not grown:
            return LineHeights(heights, growths)
        # A cage defect puts one of its harmonics exactly on the outer race's place.
        for _, fault, _, line in [_origin(grown), *(it for it in grown if it.fault == "cage")]:
            if not (
                _is_outdone(envelope, line, shaft_hz, healthy)
                or envelope.is_harmonic(line, shaft_hz)
            ):
                return LineHeights(heights, growths, (fault, line))
        return LineHeights(heights, growths)


def _origin(grown: list[_Grown]) -> _Grown:
    """One defect's sidebands fall on other faults' places, so only one line counts."""
    strongest = max(grown, key=lambda it: it.weight_db)
    for other in grown:
        if other.fault == "inner_race" and other.weight_db >= strongest.weight_db - _DOMINANT_DB:
            turns_below = other.order * (1 - strongest.line.frequency_hz / other.line.frequency_hz)
            if abs(turns_below - round(turns_below)) < 0.06:
                return other
    return strongest


def _is_outdone(envelope: Envelope, line: Line, shaft_hz: float, healthy: HealthyLines) -> bool:
    """Whether a far higher new line, not of this defect, points to another source."""
    heights_db = envelope.heights_db[line.band]
    rivals_hz = np.flatnonzero(heights_db > line.height_db + _DOMINANT_DB)
    new = heights_db[rivals_hz] - healthy.at(rivals_hz)[line.band] >= GROWN_DB
    multiples = np.rint(rivals_hz / line.frequency_hz)
    own = np.abs(rivals_hz - multiples * line.frequency_hz) <= 1 + multiples
    # A defect that turns with the shaft beats at the shaft's speed too.
    own |= np.abs(rivals_hz - shaft_hz) <= 1 + SEARCH * shaft_hz
    return bool((new & ~own).any())
