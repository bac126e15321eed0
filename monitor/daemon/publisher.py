"""Keeping the broker up to date, through any number of lost connections."""

import asyncio
import contextlib
import random
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from monitor.clock import within
from monitor.daemon.speed import SpeedFeed
from monitor.outputs.board import Board
from monitor.outputs.mqtt import Account, BrokerError, Connection
from monitor.outputs.payloads import Payload, encode
from monitor.storage.outbox import Outbox, Queued

MAX_RETRY_S = 15.0
REFUSED_RETRY_S = 10.0
STABLE_S = 30.0


class Publisher:
    def __init__(self, board: Board, outbox: Outbox, speeds: SpeedFeed) -> None:
        self._board, self._outbox, self._speeds = board, outbox, speeds
        self._prefix = f"bearing-monitor/{board.node}"
        self._connection: Connection | None = None
        self._retained: dict[str, str] = {}
        self._stale: dict[str, None] = {}
        self._changed = asyncio.Event()
        self._refused: dict[str, str] = {}
        self._subscribed: set[str] = set()

    def diagnosis(self, asset: str, sensor: str, payload: Callable[[], Payload]) -> None:
        """A diagnosis that cannot go now is dropped: late, it would only mislead."""
        if self._board.broker_connected is not None and not (
            self._connection
            and self._connection.offer(f"{self._prefix}/{asset}/{sensor}", encode(payload()))
        ):
            self._board.dropped["diagnoses"] += 1

    def state(self, asset: str, payload: Payload | None) -> None:
        """Set an asset's retained state, or clear that of an asset that is gone."""
        topic = f"{self._prefix}/{asset}/state"
        self._retained[topic] = "" if payload is None else encode(payload)
        self._stale[topic] = None
        self._changed.set()

    def resubscribe(self) -> None:
        """Subscribing again brings retained speeds to assets that are new."""
        self._subscribed = set()
        self._changed.set()

    async def run(self, account: Account) -> None:
        """Until cancelled, which ends with `offline`."""
        self._board.broker_connected = False
        retry_s = 0.25
        short_lived: deque[bool] = deque([False], maxlen=3)
        while True:
            connection = Connection(
                account, will_topic=f"{self._prefix}/status", on_message=self._speeds.receive
            )
            opened_s = None
            try:
                await connection.open()
                opened_s = time.monotonic()
                await self._serve(connection)
            except BrokerError as error:
                problem = str(error)
            except asyncio.CancelledError:
                if opened_s is not None:
                    await self._leave(connection)
                raise
            finally:
                connection.abort()
                self._connection, self._board.broker_connected = None, False
            if opened_s is not None:
                short_lived.append(time.monotonic() - opened_s < STABLE_S)
                retry_s = retry_s if short_lived[-1] else 0.25
                if all(short_lived):
                    problem += " This keeps happening: does another box have the same node name?"
            self._board.report("broker", problem)
            self._speeds.lose("the broker is out of reach")
            await asyncio.sleep(retry_s * random.uniform(0.8, 1.2))
            retry_s = min(2 * retry_s, MAX_RETRY_S)

    async def _serve(self, connection: Connection) -> None:
        self._connection, self._board.broker_connected = connection, True
        self._refused, self._subscribed = {}, set()
        self._board.report("broker", None)
        # States go first, since they count from the moment when the status says online.
        self._retained.pop(f"{self._prefix}/status", None)
        self._retained[f"{self._prefix}/status"] = "online"
        self._stale = dict.fromkeys(self._retained)
        tasks = [
            asyncio.create_task(self._send_retained(connection)),
            asyncio.create_task(self._send_alerts(connection)),
        ]
        endings: list[asyncio.Future[Any]] = [*tasks, connection.ended]
        try:
            await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
        finally:
            failures = [task.exception() for task in tasks if not task.cancel()]
        raise next(filter(None, failures), None) or BrokerError(connection.ended.result())

    async def _send_retained(self, connection: Connection) -> None:
        while True:
            self._changed.clear()
            topics, self._stale = self._stale, {}
            reasons = await asyncio.gather(
                *(connection.publish(topic, self._retained[topic], retain=True) for topic in topics)
            )
            for topic, reason in zip(topics, reasons, strict=True):
                self._note(topic, reason)
            for topic in self._speeds.topics - self._subscribed:
                self._note(topic, reason := await connection.subscribe(topic))
                if reason is None:
                    self._subscribed.add(topic)
                else:
                    self._speeds.lose(f"the broker refuses the subscription ({reason})", topic)
            if not await within(self._changed, REFUSED_RETRY_S):
                self._stale |= dict.fromkeys(self._refused.keys() & self._retained.keys())

    async def _send_alerts(self, connection: Connection) -> None:
        """One alert per asset is under way at a time, so a refusal cannot change their order."""
        held_until_s: dict[str, float] = {}

        async def send(alert: Queued) -> None:
            topic = f"{self._prefix}/{alert.asset}/alert"
            self._note(topic, reason := await connection.publish(topic, alert.text, retain=False))
            if reason is None:
                # Mosquitto acknowledges first and saves next, before it reads anything more.
                await connection.round_trip()
                self._outbox.remove(alert)
            else:
                held_until_s[alert.asset] = time.monotonic() + REFUSED_RETRY_S

        while True:
            self._outbox.filled.clear()
            heads = await self._outbox.heads()
            if due := [a for a in heads if held_until_s.get(a.asset, 0) <= time.monotonic()]:
                await asyncio.gather(*map(send, due))
            else:
                await within(self._outbox.filled, REFUSED_RETRY_S if heads else None)

    def _note(self, topic: str, reason: str | None) -> None:
        if reason is None:
            self._refused.pop(topic, None)
        else:
            self._refused[topic] = reason
        problem = None
        if self._refused:
            topic = min(self._refused, key=lambda topic: not topic.endswith("/alert"))
            problem = (
                f"The broker refuses {topic} ({self._refused[topic]}). Alerts are kept until "
                "it accepts them. Check its access rules."
            )
        self._board.report("broker", problem)

    async def _leave(self, connection: Connection) -> None:
        with contextlib.suppress(BrokerError, TimeoutError):
            async with asyncio.timeout(1):
                await connection.publish(f"{self._prefix}/status", "offline", retain=True)
            await connection.close()
