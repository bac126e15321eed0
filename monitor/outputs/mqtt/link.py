"""Keeping the broker up to date, through any number of lost connections."""

import asyncio
import contextlib
import logging
import random
import time
from collections.abc import Callable, Mapping
from itertools import islice
from typing import Any

from monitor.clock import within
from monitor.outputs.mqtt.account import Account
from monitor.outputs.mqtt.connection import WINDOW, BrokerError, Connection, OnMessage
from monitor.outputs.mqtt.refusals import Refusals, Request
from monitor.outputs.mqtt.topics import topic_of
from monitor.storage.outbox import AlertQueue, Queued

_log = logging.getLogger(__name__)

FIRST_RETRY_S, MAX_RETRY_S = 0.25, 15.0
STABLE_S = 30.0
_POLL_S = 0.5
_EVICTED = (
    "The broker keeps ending the connection. Does another box have the same node name, "
    "or the client ID {}?"
)


class Link:
    def __init__(
        self,
        account: Account,
        node: str,
        queue: AlertQueue,
        *,
        on_message: OnMessage,
        on_change: Callable[[], None],
        on_deaf: Callable[[str, str | None], None],
    ) -> None:
        """`on_change` follows a change of `connected` or `problem`. `on_deaf` takes the reason why
        messages on a topic, or with None on any, may be missed."""
        self._account, self._node, self._queue = account, node, queue
        self._on_message, self._on_change, self._on_deaf = on_message, on_change, on_deaf
        self._status = topic_of(node, "status")
        self._connection: Connection | None = None
        self._refusals = Refusals()
        self._standing = {self._status: Request(self._status, "online", retain=True)}
        """What each connection begins with, by subject."""
        self._waiting: dict[str, Request] = {}
        self._changed = asyncio.Event()
        self._failure: str | None = None
        self._early_ends = 0
        """Connections in a row that ended within STABLE_S, for no known reason."""

    @property
    def connected(self) -> bool:
        return self._connection is not None

    @property
    def problem(self) -> str | None:
        if self._early_ends >= 3:
            return _EVICTED.format(self._account.client_id)
        return self._failure or self._refusals.problem

    def keep(
        self, topic: str, payload: str, *, retain: bool = True, optional: bool = False
    ) -> None:
        """Publish now, and on each connection. An empty payload clears the topic, once."""
        request = Request(topic, payload, retain, optional or not payload)
        if self._standing.get(topic) != request:
            self._standing[topic] = request
            self._enqueue(request)

    def offer(self, topic: str, payload: str, *, optional: bool = False) -> bool:
        """Publish now or never."""
        if self._connection is None or not self._refusals.due(topic):
            return False
        if self._refusals.trusts(topic):
            self._waiting.pop(topic, None)
            return self._connection.offer(topic, payload)
        displaces = topic in self._waiting
        self._enqueue(Request(topic, payload, optional=optional))
        return not displaces

    def follow(self, topics: Mapping[str, bool]) -> None:
        """Subscribe anew to just these, each optional or not, and try again what was refused."""
        self._standing, self._waiting = (
            {subject: it for subject, it in requests.items() if it.payload is not None}
            for requests in (self._standing, self._waiting)
        )
        for request in (Request(topic, optional=optional) for topic, optional in topics.items()):
            self._standing[request.subject] = request
            self._enqueue(request)
        self._refusals.forget()

    def resend(self) -> None:
        """Publish again all that is kept. The status goes last, since states count from then."""
        kept = (it for it in self._standing.values() if it.payload is not None)
        for request in sorted(kept, key=lambda it: it.topic == self._status):
            self._waiting.pop(request.subject, None)
            self._enqueue(request)

    async def run(self) -> None:
        """Until cancelled, which ends with `offline`."""
        retry_s, greeted = FIRST_RETRY_S, False
        while True:
            will = self._status, "offline"
            connection = Connection(self._account, will=will, on_message=self._on_message)
            opened_s = None
            try:
                await connection.open()
                opened_s = time.monotonic()
                if not greeted:
                    _log.info("Connected to the broker as client %s.", self._account.client_id)
                greeted = True
                await self._serve(connection)
            except BrokerError as error:
                self._failure = str(error)
            except asyncio.CancelledError:
                if opened_s is not None:
                    await self._leave(connection)
                raise
            finally:
                connection.abort()
            if self._review(connection, opened_s):
                retry_s = FIRST_RETRY_S
            self._on_change()
            await asyncio.sleep(retry_s * random.uniform(0.8, 1.2))
            retry_s = min(2 * retry_s, MAX_RETRY_S)

    def _review(self, connection: Connection, opened_s: float | None) -> bool:
        """Learn from a connection's end, and say whether the next is likely to do better."""
        short_lived = opened_s is not None and time.monotonic() - opened_s < STABLE_S
        if opened_s is None:
            self._refusals.outage()
        elif blamed := self._refusals.blame(connection, short_lived=short_lived):
            self._failure, self._early_ends = None, 0
            if blamed.payload is None:
                self._on_deaf("the broker refuses the subscription", blamed.topic)
            return True
        self._early_ends = self._early_ends + 1 if short_lived else 0
        self._on_deaf("the broker is out of reach", None)
        return opened_s is not None and not short_lived

    async def _serve(self, connection: Connection) -> None:
        self._connection, self._failure = connection, None
        self._waiting = {
            subject: it for subject, it in self._standing.items() if it.payload is None
        }
        self.resend()
        self._on_change()
        # In a task of its own, since a failing TaskGroup swallows a cancellation.
        sending = asyncio.create_task(self._send(connection))
        steadied = asyncio.get_running_loop().call_later(STABLE_S, self._steadied)
        either: list[asyncio.Future[Any]] = [sending, connection.ended]
        try:
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        finally:
            self._connection = None  # a greeting that followed `offline` would belie it
            steadied.cancel()
            sending.cancel()
            await asyncio.wait([sending])
        if not sending.cancelled():
            sending.result()
        connection.require_open()

    def _steadied(self) -> None:
        self._early_ends = 0
        self._on_change()

    async def _send(self, connection: Connection) -> None:
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._send_waiting(connection, tasks))
                tasks.create_task(self._send_alerts(connection, tasks))
        except* BrokerError:
            pass  # the connection has the cause

    def _enqueue(self, request: Request) -> None:
        self._waiting[request.subject] = request
        self._changed.set()

    async def _send_waiting(self, connection: Connection, tasks: asyncio.TaskGroup) -> None:
        """A few at a time, so that an alert never queues behind a whole plant's states."""

        async def send(request: Request) -> None:
            subject = request.subject
            if (reason := await self._attempt(connection, request)) is None:
                if request.payload == "" and self._standing.get(subject) is request:
                    del self._standing[subject]
            elif subject in self._standing:
                self._enqueue(self._standing[subject])
                if request.payload is None:
                    self._on_deaf(f"the broker refuses the subscription ({reason})", request.topic)

        while True:
            self._changed.clear()
            if due := list(islice(filter(self._refusals.due, self._waiting), WINDOW)):
                await asyncio.wait([tasks.create_task(send(self._waiting.pop(it))) for it in due])
            else:
                await within(self._changed, _POLL_S if self._waiting else None)

    async def _send_alerts(self, connection: Connection, tasks: asyncio.TaskGroup) -> None:
        """One alert per asset is under way at a time, so a refusal cannot change their order."""
        busy: set[object] = set()

        async def send(alert: Queued) -> None:
            level = "notice" if alert.kind == "notice" else "alert"
            request = Request(topic_of(self._node, alert.asset, level), alert.text)
            if not self._refusals.due(request.subject):
                await asyncio.sleep(_POLL_S)
            # Mosquitto acknowledges first and saves next, before it reads anything more.
            elif not (await self._attempt(connection, request) or await connection.round_trip()):
                self._queue.remove(alert)
            busy.remove(alert.lane)
            self._queue.filled.set()

        while True:
            for alert in await self._queue.heads():
                if alert.lane not in busy:
                    busy.add(alert.lane)
                    tasks.create_task(send(alert))
            await self._queue.filled.wait()

    async def _attempt(self, connection: Connection, request: Request) -> str | None:
        reason = await self._refusals.attempt(connection, request)
        self._on_change()
        return reason

    async def _leave(self, connection: Connection) -> None:
        with contextlib.suppress(BrokerError, TimeoutError):
            async with asyncio.timeout(1):
                await connection.publish(self._status, "offline", retain=True)
                await connection.round_trip()  # closing on its unread echo would reset the socket
            await connection.close()
