"""Whether greasing made the bearing quieter."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from monitor.baselines.sound import SoundBaseline
from monitor.contract import Samples
from monitor.detectors.measures import SoundMeasures
from monitor.dsp.bands import BROAD_CENTRES_HZ
from monitor.learning.model import Arrays


@dataclass(frozen=True, slots=True)
class GreasingThresholds:
    after_s: float = 1800
    """The running time that is compared, and at most six times `raise_s`."""
    fall_db: float = 1.5
    """A smaller change is none: stretches of one steady sound differ by this much."""
    raised_db: float = 3
    """The band that had risen most is compared if it rose this much, and else the whole sound."""


_AFTER_ROWS, _LATEST_ROWS, _FEWEST_ROWS = 30, 10, 3


class Greasing:
    """Keeps samples of the latest running: rows of broad levels, and last the speed or 0."""

    thresholds = GreasingThresholds()

    def __init__(self, baseline: SoundBaseline, raise_s: float) -> None:
        self._baseline, self._after_s = baseline, min(self.thresholds.after_s, 6 * raise_s)
        self._rows: deque[Samples] = deque(maxlen=_AFTER_ROWS + _LATEST_ROWS)
        self._before: Samples | None = None
        self._due_s = self._since_s = 0.0

    def begin(self) -> str | None:
        """The bearing has been greased. Gives a notice if there is nothing to compare with."""
        if self._before is None:
            if len(self._rows) < _FEWEST_ROWS:
                return "It has hardly been heard running, so the greasing's effect cannot be told."
            self._before = np.array(self._rows)
        self._rows.clear()
        self._since_s = 0.0
        return None

    def follow(self, measures: SoundMeasures, step_s: float, *, running: bool) -> str | None:
        """Take a window. Gives the result in words, once there has been enough running."""
        self._due_s -= step_s
        if running and self._due_s <= 1e-6:
            self._rows.append(np.append(measures.broad_db, np.float32(measures.measured_rpm or 0)))
            self._due_s = self._after_s / _AFTER_ROWS
        if self._before is None:
            return None
        waited_s, self._since_s = self._since_s, self._since_s + step_s
        if self._since_s >= self._after_s and len(self._rows) >= _FEWEST_ROWS:
            return self._result(self._before)
        if waited_s < self._after_s <= self._since_s:
            return "It has hardly run since the greasing. The effect is told once it has."
        return None

    def export(self, *, unfinished: bool) -> Arrays:
        if self._before is None and not unfinished:
            return {}
        arrays: Arrays = {"rows": np.array(self._rows), "since_s": np.array(self._since_s)}
        return arrays if self._before is None else arrays | {"before": self._before}

    def restore(self, arrays: Arrays) -> None:
        self._rows.extend(arrays.get("rows", ()))
        self._before, self._since_s = arrays.get("before"), float(arrays.get("since_s", 0))

    def _excess_db(self, rows: Samples) -> Samples:
        """Over what is healthy at each row's speed, where that is known."""
        levels_db = rows[:, :-1]
        if self._baseline.ready:
            healthy_db = [self._baseline.expected_db(it or None) for it in rows[:, -1]]
            levels_db = levels_db - np.array(healthy_db)
        return np.median(levels_db, axis=0)

    def _result(self, before: Samples) -> str:
        # The work may be logged a while after it was done, and the rise may be recent.
        spans = before[-_LATEST_ROWS:], before[: max(len(before) - _LATEST_ROWS, _FEWEST_ROWS)]
        before_db = max(map(self._excess_db, spans), key=np.nanmean)
        limits, after_db = self.thresholds, self._excess_db(np.array(self._rows))
        learned = self._baseline.ready
        self._before, band, what = None, -1, "the sound"
        if learned and np.nanmax(before_db[:-1]) >= limits.raised_db:
            band = int(np.nanargmax(before_db[:-1]))
            what += f" near {BROAD_CENTRES_HZ[band]:.0f} Hz"
        fall_db, left_db = before_db[band] - after_db[band], after_db[band]
        if fall_db >= limits.fall_db:
            text = f"After greasing, {what} fell by {fall_db:.1f} dB."
        elif fall_db <= -limits.fall_db:
            text = f"After greasing, {what} rose by {-fall_db:.1f} dB. Check for too much grease."
        else:
            text = f"After greasing, {what} did not fall ({-fall_db:+.1f} dB)."
        if learned and left_db >= limits.raised_db:
            text += f" It is still {left_db:.0f} dB over healthy, so grease alone has not cured it."
        return text
