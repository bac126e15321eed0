"""Text files of numbers, as vibration collectors and thermal tools export them."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from monitor.errors import InputError

_CELL = r"[-+]?(?:\d+[.,]?\d*|\.\d+)(?:[eE][-+]?\d+)?"
# FLIR's tools begin the first row with "Frame 1", and the others with an empty cell.
_LABEL = re.compile(r"^(?:Frame \d+)?[,;\t]", re.IGNORECASE)
_BLANK = " \t\r\n,;"
_MOST_HEADING_LINES, _LONGEST_LINE, _CHUNK_CELLS = 200, 200_000, 100_000


class NumberTable:
    """Rows of numbers under a heading of any text. Raises OSError if the file cannot be read."""

    def __init__(self, path: Path) -> None:
        self._path = path
        lines = list(itertools.islice(self._lines(), _MOST_HEADING_LINES + 20))
        self.heading, self.columns = "", 0
        """The text above the numbers, and their width, which is 0 if there are none."""
        for self._skipped, line in enumerate(lines[:_MOST_HEADING_LINES]):
            rows = lines[self._skipped :]
            self._delimiter = self._delimiter_of(rows, lines[: self._skipped])
            widths = [self._width(row) for row in rows[:2]]
            if widths[0] and widths[0] == widths[-1]:
                self.columns = widths[0]
                return
            self.heading += line + "\n"

    def chunks(self) -> Iterator[NDArray[np.float64]]:
        lines = itertools.islice(self._lines(), self._skipped, None)
        while rows := list(itertools.islice(lines, 1 + _CHUNK_CELLS // self.columns)):
            plain = rows if self._delimiter == "," else [row.replace(",", ".") for row in rows]
            try:
                table = np.loadtxt(plain, delimiter=self._delimiter, ndmin=2, comments=None)
            except ValueError:
                table = np.empty((0, 0))
            if table.shape[1] != self.columns or not np.isfinite(table).all():
                odd = next((row for row in rows if self._width(row) != self.columns), rows[0])
                raise InputError(
                    f"{self._path}: the row {odd[:60]!r} is not {self.columns} number(s), as the "
                    "first is. Mend or remove it."
                )
            yield table

    def _lines(self) -> Iterator[str]:
        with self._path.open(encoding="utf-8-sig", errors="replace") as file:
            while line := file.readline(_LONGEST_LINE):
                if line := _LABEL.sub("", line.replace('"', "").rstrip(_BLANK)).strip():
                    yield line

    def _width(self, row: str) -> int:
        cells = row.split(self._delimiter)
        return len(cells) * all(re.fullmatch(_CELL, cell.strip()) for cell in cells)

    @staticmethod
    def _delimiter_of(rows: list[str], heading: list[str]) -> str | None:
        if found := next((it for it in ";\t" if it in rows[0]), None):
            return found
        # One column with decimal commas looks like two columns of whole numbers.
        whole = all(re.fullmatch(r"-?\d+(,\d+([eE][-+]?\d+)?)?", row) for row in rows)
        one_name = not heading or "," not in heading[-1]
        repeats = len({row.partition(",")[0] for row in rows}) < len(rows)
        return None if "," not in rows[0] or (whole and one_name and repeats) else ","
