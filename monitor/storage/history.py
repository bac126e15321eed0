"""The daemon's history: gathered in memory and written behind, so its failure stops nothing."""

import asyncio
import logging
import math
import sqlite3
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import Any

from monitor.alarms.records import AssetStatus
from monitor.clock import within
from monitor.detectors.contract import Diagnosis
from monitor.errors import InputError
from monitor.problems import Problems
from monitor.records import Moment
from monitor.storage import database
from monitor.storage.events import Event, identified
from monitor.storage.history_database import INTERVAL_S, Part
from monitor.storage.history_file import Batch, HistoryFile
from monitor.storage.history_series import Interval
from monitor.storage.history_sums import Collector

_log = logging.getLogger(__name__)

WRITE_S = 840
"""The most that a power cut loses of the measurements. Events are written at once."""
RETRY_S = 30
SILENCE_S = 30
"""Each asset reports once a second. A longer silence than this was not watched."""
CAPACITY = 4000
"""How many intervals, and how many events, wait for a disk that refuses. The oldest go first."""
_OPEN_EACH = WRITE_S // INTERVAL_S + 2


class History:
    """Use it only on the event loop. Without a daemon, read with `HistoryFile`."""

    def __init__(self, state_dir: Path, problems: Problems) -> None:
        self._file, self._problems = HistoryFile(state_dir), problems
        self._open: defaultdict[tuple[str, int], Collector] = defaultdict(Collector)
        self._last: dict[str, tuple[AssetStatus, float]] = {}
        self._present_s = 0
        self._unwritten = Batch()
        self._urgent, self._disk = asyncio.Event(), asyncio.Lock()
        self._failing = False
        self._loss: str | None = None
        self._refused = False

    def add(self, asset: str, status: AssetStatus, diagnosis: Diagnosis | None, at: Moment) -> None:
        """Take each result of the analysis."""
        self._present_s = int(at.wall_s // INTERVAL_S) * INTERVAL_S
        collector = self._open[asset, self._present_s]
        if len(self._open) > CAPACITY + _OPEN_EACH * len(self._last):  # the disk hangs
            del self._open[next(iter(self._open))]
            self._problems.dropped["history"] += 1
        before, since_s = self._last.get(asset, (status, at.time_s))
        self._last[asset] = status, at.time_s
        if at.time_s - since_s < SILENCE_S:
            collector.hold(before, at.time_s - since_s)
        if status.damage.stage > before.damage.stage or status.state != before.state:
            collector.hold(status, 0)  # it shows at once
        if diagnosis:
            try:
                collector.measure(diagnosis)
            except (TypeError, ValueError, AttributeError):
                if not self._refused:
                    _log.exception("A measurement of %s is not as its detector declares.", asset)
                self._refused = True

    def add_event(self, event: Event) -> None:
        """One that is added again counts once."""
        self._unwritten.events.append(identified(event))
        self._shorten(self._unwritten.events)
        self._urgent.set()

    def rename(self, old: str, new: str) -> None:
        self._unwritten.parts += [(*key, it.sums()) for key, it in self._open.items()]
        self._open.clear()
        self._last.pop(old, None)
        self._unwritten = _joined(self._unwritten, Batch(renames=[(old, new)]))
        self._urgent.set()

    async def series(
        self,
        asset: str,
        since_wall_s: float = -math.inf,
        until_wall_s: float = math.inf,
        points: int | None = None,
    ) -> list[Interval]:
        """As `HistoryFile.series`, with the interval in progress."""
        async with self._disk:
            parts = [it for it in self._unwritten.parts if it[0] == asset]
            parts += [(*key, it.sums()) for key, it in self._open.items() if key[0] == asset]
            unwritten = Batch(list(self._unwritten.renames), parts)
            return await asyncio.to_thread(
                self._file.series, asset, since_wall_s, until_wall_s, points, unwritten
            )

    async def events(
        self,
        asset: str | None = None,
        since_wall_s: float = -math.inf,
        until_wall_s: float = math.inf,
        limit: int | None = None,
        kinds: Collection[str] | None = None,
    ) -> list[Event]:
        """As `HistoryFile.events`, with those that wait to be written."""
        async with self._disk:
            unwritten = Batch(list(self._unwritten.renames), events=list(self._unwritten.events))
            return await asyncio.to_thread(
                self._file.events, asset, since_wall_s, until_wall_s, limit, kinds, unwritten
            )

    async def flush(self) -> str | None:
        """Put everything into `history.db`. Gives the reason if that fails, and never raises."""
        return await asyncio.shield(self._write(whole=True))

    async def checkpoint(self) -> str | None:
        """As `flush`, but measurements may go only as far as `history.log`, which costs less."""
        return await asyncio.shield(self._write(whole=False))

    async def run(self) -> None:
        await self.flush()  # an early write shows a bad disk
        while True:
            if self._failing:
                await asyncio.sleep(RETRY_S)
            else:
                await within(self._urgent, WRITE_S)
            await self.checkpoint()

    async def _write(self, *, whole: bool) -> str | None:
        async with self._disk:
            self._urgent.clear()
            # Each retry would otherwise add a part for each asset, and soon fill the queue.
            present_s = self._present_s if self._failing and not whole else None
            closed = {key: self._open.pop(key) for key in list(self._open) if key[1] != present_s}
            batch, self._unwritten = self._unwritten, Batch()
            problem = None
            try:
                await asyncio.to_thread(self._store, batch, closed, whole)
            except Exception as error:
                self._unwritten = _joined(batch, self._unwritten)
                self._shorten(self._unwritten.parts)
                self._shorten(self._unwritten.events)
                cause = getattr(error, "strerror", error)
                problem = (
                    str(error)
                    if isinstance(error, InputError)
                    else f"{self._file.path} cannot be written ({cause}). Monitoring and alerts go "
                    "on, but history will have a gap unless the disk is mended soon."
                )
            self._failing = problem is not None
            self._problems.report("history", problem or self._loss)
            return problem

    def _store(self, batch: Batch, closed: dict[tuple[str, int], Collector], whole: bool) -> None:
        batch.parts += [(*key, it.sums()) for key, it in closed.items()]
        self._file.path.parent.mkdir(parents=True, exist_ok=True)
        try:
            if whole or batch.renames or batch.events:
                self._file.write(batch)
            else:
                self._file.append(batch.parts)
        except sqlite3.DatabaseError as error:
            if not (hasattr(error, "sqlite_errorcode") and database.is_damage(error)):
                raise
            kept = database.set_aside(self._file.path)
            self._loss = (
                f"{self._file.path} was corrupt ({error}), and is kept as {kept.name}. "
                "History goes on with what could be read of it."
            )
            self._file.salvage(kept)
            self._file.write(batch)

    def _shorten(self, queue: list[Any]) -> None:
        self._problems.dropped["history"] += len(queue[:-CAPACITY])
        del queue[:-CAPACITY]


def _joined(earlier: Batch, later: Batch) -> Batch:
    parts: list[Part] = earlier.parts
    events = earlier.events
    for old, new in later.renames:
        parts = [(new, *it[1:]) if it[0] == old else it for it in parts]
        events = [it | {"asset": new} if it["asset"] == old else it for it in events]
    return Batch(earlier.renames + later.renames, parts + later.parts, events + later.events)
