"""What the broker refuses, and when to try it again.

HiveMQ, AWS IoT and RabbitMQ refuse by ending the connection, and need not say over what. After
such an end, each topic's first request goes alone, so that the next end shows the topic to blame.
"""

import asyncio
import logging
import time
from dataclasses import dataclass

from monitor.outputs.mqtt.connection import Connection

_log = logging.getLogger(__name__)

RETRY_S = 10.0
LONGEST_RETRY_S = 600.0
"""For a topic that costs the connection, whose every try shows the box as offline for a moment."""
OPTIONAL_RETRY_S = 86_400.0
"""For such a topic that the daemon can do without."""


@dataclass(frozen=True, slots=True)
class Request:
    topic: str
    payload: str | bytes | None = None
    """Without one, it is a subscription."""
    retain: bool = False
    optional: bool = False
    """Access rules that leave it out are no problem."""

    @property
    def subject(self) -> str:
        return f"a subscription to {self.topic}" if self.payload is None else self.topic

    async def send(self, connection: Connection) -> str | None:
        if self.payload is None:
            return await connection.subscribe(self.topic)
        return await connection.publish(self.topic, self.payload, retain=self.retain)


@dataclass(frozen=True, slots=True)
class _Refusal:
    reason: str
    until_s: float
    optional: bool
    lost_connections: int = 0


class Refusals:
    def __init__(self) -> None:
        self._refused: dict[str, _Refusal] = {}
        self._wary = False
        self._accepted: set[str] = set()
        self._turn = asyncio.Lock()
        self._alone: Request | None = None
        self._blamed = ""

    def trusts(self, subject: str) -> bool:
        """Whether it may go along with others."""
        return subject not in self._refused and (not self._wary or subject in self._accepted)

    def due(self, subject: str) -> bool:
        return subject not in self._refused or self._refused[subject].until_s <= time.monotonic()

    async def attempt(self, connection: Connection, request: Request) -> str | None:
        """Send it, and give the reason if it is refused."""
        subject, started_s = request.subject, time.monotonic()
        if self.trusts(subject):
            reason = await request.send(connection)
        else:
            async with self._turn:
                connection.require_open()
                self._alone = request
                reason = await request.send(connection)
                await connection.round_trip()  # HiveMQ answers first, and then hangs up
                self._alone = None
        if reason is None:
            self._refused.pop(subject, None)
            self._accepted.add(subject)
        else:
            wait_s = LONGEST_RETRY_S if request.optional else RETRY_S
            self._refused[subject] = _Refusal(reason, started_s + wait_s, request.optional)
        return reason

    def blame(self, connection: Connection, *, short_lived: bool) -> Request | None:
        """Take the end of a connection, and give the request that caused it, if that is known."""
        request, self._alone, self._blamed = self._alone, None, ""
        if not (request and connection.hung_up):
            self._wary, self._accepted = short_lived and connection.hung_up, set()
            return None
        subject = self._blamed = request.subject
        lost = self._refused[subject].lost_connections if subject in self._refused else 0
        wait_s = min(RETRY_S * 2 ** min(lost, 10), LONGEST_RETRY_S)
        if request.optional:
            wait_s = OPTIONAL_RETRY_S
            _log.info("The broker refuses %s, so the daemon does without.", subject)
        self._refused[subject] = _Refusal(
            "it ends the connection", time.monotonic() + wait_s, request.optional, lost + 1
        )
        return request

    def outage(self) -> None:
        """The broker is away, which explains the last end better than any request."""
        self._refused.pop(self._blamed, None)
        self._wary = False

    def forget(self) -> None:
        """Have all that is needed tried again, or no longer missed if the config has dropped it."""
        self._wary = self._wary or any(it.lost_connections for it in self._refused.values())
        self._accepted -= self._refused.keys()
        self._refused = {subject: it for subject, it in self._refused.items() if it.optional}

    @property
    def problem(self) -> str | None:
        """What has long been due, and was not tried again, is no longer wanted."""
        since_s = time.monotonic() - LONGEST_RETRY_S
        needed = [
            key for key, it in self._refused.items() if not it.optional and it.until_s > since_s
        ]
        if not needed:
            return None
        subject = min(needed, key=lambda it: not it.endswith("/alert"))
        return (
            f"The broker refuses {subject} ({self._refused[subject].reason}). Alerts are kept "
            "until it accepts them. Check its access rules and limits."
        )
