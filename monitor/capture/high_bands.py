"""The levels above the band that a window's samples keep, from the source's own samples."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from monitor.contract import Samples
from monitor.records import HIGH_EDGES_HZ

_FRAME_S = 0.005
"""Short, since the narrowest band is 600 Hz wide."""
_MOST_WAITING = 2**16
"""So many samples still fit in the processor's cache."""


class HighBands:
    """One unbroken stream of all channels. Frames lie on a grid, however the stream is cut."""

    def __init__(self, rate_hz: int, channels: int) -> None:
        self._rate_hz, self._length = rate_hz, 2 ** round(np.log2(_FRAME_S * rate_hz))
        edges_hz = HIGH_EDGES_HZ[rate_hz / 2 >= HIGH_EDGES_HZ]
        self._edges = np.rint(edges_hz * self._length / rate_hz).astype(np.intp)
        bins = (np.arange(self._length) + 1) // 2
        bands = (self._edges[:-1] <= bins[:, None]) & (bins[:, None] < self._edges[1:])
        used = np.flatnonzero(bands.any(axis=1))
        self._parts = np.s_[used[0] : used[-1] + 1] if len(used) else np.s_[:0]
        self._bands = bands[self._parts].astype(np.float32)
        taper = np.hanning(self._length)
        self._taper = (taper * (2 / self._length / (taper @ taper)) ** 0.5).astype(np.float32)
        self._waiting: list[NDArray[Any]] = []
        self._powers = np.empty((channels, 0, max(len(edges_hz) - 1, 0)), np.float32)
        self._ones = np.ones(rate_hz // self._length + 1, np.float32)
        self._first = 0

    def push(self, samples: Samples) -> None:
        if len(self._edges) > 1 and len(samples):
            self._waiting.append(cv2.transpose(samples))
            if sum(it.size for it in self._waiting) >= _MOST_WAITING:
                self._transform()

    def levels_db(self, row: int, start: int) -> Samples:
        """Of the second from this sample on. Bands that the source lacks are NaN."""
        levels_db = np.full(len(HIGH_EDGES_HZ) - 1, np.nan, np.float32)
        if len(self._edges) > 1:
            low, high = -(-start // self._length), (start + self._rate_hz) // self._length
            if high > self._first + self._powers.shape[1]:
                self._transform()
            frames = self._powers[row, low - self._first : high - self._first]
            power = self._ones[: len(frames)] @ frames / len(frames)
            levels_db[: len(power)] = 10 * np.log10(power + 1e-20)
        return levels_db

    def forget_before(self, sample: int) -> None:
        count = min(max(sample // self._length - self._first, 0), self._powers.shape[1])
        self._powers, self._first = self._powers[:, count:], self._first + count

    def _transform(self) -> None:
        rows = np.concatenate(self._waiting, axis=1)
        whole = rows.shape[1] // self._length * self._length
        self._waiting = [rows[:, whole:].copy()]
        if not whole:
            return
        frames = rows[:, :whole].reshape(len(rows), -1, self._length) * self._taper
        frames = frames.reshape(-1, self._length)
        # OpenCV packs each row as Re0, Re1, Im1 and so on.
        parts = cv2.dft(frames, frames, cv2.DFT_ROWS)[:, self._parts]
        powers = (np.square(parts) @ self._bands).reshape(len(rows), -1, self._bands.shape[1])
        self._powers = np.concatenate([self._powers, powers], axis=1)
