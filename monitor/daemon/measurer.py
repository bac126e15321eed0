"""The part of each window's work that needs nothing of its asset's past, done in batches."""

import contextlib
import logging
import os
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

from monitor.acoustic.batches import BATCH
from monitor.detectors.measures import SoundMeasures, measure_windows
from monitor.errors import InputError
from monitor.records import Window

if TYPE_CHECKING:
    from monitor.daemon.measuring_process import MeasuringProcess

_log = logging.getLogger(__name__)
_Item = TypeVar("_Item")

Request = tuple[Window, Any]
"""A window, and the model to ask or None."""
BUSY_SHARE = 0.15
"""Models that take this share of a core move to a second process. It costs 50 MB."""
_BUSY_S, _RETRY_S = 0.05, 60.0
_AHEAD = 3
"""So many batches wait in that process, so that a slow step on either side stalls neither."""
_MOST_ITEMS = 100 * BATCH


@dataclass(slots=True)
class _Group:
    """The windows of a batch that share a model and a source rate."""

    model: Any
    places: list[int] = field(default_factory=list)
    windows: list[Window] = field(default_factory=list)
    ticket: "tuple[MeasuringProcess, int] | None" = None


class Measurer:
    """The results are the same with or without the second process, and whenever that fails."""

    def __init__(self, models: Iterable[Any]) -> None:
        self._models = list({id(it): it for it in models}.values())
        self._process: MeasuringProcess | None = None
        self._busy_s, self._since_s = 0.0, time.monotonic()

    def measured(
        self, items: Iterable[_Item], request_of: Callable[[_Item], Request | None]
    ) -> Iterator[tuple[_Item, SoundMeasures | None]]:
        """Each item in order, with its window's measures unless its batch failed.

        It reads ahead, but raises an InputError from the items only after all that came before.
        """
        begun: deque[tuple[list[_Item], list[_Group]]] = deque()
        batch: list[_Item] = []
        requests: dict[int, Request] = {}
        failure = None
        try:
            for item in items:
                if request := request_of(item):
                    requests[len(batch)] = request
                batch.append(item)
                if len(requests) == BATCH or len(batch) == _MOST_ITEMS:
                    begun.append((batch, self._begin(requests)))
                    batch, requests = [], {}
                    while len(begun) > (_AHEAD if self._process else 0):
                        yield from self._finish(*begun.popleft())
        except InputError as error:
            failure = error
        begun.append((batch, self._begin(requests)))
        while begun:
            yield from self._finish(*begun.popleft())
        if failure:
            raise failure

    def close(self) -> None:
        if self._process:
            self._process.close()
        self._process = None

    def _begin(self, requests: dict[int, Request]) -> list[_Group]:
        groups: dict[tuple[int, int], _Group] = {}
        for place, (window, model) in requests.items():
            if (key := (id(model), window.source_rate_hz)) not in groups:
                groups[key] = _Group(model)
            groups[key].places.append(place)
            groups[key].windows.append(window)
        for group in groups.values():
            if group.model and (process := self._process):
                with self._surviving():
                    if (ticket := process.offer(group.windows, group.model)) is not None:
                        group.ticket = process, ticket
        return list(groups.values())

    def _finish(
        self, batch: Sequence[_Item], groups: list[_Group]
    ) -> Iterator[tuple[_Item, SoundMeasures | None]]:
        measures: dict[int, SoundMeasures] = {}
        for group in groups:
            # Each is then tried alone, which names the sensor that cannot be analysed.
            with contextlib.suppress(Exception):
                measures |= zip(group.places, self._measures(group), strict=True)
        return ((item, measures.get(place)) for place, item in enumerate(batch))

    def _measures(self, group: _Group) -> list[SoundMeasures]:
        if group.ticket and (process := group.ticket[0]) is self._process:
            with self._surviving():
                return process.take(group.ticket[1], group.windows)
        before_s = time.thread_time()
        measures = measure_windows(group.windows, group.model)
        if group.model and not self._process:
            self._note_work(time.thread_time() - before_s)
        return measures

    def _note_work(self, spent_s: float) -> None:
        self._busy_s += spent_s
        if self._busy_s < _BUSY_S or (now_s := time.monotonic()) < self._since_s:
            return
        busy = self._busy_s >= BUSY_SHARE * (now_s - self._since_s)
        self._busy_s, self._since_s = 0.0, now_s
        if busy and len(os.sched_getaffinity(0)) > 1:
            from monitor.daemon.measuring_process import MeasuringProcess

            with self._surviving():
                self._process = MeasuringProcess(self._models)

    @contextlib.contextmanager
    def _surviving(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            _log.info("The models run in the main process, since their own failed (%r).", error)
            self.close()
            self._since_s = time.monotonic() + _RETRY_S
