"""Finding a sound buffer that repeats bit for bit, as a hung driver's does."""

import numpy as np

from monitor.contract import Samples

_LONGEST_S = 2.01
_MARK = 32
"""So many samples of real sound never come twice."""


class StuckWatch:
    """Keeps a few samples of one channel, and looks for them in what follows."""

    def __init__(self) -> None:
        self.restart()

    def restart(self) -> None:
        """A recording that starts again may repeat itself."""
        self._mark: Samples | None = None
        self._age_s, self._stuck = 0.0, False

    def is_stuck(self, samples: Samples, rate_hz: int) -> bool:
        length = len(samples)
        if self._mark is not None and length >= _MARK:
            places = np.flatnonzero(samples[: length - _MARK + 1] == self._mark[0])
            places = places[self._age_s + places / rate_hz <= _LONGEST_S]
            places = places[samples[places + _MARK // 2] == self._mark[_MARK // 2]]
            if len(places):
                same = (samples[places[:, None] + np.arange(_MARK)] == self._mark).all(axis=1)
                if same.any():
                    self._age_s, self._stuck = -places[same][-1] / rate_hz, True
        if (self._mark is None or self._age_s > _LONGEST_S) and length >= _MARK:
            self._mark = samples[:_MARK].copy() if _is_noisy(samples[:_MARK]) else None
            self._age_s, self._stuck = 0.0, False
        self._age_s += length / rate_hz
        return self._stuck


def _is_noisy(samples: Samples) -> bool:
    """Near silence and a generator's pure tone may repeat by nature."""
    middle, sides = samples[1:-1].astype(float), samples[:-2].astype(float) + samples[2:]
    rest = sides - middle * (sides @ middle) / (middle @ middle + 1e-30)
    return len(np.unique(samples)) > 4 and bool(rest.std() > 1e-3 * middle.std())
