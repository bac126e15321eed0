"""Text and line charts, drawn with OpenCV so that the daemon needs no plotting library."""

import contextlib
import math
import subprocess
from bisect import bisect
from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from monitor.outputs.pictures import Picture

Colour = tuple[int, int, int]
"""Blue, green and red."""
INK: Colour = (48, 36, 28)
FAINT: Colour = (110, 98, 88)
GRID: Colour = (238, 233, 229)
WIDTH, MARGIN = 720, 24
TEXT_PX = 22
"""At this size, a sheet that is shrunk to a phone's width can still be read."""
_SUBPIXEL_BITS = 4
_PAST_LATIN = "\u0180"
"""OpenCV's own font has all the letters before this one, and few after it."""


class Sheet:
    """A white picture, filled from the top. `y` is how far down that has got."""

    def __init__(self, users_words: str, most_height: int) -> None:
        self.picture: Picture = np.full((most_height, WIDTH, 3), 255, np.uint8)
        self.y = MARGIN
        self._font = cv2.FontFace(_font_for(users_words))

    def finished(self) -> Picture:
        return self.picture[: self.y + MARGIN]

    def width_of(self, words: str, size: int = TEXT_PX, *, bold: bool = False) -> int:
        return cv2.getTextSize((0, 0), words, (0, 0), *self._style(size, bold))[2]

    def text(
        self,
        words: str,
        x: float,
        y: float,
        colour: Colour = INK,
        *,
        size: int = TEXT_PX,
        bold: bool = False,
        align: float = 0,
    ) -> int:
        """Write one line and return where it ends. `align` is 0 for left, 0.5 centred, 1 right."""
        width = self.width_of(words, size, bold=bold)
        left = round(min(max(x - align * width, 0), max(WIDTH - width, 0)))
        cv2.putText(self.picture, words, (left, round(y)), colour, *self._style(size, bold))
        return left + width

    def paragraph(
        self,
        words: str,
        colour: Colour = INK,
        *,
        size: int = TEXT_PX,
        bold: bool = False,
        most_lines: int = 3,
    ) -> None:
        """Lines break at spaces, or anywhere in a script that has none."""
        rest = " ".join(words.split())
        for number in range(1, most_lines + 1):
            line = rest[: self._fitting(rest, size, bold)]
            if line != rest and " " in line[len(line) // 2 :]:
                line = line.rpartition(" ")[0]
            rest, self.y = rest[len(line) :].lstrip(), self.y + round(1.35 * size)
            line += "..." if rest and number == most_lines else ""
            self.text(line, MARGIN, self.y - 0.35 * size, colour, size=size, bold=bold)
            if not rest:
                return

    def _fitting(self, words: str, size: int, bold: bool) -> int:
        """How many characters fit between the margins."""
        ends = range(1, min(len(words), WIDTH // 5) + 1)
        room = WIDTH - 2 * MARGIN
        return bisect(ends, room, key=lambda end: self.width_of(words[:end], size, bold=bold))

    def _style(self, size: int, bold: bool) -> tuple[cv2.FontFace, int, int]:
        return self._font, size, 600 if bold else 400


def _font_for(words: str) -> str:
    """The file of the box's font that has the most of these letters."""
    if codes := " ".join(f"{ord(it):x}" for it in set(words) if it >= _PAST_LATIN):
        command = ["fc-match", "--format=%{file}", f"sans:charset={codes}"]
        with contextlib.suppress(OSError, subprocess.SubprocessError):  # it may have no fonts
            return subprocess.check_output(command, text=True, timeout=30) or "sans"
    return "sans"


def round_ticks(low: float, high: float, count: int) -> list[float]:
    """At most about `count` round numbers from low to high."""
    rough = (high - low) / count
    unit = 10.0 ** math.floor(math.log10(rough))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough)
    return [step * index for index in range(math.ceil(low / step), math.floor(high / step) + 1)]


@dataclass(frozen=True, slots=True)
class Chart:
    sheet: Sheet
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

    @property
    def picture(self) -> Picture:
        return self.sheet.picture

    def grid(self, ticks_hz: Iterable[float]) -> None:
        left, top, right, bottom = self.box
        for db in round_ticks(*self.span_db, 5):
            y = round(float(self.y(db)))
            cv2.line(self.picture, (left, y), (right, y), GRID)
            self.sheet.text(f"{db:g}", left - 8, y + 7, FAINT, size=20, align=1)
        for hz in ticks_hz:
            x = round(float(self.x(hz)))
            cv2.line(self.picture, (x, top), (x, bottom), GRID)
            label = f"{hz / 1000:g} kHz" if hz >= 1000 else f"{hz:g} Hz"
            self.sheet.text(label, x, bottom + 26, FAINT, size=20, align=0.5)
        cv2.line(self.picture, (left, bottom), (right, bottom), FAINT)

    def line(self, hz: ArrayLike, db: ArrayLike, colour: Colour, thickness: int = 1) -> None:
        points = [self._points(hz, db)]
        cv2.polylines(self.picture, points, False, colour, thickness, cv2.LINE_AA, _SUBPIXEL_BITS)

    def fill(self, hz: ArrayLike, low_db: ArrayLike, high_db: ArrayLike, colour: Colour) -> None:
        outline = np.concatenate([self._points(hz, low_db), self._points(hz, high_db)[::-1]])
        cv2.fillPoly(self.picture, [outline], colour, cv2.LINE_AA, _SUBPIXEL_BITS)

    def _points(self, hz: ArrayLike, db: ArrayLike) -> NDArray[np.int32]:
        return (np.column_stack([self.x(hz), self.y(db)]) * 2**_SUBPIXEL_BITS).astype(np.int32)
