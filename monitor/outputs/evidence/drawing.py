"""Text and line charts, drawn with OpenCV so that the daemon needs no plotting library."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from monitor.outputs.pictures import Picture

Colour = tuple[int, int, int]
"""Blue, green and red."""
INK: Colour = (48, 36, 28)
FAINT: Colour = (125, 112, 102)
GRID: Colour = (238, 233, 229)
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_SUBPIXEL_BITS = 4


def text_width(words: str, size: float = 0.55, *, bold: bool = False) -> int:
    return cv2.getTextSize(words, _FONT, size, 1 + bold)[0][0]


def text(
    picture: Picture,
    words: str,
    x: float,
    y: float,
    colour: Colour = INK,
    *,
    size: float = 0.55,
    bold: bool = False,
    align: float = 0,
) -> int:
    """Write one line and return where it ends. `align` is 0 for left, 0.5 centred, 1 right."""
    width = text_width(words, size, bold=bold)
    left = round(x - align * width)
    cv2.putText(picture, words, (left, round(y)), _FONT, size, colour, 1 + bold, cv2.LINE_AA)
    return left + width


def round_ticks(low: float, high: float, count: int) -> list[float]:
    """At most about `count` round numbers from low to high."""
    rough = (high - low) / count
    unit = 10.0 ** math.floor(math.log10(rough))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough)
    return [step * index for index in range(math.ceil(low / step), math.floor(high / step) + 1)]


@dataclass(frozen=True, slots=True)
class Chart:
    picture: Picture
    box: tuple[int, int, int, int]
    """The left, top, right and bottom edges."""
    span_hz: tuple[float, float]
    span_db: tuple[float, float]
    logarithmic: bool = False

    def x(self, hz: ArrayLike) -> NDArray[np.float64]:
        warp = np.log if self.logarithmic else np.asarray
        return np.interp(warp(hz), warp(self.span_hz), self.box[::2])

    def y(self, db: ArrayLike) -> NDArray[np.float64]:
        return np.interp(np.asarray(db), self.span_db, self.box[:0:-2])

    def grid(self, ticks_hz: Iterable[float]) -> None:
        left, top, right, bottom = self.box
        for db in round_ticks(*self.span_db, 6):
            y = round(float(self.y(db)))
            cv2.line(self.picture, (left, y), (right, y), GRID)
            text(self.picture, f"{db:g} dB", left - 8, y + 5, FAINT, size=0.5, align=1)
        for hz in ticks_hz:
            x = round(float(self.x(hz)))
            cv2.line(self.picture, (x, top), (x, bottom), GRID)
            label = f"{hz / 1000:g} kHz" if hz >= 1000 else f"{hz:g} Hz"
            text(self.picture, label, x, bottom + 22, FAINT, size=0.5, align=0.5)
        cv2.line(self.picture, (left, bottom), (right, bottom), FAINT)

    def line(self, hz: ArrayLike, db: ArrayLike, colour: Colour, thickness: int = 1) -> None:
        points = [self._points(hz, db)]
        cv2.polylines(self.picture, points, False, colour, thickness, cv2.LINE_AA, _SUBPIXEL_BITS)

    def fill(self, hz: ArrayLike, low_db: ArrayLike, high_db: ArrayLike, colour: Colour) -> None:
        outline = np.concatenate([self._points(hz, low_db), self._points(hz, high_db)[::-1]])
        cv2.fillPoly(self.picture, [outline], colour, cv2.LINE_AA, _SUBPIXEL_BITS)

    def _points(self, hz: ArrayLike, db: ArrayLike) -> NDArray[np.int32]:
        return (np.column_stack([self.x(hz), self.y(db)]) * 2**_SUBPIXEL_BITS).astype(np.int32)
