"""A machine's speeds over the time of a recording, from a CSV file."""

import csv
import math
from collections.abc import Iterator
from pathlib import Path

from monitor.capture.speed import interpret, number
from monitor.config.assets import Asset
from monitor.errors import InputError

_EXAMPLE = "Its first line is time_s,rpm and each other is like 3600,1480."


def read_speed_log(path: Path, asset: Asset) -> Iterator[tuple[float, float | None, bool]]:
    """Each row's time, rpm and run state."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            header = next((line for line in file if line.strip()), "").lower()
            delimiter = max(",;\t", key=header.count)
            names = [name.strip(' "\r\n') for name in header.split(delimiter)]
            if not {"time_s", "rpm"} <= set(names):
                raise InputError(f"{path}: lacks the column time_s or rpm. {_EXAMPLE}")
            last_s = -math.inf
            for row in csv.reader(file, delimiter=delimiter, skipinitialspace=True):
                if any(cell.strip() for cell in row):
                    yield (found := _row(path, row, names, asset, last_s))
                    last_s = found[0]
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}).") from None
    except (UnicodeError, csv.Error):
        raise InputError(f"{path}: is not UTF-8 text. Save it as CSV in UTF-8.") from None
    if last_s == -math.inf:
        raise InputError(f"{path}: has no rows. {_EXAMPLE}")


def _row(
    path: Path, row: list[str], names: list[str], asset: Asset, last_s: float
) -> tuple[float, float | None, bool]:
    place = f"{path}: the row {' '.join(row)[:60]!r}"
    cells = dict(zip(names, row, strict=False))
    try:
        time_s, speed = number(cells["time_s"].strip()), cells["rpm"]
    except (ValueError, KeyError):
        time_s = math.nan
    if not math.isfinite(time_s) or any(row[len(names) :]):
        raise InputError(f"{place} is not a time in seconds and a speed. {_EXAMPLE}")
    if time_s < last_s:
        raise InputError(f"{place} is earlier than the one before. Sort the rows by time.")
    try:
        return time_s, *interpret(speed, asset, 1)
    except ValueError as error:
        raise InputError(f"{place} has a speed that {error}.") from None
