"""Frames from matrices of temperatures, as CSV or as floating-point images."""

import re
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from monitor.capture.number_tables import NumberTable
from monitor.capture.validation import MAX_PIXELS
from monitor.contract import Frame
from monitor.errors import InputError
from monitor.records import ZERO_C

Unit = Literal["C", "F", "K"]
_STATED: dict[Unit, str] = {
    "C": r"(?:[°\ufffd\[(]|deg\w* ?)C\b|celsius",
    "F": r"(?:[°\ufffd\[(]|deg\w* ?)F\b|fahrenheit",
    "K": r"[\[(]K\b|kelvin",
}
_WARMEST_ROOM_C = 45


def read_temperatures(path: Path, unit: Unit | None) -> Frame:
    table, rows = NumberTable(path), []
    if table.columns < 8:
        raise InputError(f"{path}: holds no matrix of temperatures, with a row for each line.")
    for chunk in table.chunks():
        rows.append(chunk)
        if len(rows) * chunk.size > MAX_PIXELS:
            raise InputError(f"{path}: has over {MAX_PIXELS // 10**6} million temperatures.")
    stated = (it for it, text in _STATED.items() if re.search(text, table.heading, re.IGNORECASE))
    values = np.concatenate(rows)
    # Some tools number the columns and the rows.
    values = values[int(len(values) > 2 and (np.diff(values[0, 1:]) == 1).all()) :]
    values = values[:, int(len(values) > 2 and (np.diff(values[:, 0]) == 1).all()) :]
    return from_degrees(path, values, unit or next(stated, None))


def from_degrees(path: Path, values: NDArray[Any], unit: Unit | None, offset_s: float = 0) -> Frame:
    """Without a unit, the coolest tenth must be a room's temperature in just one of them."""
    if not np.isfinite(values).all():
        raise InputError(f"{path}: holds values that are no numbers. Export it again.")
    coolest = float(np.quantile(values, 0.1))
    if unit is None and values.max() > 1 and coolest < _WARMEST_ROOM_C:
        unit = "C"
    elif unit is None and ZERO_C - 60 < coolest < ZERO_C + _WARMEST_ROOM_C:
        unit = "K"
    elif unit is None:
        raise InputError(
            f"{path}: its values, from {values.min():.4g} to {values.max():.4g}, are in an unknown "
            "unit. Give C, F or K with --temperature-unit, or a replay's temperature_unit."
        )
    celsius = {"C": values, "F": (values - 32) / 1.8, "K": values - ZERO_C}[unit]
    return from_kelvin(celsius + ZERO_C, offset_s)


def from_kelvin(kelvin: NDArray[Any], offset_s: float) -> Frame:
    scale = 0.01 if kelvin.max() < 655 else 0.1
    return Frame(np.clip(np.rint(kelvin / scale), 0, 65_535).astype(np.uint16), scale, offset_s)
