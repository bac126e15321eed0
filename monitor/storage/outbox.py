"""Alerts that an output has not delivered yet: stored, and in order for each asset."""

import asyncio
import json
import logging
from dataclasses import dataclass

from monitor.problems import Problems
from monitor.storage.store import Store

_log = logging.getLogger(__name__)

CAPACITY = 10_000
_BROKER, _KIND = "mqtt", "outbox"
"""The broker's records are of this kind, and each other output's of `outbox/NAME`."""


@dataclass(frozen=True, slots=True)
class Queued:
    key: str
    asset: str
    kind: str
    text: bytes


class AlertQueue:
    """One output's place in the outbox."""

    def __init__(self, kind: str, store: Store, problems: Problems, capacity: int) -> None:
        self.filled = asyncio.Event()
        self._kind, self._store, self._problems, self._capacity = kind, store, problems, capacity
        self._queued = {
            key: Queued(key, str(it.get("asset")), str(it.get("kind")), store.records(kind)[key])
            for key, it in store.objects(kind).items()
        }

    def __len__(self) -> int:
        return len(self._queued)

    def add(self, text: bytes) -> None:
        """When full, drop the oldest alert that is not about a machine, or else the oldest."""
        key, alert = self._store.append(self._kind, text), json.loads(text)
        self._queued[key] = Queued(key, alert["asset"], alert["kind"], text)
        if len(self._queued) > self._capacity:
            minor = (
                each for each in self._queued.values() if each.kind in ("sensor", "test", "notice")
            )
            self.remove(next(minor, next(iter(self._queued.values()))))
            self._problems.dropped["outbox"] += 1
            _log.error("The outbox is full, so old alerts are being dropped.")
        self.filled.set()

    def remove(self, alert: Queued) -> None:
        if self._queued.get(alert.key) is alert:
            del self._queued[alert.key]
            self._store.delete(self._kind, alert.key)

    def holds(self, alert_id: str) -> bool:
        return any(alert_id.encode() in alert.text for alert in self._queued.values())

    async def heads(self) -> list[Queued]:
        """Each asset's oldest alert and notice, once stored: an id must outlast a crash."""
        self.filled.clear()
        heads: dict[tuple[str, bool], Queued] = {}
        for alert in self._queued.values():
            # A broker whose rules refuse the notice topic must not hold up alerts.
            heads.setdefault((alert.asset, alert.kind == "notice"), alert)
        if heads:
            await self._store.settled()
        return list(heads.values())


class Outbox:
    """A queue for each output, so that a dead one holds up no other."""

    def __init__(self, store: Store, problems: Problems, capacity: int = CAPACITY) -> None:
        self._store, self._problems, self._capacity = store, problems, capacity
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
            self._queues[output] = AlertQueue(kind, self._store, self._problems, self._capacity)
        return self._queues[output]

    def holds(self, alert_id: str) -> bool:
        return any(queue.holds(alert_id) for queue in self._queues.values())
