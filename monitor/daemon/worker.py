"""The analysis thread, which sheds the oldest work fairly when it cannot keep up."""

import asyncio
import logging
import threading
from collections import deque
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from functools import partial
from typing import Any, TypeVar

_log = logging.getLogger(__name__)
_Value = TypeVar("_Value")
_Job = Callable[[], object]
MOST_ITEMS = 64
"""Taken at once. More would keep urgent jobs waiting."""


class Worker:
    """Runs urgent jobs first, and otherwise takes a batch, one item from each lane in turn."""

    def __init__(self, handle: Callable[[list[Any]], object], after: _Job) -> None:
        """`after` follows each job and each batch, before anyone learns that it is done."""
        self._handle, self._after = handle, after
        self._ready = threading.Condition()
        self._urgent: deque[_Job] = deque()
        self._lanes: dict[Hashable, deque[Any]] = {}
        self._stopping = False
        threading.Thread(target=self._run, name="analysis", daemon=True).start()

    def offer(self, lane: Hashable, item: object, *, capacity: int) -> bool:
        """Queue an item that may be shed, and say whether that shed the lane's oldest."""
        with self._ready:
            waiting = self._lanes.setdefault(lane, deque(maxlen=capacity))
            shed = len(waiting) == waiting.maxlen
            waiting.append(item)
            self._ready.notify()
        return shed

    def flush(self, lane: Hashable, last: object) -> None:
        """Make urgent a rare item that is never shed, and all that waits before it in its lane."""
        with self._ready:
            self.send(partial(self._handle, [*self._lanes.pop(lane, ()), last]))

    def send(self, job: _Job) -> None:
        """Queue a job that is never shed. Only rare events may come this way."""
        with self._ready:
            self._urgent.append(job)
            self._ready.notify()

    async def call(self, job: Callable[[], _Value]) -> _Value:
        """Run an urgent job, and give its result."""
        future: Future[_Value] = Future()

        def run() -> None:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(self._finish(job))
                except Exception as error:
                    future.set_exception(error)

        self.send(run)
        return await asyncio.wrap_future(future)

    def stop(self) -> None:
        with self._ready:
            self._stopping = True
            self._ready.notify()

    def _run(self) -> None:
        while job := self._take():
            try:
                self._finish(job)
            except Exception:
                _log.exception("The analysis hit a fault in bearing-monitor itself.")

    def _finish(self, job: Callable[[], _Value]) -> _Value:
        try:
            return job()
        finally:
            self._after()

    def _take(self) -> _Job | None:
        with self._ready:
            self._ready.wait_for(lambda: self._urgent or self._lanes or self._stopping)
            if self._stopping:
                return None
            if self._urgent:
                return self._urgent.popleft()
            batch: list[Any] = []
            while self._lanes and len(batch) < MOST_ITEMS:
                waiting = self._lanes.pop(lane := next(iter(self._lanes)))
                if len(waiting) > 1:
                    self._lanes[lane] = waiting
                batch.append(waiting.popleft())
            return partial(self._handle, batch)
