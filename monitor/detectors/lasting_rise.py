"""For each band, how long each size of rise has shown."""

import numpy as np

from monitor.contract import Samples
from monitor.detectors.persistence import Persistence
from monitor.dsp.bands import BROAD_CENTRES_HZ

_STEP_DB = 0.5
STEPS_DB = np.arange(_STEP_DB, 60.1, _STEP_DB, dtype=np.float32)[:, None]
MEMORY = 1.5
"""Time is counted up to this many times the wait, so that a rise that has gone is forgotten."""
NO_RISE_DB = np.zeros(len(BROAD_CENTRES_HZ), np.float32)


class LastingRise:
    """Only the steps that have lately been reached are held, which in health are few."""

    def __init__(self, times_s: Samples | None = None) -> None:
        self._counts = Persistence((0, len(NO_RISE_DB)))
        if times_s is not None:
            self._counts.times_s = times_s

    @property
    def times_s(self) -> Samples:
        return self._counts.times_s

    def add(self, rise_db: Samples, step_s: float, waits_s: Samples, *, judged: bool) -> None:
        """`waits_s` has a row for each step."""
        counts, most_db = self._counts, float(rise_db[rise_db.argmax()])
        reached = min(int(most_db / _STEP_DB), len(STEPS_DB))
        if (held := counts.times_s.shape[1]) < reached:
            new = np.zeros((2, reached - held, len(rise_db)), np.float32)
            counts.times_s = np.concatenate([counts.times_s, new], axis=1)
        elif held > reached and not np.count_nonzero(counts.times_s[:, -1]):
            counts.times_s = counts.times_s[:, :-1]
        if held := counts.times_s.shape[1]:
            counts.add(rise_db >= STEPS_DB[:held], step_s, MEMORY * waits_s[:held], judged=judged)

    def lasting_db(self, waits_s: Samples) -> Samples:
        """In each band, the largest rise that has shown for as long as it must."""
        held = self.times_s.shape[1]
        if not (held and np.count_nonzero(lasted := self._counts.shown_s >= waits_s[:held])):
            return NO_RISE_DB
        return (lasted * STEPS_DB[:held]).max(axis=0)
