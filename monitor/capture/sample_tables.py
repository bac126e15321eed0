"""Samples from a vibration collector's CSV file, in its own unit."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from monitor.capture.number_tables import NumberTable
from monitor.contract import Samples
from monitor.errors import InputError

_MOST_UNEVEN = 0.02


def read_samples(path: Path, rate_hz: int | None) -> Iterator[tuple[Samples, int]]:
    """Each further column is a channel. A first one that only rises is a time or a count."""
    table = NumberTable(path)
    if not table.columns:
        raise InputError(f"{path}: holds no column of numbers. Save it as CSV in UTF-8.")
    first = None
    for chunk in table.chunks():
        if first is None:
            times = chunk[:, 0]
            first = int(table.columns > 1 and times[-1] > times[0] and (np.diff(times) >= 0).all())
            rate_hz = rate_hz or (_rate_hz(path, times, table.heading) if first else None)
        if not rate_hz:
            raise InputError(
                f"{path}: has no time column. Give its sample rate with --sample-rate, or as "
                "sample_rate in a replay source."
            )
        yield chunk[:, first:].astype(np.float32), rate_hz


def _rate_hz(path: Path, times: NDArray[np.float64], heading: str) -> int | None:
    step, start = np.polyfit(np.arange(len(times)), times - times[0], 1)
    if np.array_equal(np.diff(times), np.ones(len(times) - 1)):
        return None
    if np.abs(
        times - times[0] - start - step * np.arange(len(times))
    ).max() > _MOST_UNEVEN * np.ptp(times):
        raise InputError(f"{path}: its times are not evenly spaced. Export one unbroken recording.")
    names = heading.strip().rpartition("\n")[2].lower()
    unit = re.search(r"(?<![a-z])(m|u|µ)s(?:ec)?(?![a-z2²^])", re.split("[,;\t]", names)[0])
    return round((1 if unit is None else 1e3 if unit[1] == "m" else 1e6) / step)
