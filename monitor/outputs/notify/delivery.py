"""Working off one service's place in the outbox, in order, and reminding it of what is open."""

import asyncio
import contextlib
import json
import time
from collections import deque
from pathlib import Path

from pydantic import SecretStr

from monitor.clock import now, within
from monitor.config.notify import Notify
from monitor.outputs.contract import Output
from monitor.outputs.notify import digests, wording
from monitor.outputs.notify.audience import Audience
from monitor.outputs.notify.sender import Sender
from monitor.outputs.notify.wire import Message, Reply
from monitor.outputs.payloads import Payload
from monitor.storage.events import event_time

TICK_S = 1.0
MAX_RETRY_S = 60.0
GATHER_S = 15.0
"""How long a sensor alert waits for the others of its source. A camera's default period is 9 s."""
PICTURE_S = 3.0
"""Evidence is written just after its alert."""


class Delivery:
    def __init__(self, output: Output, table: Notify, url: SecretStr) -> None:
        self._output, self._host, self._sender = output, output.host, Sender(url)
        self._queue = output.host.outbox.queue(output.name)
        self._audience = Audience(output.name, table, output.host.outbox.store, now())
        self._gathering_since_s: float | None = None
        self._failure: Reply | None = None
        """The last one of this round."""

    async def run(self) -> None:
        async with contextlib.aclosing(self._sender):
            # A wrong URL should show now, and not at the first alarm.
            if problem := (await self._sender.send(None)).problem:
                self._host.problems.report(self._output.name, problem)
            retry_s = TICK_S
            while True:
                self._failure = None
                await self._send_queued()
                await self._remind()
                if self._failure:
                    await asyncio.sleep(TICK_S)
                    await within(self._queue.filled, retry_s - TICK_S)
                    retry_s = min(2 * retry_s, MAX_RETRY_S)
                elif not await within(self._queue.filled, TICK_S):
                    retry_s = TICK_S
                    await self._sender.aclose()

    async def _send_queued(self) -> None:
        entries = list(self._queue)
        if not await self._queue.heads():  # waits until they are stored
            return
        alerts = deque(json.loads(entry.text) for entry in entries)
        left = {alert["id"]: entry for alert, entry in zip(alerts, entries, strict=True)}
        held: set[str] = set()
        while alerts:
            alert = alerts.popleft()
            if alert["id"] not in left or alert["asset"] in held:
                continue
            group = [alert]
            if self._audience.wants(alert):
                assets = digests.sharing(alert, self._output.config) - held
                group = digests.alike(alert, (it for it in alerts if it["id"] in left), assets)
                if len(group) < len(assets) and self._gathers(alerts):
                    return
                reply = await self._send(await self._message(group))
                if reply.refused:  # one message that it will not take holds up only its asset
                    held |= {it["asset"] for it in group}
                    continue
                if not reply.done:
                    return
                if alert["kind"] in ("machine", "worsening"):
                    self._audience.told(alert["asset"], alert["state"], now())
            for it in group:
                self._queue.remove(left.pop(it["id"]))
        self._gathering_since_s = None

    def _gathers(self, later: deque[Payload]) -> bool:
        """Whether to wait for more of a digest. Other news is never kept waiting for one."""
        self._gathering_since_s = self._gathering_since_s or time.monotonic()
        in_time = time.monotonic() - self._gathering_since_s < GATHER_S
        return in_time and all(
            it["kind"] == "sensor" or not self._audience.wants(it) for it in later
        )

    async def _message(self, group: list[Payload]) -> Message:
        if len(group) > 1:
            return wording.digest(group, digests.source_of(group[0], self._output.config))
        message = wording.of_alert(group[0])
        for _ in range(int(PICTURE_S / 0.1)):
            is_fresh = abs(time.time() - event_time(group[0])) < 10 * PICTURE_S
            if not is_fresh or await asyncio.to_thread(_all_exist, message.pictures):
                break
            await asyncio.sleep(0.1)
        return message

    async def _remind(self) -> None:
        """Reminders are made from the present state, so an outage piles none up."""
        # New alerts go first, and a service that is down is not asked again in this round.
        asked = {it.asset for it in self._queue}
        while not self._queue.filled.is_set() and (not self._failure or self._failure.refused):
            overview, at = self._host.overview(), now()
            for asset, entry in overview.assets.items():
                if asset not in asked and self._audience.is_due(asset, entry.status, at):
                    break
            else:
                return
            asked.add(asset)
            if (await self._send(wording.reminder(overview.node, asset, entry))).done:
                self._audience.told(asset, entry.status.state, now())

    async def _send(self, message: Message) -> Reply:
        reply = await self._sender.send(message)
        if not reply.done:
            self._failure = reply
        self._output.connected = not self._failure
        self._host.problems.report(self._output.name, (self._failure or reply).problem)
        return reply


def _all_exist(paths: tuple[str, ...]) -> bool:
    with contextlib.suppress(OSError):
        return all(Path(path).exists() for path in paths)
    return False
