"""The history of a backtest: in memory, in intervals that grow with the recording."""

from collections import defaultdict
from itertools import pairwise

from monitor.alarms.records import AssetStatus
from monitor.detectors.contract import Diagnosis
from monitor.storage.history_database import MOST_KEYS
from monitor.storage.history_series import Interval, intervals, pack, step_for
from monitor.storage.history_sums import Collector, Sums, merged

POINTS = 500
_TICK_S = 5
"""Results of an unbroken recording come more often."""


class RecordingHistory:
    """Its times are seconds from the start of the recording."""

    def __init__(self) -> None:
        self.end_s = 0.0
        self._step_s = 1
        self._last: dict[str, tuple[AssetStatus, float]] = {}
        self._open: dict[str, tuple[int, Collector]] = {}
        self._closed: defaultdict[str, dict[int, Sums]] = defaultdict(dict)

    def add(
        self, asset: str, status: AssetStatus, diagnosis: Diagnosis | None, time_s: float
    ) -> None:
        time_s = self.end_s = max(self.end_s, time_s)  # a window may come a little late
        before, since_s = self._last.get(asset, (status, time_s))
        self._last[asset] = status, time_s
        # An interval that is shorter than the time between snapshots would be a gap.
        pause_s = time_s - since_s if time_s - since_s > _TICK_S else 0
        least_s = max(time_s / POINTS, pause_s, diagnosis.duration_s if diagnosis else 0)
        if least_s > self._step_s:
            self._step_s = step_for(least_s, 1)
        start_s = int(time_s // self._step_s * self._step_s)
        if asset not in self._open or self._open[asset][0] != start_s:
            self._close(asset)
            self._open[asset] = start_s, Collector()
        collector = self._open[asset][1]
        collector.hold(before, time_s - since_s)
        collector.hold(status, 0)
        if diagnosis:
            collector.measure(diagnosis)

    def series(self, asset: str) -> list[Interval]:
        self._close(asset)
        closed, step_s = self._closed[asset], self._step_s
        keys = sorted({key for sums in closed.values() for key in sums})[:MOST_KEYS]
        numbers = {key: number for number, key in enumerate(keys)}
        rows = [(start_s, step_s, pack(it, step_s, numbers)) for start_s, it in closed.items()]
        series = intervals(rows, keys, step_s)
        for it, following in pairwise(series):  # no part of a recording goes unwatched
            it.span_s = following.start_wall_s - it.start_wall_s
        return series

    def _close(self, asset: str) -> None:
        if asset in self._open:
            start_s, collector = self._open.pop(asset)
            closed = self._closed[asset]
            closed[start_s] = merged([closed.get(start_s, {}), collector.sums()])
