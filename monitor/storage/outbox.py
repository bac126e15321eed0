"""Alerts that the broker has not accepted yet, stored, and in order for each asset."""

import asyncio
import logging
from dataclasses import dataclass

from monitor.outputs.board import Board
from monitor.outputs.payloads import Payload, encode
from monitor.storage.store import Store

_log = logging.getLogger(__name__)

CAPACITY = 10_000


@dataclass(frozen=True, slots=True)
class Queued:
    key: str
    asset: str
    kind: str
    text: bytes


class Outbox:
    def __init__(self, store: Store, board: Board, capacity: int = CAPACITY) -> None:
        self.filled = asyncio.Event()
        self._store, self._board, self._capacity = store, board, capacity
        self._queued = {
            key: Queued(
                key, str(alert.get("asset")), str(alert.get("kind")), encode(alert).encode()
            )
            for key, alert in store.objects("outbox").items()
        }
        board.outbox_size = len(self._queued)

    def add(self, alert: Payload) -> None:
        """When full, drop the oldest alert that is not about a machine, or else the oldest."""
        text = encode(alert).encode()
        key = self._store.append("outbox", text)
        self._queued[key] = Queued(key, alert["asset"], alert["kind"], text)
        if len(self._queued) > self._capacity:
            minor = (each for each in self._queued.values() if each.kind in ("sensor", "test"))
            self.remove(next(minor, next(iter(self._queued.values()))))
            self._board.dropped["outbox"] += 1
            _log.error("The outbox is full, so old alerts are being dropped.")
        self._board.outbox_size = len(self._queued)
        self.filled.set()

    def remove(self, alert: Queued) -> None:
        if self._queued.get(alert.key) is alert:
            del self._queued[alert.key]
            self._store.delete("outbox", alert.key)
            self._board.outbox_size = len(self._queued)

    def holds(self, alert_id: str) -> bool:
        return any(alert_id.encode() in alert.text for alert in self._queued.values())

    async def heads(self) -> list[Queued]:
        """Each asset's oldest alert, once it is stored: an id must not change after a crash."""
        heads: dict[str, Queued] = {}
        for alert in self._queued.values():
            heads.setdefault(alert.asset, alert)
        if heads:
            await self._store.settled()
        return list(heads.values())
