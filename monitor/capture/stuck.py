"""Finding a sound buffer that repeats bit for bit, as a hung driver's does."""

import numpy as np
from numpy.typing import NDArray

from monitor.contract import Samples

_LONGEST_S = 2.01
_MARK = 32
"""So many samples of real sound never come twice."""


class StuckWatch:
    """Keeps a few samples of each channel, and looks for them in what follows."""

    def __init__(self, channels: int) -> None:
        self._marks = np.full((channels, _MARK), np.nan, np.float32)
        self._odd = np.zeros(channels, np.intp)
        """The place in each mark that differs most from its first sample."""
        self._ages_s = np.full(channels, np.inf)
        self._stuck = np.zeros(channels, np.bool_)

    def stuck(self, samples: Samples, rate_hz: int) -> NDArray[np.bool_]:
        """Take a block, and say which of its channels are stuck."""
        if len(samples) >= _MARK:
            self._search(samples, rate_hz)
            if (due := self._ages_s > _LONGEST_S).any():
                marks = samples[:_MARK, due].T
                noisy = _is_noisy(marks)
                self._marks[due] = np.where(noisy[:, None], marks, np.nan)
                self._odd[due] = np.abs(marks - marks[:, :1]).argmax(axis=1)
                self._ages_s[due], self._stuck[due] = np.where(noisy, 0, np.inf), False
        self._ages_s += len(samples) / rate_hz
        return self._stuck

    def _search(self, samples: Samples, rate_hz: int) -> None:
        hits = samples[: len(samples) - _MARK + 1] == self._marks[:, 0].copy()
        places, channels = np.divmod(np.flatnonzero(hits), len(self._marks))
        odd = self._odd[channels]
        likely = samples[places + odd, channels] == self._marks[channels, odd]
        if not likely.any():
            return
        places, channels = places[likely], channels[likely]
        found = samples[places[:, None] + np.arange(_MARK), channels[:, None]]
        same = (found == self._marks[channels]).all(axis=1)
        same &= self._ages_s[channels] + places / rate_hz <= _LONGEST_S
        self._ages_s[channels[same]], self._stuck[channels[same]] = -places[same] / rate_hz, True


def _is_noisy(marks: Samples) -> NDArray[np.bool_]:
    """Near silence and a generator's pure tone may repeat by nature."""
    wide = marks.astype(float)
    middle, sides = wide[:, 1:-1], wide[:, :-2] + wide[:, 2:]
    tone = np.vecdot(sides, middle) / (np.vecdot(middle, middle) + 1e-30)
    rest, whole = np.array([sides - middle * tone[:, None], middle]).var(axis=-1)
    ordered = np.sort(marks)
    return ((ordered[:, 1:] != ordered[:, :-1]).sum(axis=1) >= 4) & (rest > 1e-6 * whole)
