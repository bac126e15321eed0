"""Alerts that an output has not delivered yet: stored, and in order for each asset."""

import asyncio
import json
import logging
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from monitor.problems import Problems
from monitor.storage.store import Store

_log = logging.getLogger(__name__)

CAPACITY = 10_000
_IMPORTANCE = {"test": 0, "notice": 0, "sensor": 1}
"""All other kinds rank above these."""
_BROKER, _KIND = "mqtt", "outbox"
"""The broker's records are of this kind, and each other output's of `outbox/NAME`."""


@dataclass(frozen=True, slots=True)
class Queued:
    key: str
    asset: str
    kind: str
    text: bytes
    subject: tuple[str, str]
    """A later alert on the same subject supersedes it."""

    @property
    def lane(self) -> tuple[str, bool]:
        """Order is kept within it. Notices go apart, so that refused ones hold up no alert."""
        return self.asset, self.kind == "notice"


class AlertQueue:
    """One output's place in the outbox."""

    def __init__(self, kind: str, store: Store, problems: Problems, capacity: int) -> None:
        self.filled = asyncio.Event()
        self._kind, self._store, self._problems, self._capacity = kind, store, problems, capacity
        self._queued: dict[str, Queued] = {}
        self._lanes: dict[tuple[str, bool], deque[Queued]] = {}
        for key, payload in store.objects(kind).items():
            self._enter(key, payload)

    def __len__(self) -> int:
        return len(self._queued)

    def __iter__(self) -> Iterator[Queued]:
        """All that wait, oldest first. Await `heads` before sending any."""
        return iter(list(self._queued.values()))

    def add(self, text: bytes) -> None:
        self._enter(self._store.append(self._kind, text), json.loads(text))
        if len(self._queued) > self._capacity:
            self.remove(self._least_needed())
            self._problems.dropped["outbox"] += 1
            _log.error("The outbox is full, so old alerts are being dropped.")
        self.filled.set()

    def remove(self, alert: Queued) -> None:
        if self._queued.get(alert.key) is alert:
            del self._queued[alert.key]
            self._lanes[alert.lane].remove(alert)
            self._store.delete(self._kind, alert.key)

    def holds(self, alert_id: str) -> bool:
        return any(alert_id.encode() in alert.text for alert in self._queued.values())

    async def heads(self) -> list[Queued]:
        """Each asset's oldest alert and notice, once stored: an id must outlast a crash."""
        self.filled.clear()
        heads = sorted((lane[0] for lane in self._lanes.values() if lane), key=lambda it: it.key)
        if heads:
            await self._store.settled()
        return [it for it in heads if self._queued.get(it.key) is it]

    def _enter(self, key: str, payload: dict[str, Any]) -> None:
        asset, kind = str(payload.get("asset")), str(payload.get("kind"))
        about = {"worsening": "machine", "sensor": str(payload.get("sensor"))}.get(kind, kind)
        text = self._store.records(self._kind)[key]
        alert = self._queued[key] = Queued(key, asset, kind, text, (asset, about))
        self._lanes.setdefault(alert.lane, deque()).append(alert)

    def _least_needed(self) -> Queued:
        """The oldest of the least important kind, among the superseded if there are any."""
        alerts = self._queued.values()
        latest = {it.subject: it for it in alerts}
        superseded = [it for it in alerts if latest[it.subject] is not it]
        return min(superseded or alerts, key=lambda it: _IMPORTANCE.get(it.kind, 2))


class Outbox:
    """A queue for each output, so that a dead one holds up no other."""

    def __init__(self, store: Store, problems: Problems, capacity: int = CAPACITY) -> None:
        self.store = store
        """For what an output must remember of its deliveries."""
        self._problems, self._capacity = problems, capacity
        self._queues: dict[str, AlertQueue] = {}
        # What waits for an output that has left the config stays, in case it returns.
        for kind in store.kinds():
            if kind.partition("/")[0] == _KIND:
                self.queue(kind.partition("/")[2] or _BROKER)

    def __len__(self) -> int:
        return sum(map(len, self._queues.values()))

    def queue(self, output: str) -> AlertQueue:
        if output not in self._queues:
            kind = _KIND if output == _BROKER else f"{_KIND}/{output}"
            self._queues[output] = AlertQueue(kind, self.store, self._problems, self._capacity)
        return self._queues[output]

    def holds(self, alert_id: str) -> bool:
        return any(queue.holds(alert_id) for queue in self._queues.values())
