"""Keeping the broker up to date, through any number of lost connections."""

import asyncio
import contextlib
import random
import time
from collections import deque
from dataclasses import replace
from typing import Any

from monitor.capture.speed import SpeedReport, read_speed
from monitor.clock import now, within
from monitor.config.load import Config
from monitor.detectors.contract import Diagnosis
from monitor.outputs.contract import Host, Output
from monitor.outputs.mqtt.connection import Account, BrokerError, Connection, load_account
from monitor.outputs.payloads import Payload, diagnosis_payload, encode
from monitor.storage.outbox import Queued

MAX_RETRY_S = 15.0
REFUSED_RETRY_S = 10.0
STABLE_S = 30.0


class MqttOutput(Output):
    queued = True

    def __init__(self, name: str, settings: Account, config: Config, host: Host) -> None:
        super().__init__(name, settings, config, host)
        self.connected = False
        self._node, self._queue = host.overview().node, host.outbox.queue(name)
        self._prefix = f"bearing-monitor/{self._node}"
        self._connection: Connection | None = None
        self._retained: dict[str, str] = {}
        self._stale: dict[str, None] = {}
        self._changed = asyncio.Event()
        self._refused: dict[str, str] = {}
        self._subscribed: set[str] = set()
        self._former = {f"bearing-monitor/{it}/status": b"" for it in host.overview().former_nodes}
        """What the status topics of this box's earlier names hold."""

    @classmethod
    def configured(cls, config: Config) -> dict[str, Account]:
        return {"mqtt": account} if (account := load_account(config)) else {}

    def diagnosis(self, asset: str, diagnosis: Diagnosis) -> None:
        """A diagnosis that cannot go now is dropped: late, it would only mislead."""
        topic = f"{self._prefix}/{asset}/{diagnosis.sensor}"
        if not (
            self._connection
            and self._connection.offer(
                topic, encode(diagnosis_payload(self._node, asset, diagnosis))
            )
        ):
            self.host.problems.dropped["diagnoses"] += 1

    def state(self, asset: str, payload: Payload | None) -> None:
        """Set an asset's retained state, or clear that of an asset that is gone."""
        topic = f"{self._prefix}/{asset}/state"
        self._retained[topic] = "" if payload is None else encode(payload)
        self._stale[topic] = None
        self._changed.set()

    def reload(self, config: Config) -> None:
        """Subscribing again brings retained speeds to assets that are new."""
        super().reload(config)
        self._subscribed = set()
        self._changed.set()

    async def stop(self) -> None:
        self.host.problems.by_part.pop("broker", None)

    async def run(self) -> None:
        """Until cancelled, which ends with `offline`."""
        retry_s = 0.25
        short_lived: deque[bool] = deque([False], maxlen=3)
        while True:
            connection = Connection(
                self.settings, will_topic=f"{self._prefix}/status", on_message=self._receive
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
                self._connection, self.connected = None, False
            if opened_s is not None:
                short_lived.append(time.monotonic() - opened_s < STABLE_S)
                retry_s = retry_s if short_lived[-1] else 0.25
                if all(short_lived):
                    problem += " This keeps happening: does another box have the same node name?"
            self.host.problems.report("broker", problem)
            self._lose_speeds("the broker is out of reach")
            await asyncio.sleep(retry_s * random.uniform(0.8, 1.2))
            retry_s = min(2 * retry_s, MAX_RETRY_S)

    async def _serve(self, connection: Connection) -> None:
        self._connection, self.connected = connection, True
        self._refused, self._subscribed = {}, set()
        self.host.problems.report("broker", None)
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

    async def _clear_former(self, connection: Connection) -> None:
        """A name that is online belongs to another box, as when this one is its copy."""
        for status in self._former:
            await connection.subscribe(status)
            await connection.round_trip()
            if self._former[status] == b"offline":
                for topic in list(self._retained):
                    former = status.removesuffix("/status") + topic.removeprefix(self._prefix)
                    await connection.publish(former, "", retain=True)

    async def _send_retained(self, connection: Connection) -> None:
        await self._clear_former(connection)
        while True:
            self._changed.clear()
            topics, self._stale = self._stale, {}
            reasons = await asyncio.gather(
                *(connection.publish(topic, self._retained[topic], retain=True) for topic in topics)
            )
            for topic, reason in zip(topics, reasons, strict=True):
                self._note(topic, reason)
            for topic in {topic for _, topic in self._followers(None)} - self._subscribed:
                self._note(topic, reason := await connection.subscribe(topic))
                if reason is None:
                    self._subscribed.add(topic)
                else:
                    self._lose_speeds(f"the broker refuses the subscription ({reason})", topic)
            if not await within(self._changed, REFUSED_RETRY_S):
                self._stale |= dict.fromkeys(self._refused.keys() & self._retained.keys())

    async def _send_alerts(self, connection: Connection) -> None:
        """One alert per asset is under way at a time, so a refusal cannot change their order."""
        held_until_s: dict[str, float] = {}

        async def send(alert: Queued) -> None:
            topic = (
                f"{self._prefix}/{alert.asset}/{'notice' if alert.kind == 'notice' else 'alert'}"
            )
            self._note(topic, reason := await connection.publish(topic, alert.text, retain=False))
            if reason is None:
                # Mosquitto acknowledges first and saves next, before it reads anything more.
                await connection.round_trip()
                self._queue.remove(alert)
                held_until_s.pop(alert.key, None)
            else:
                held_until_s[alert.key] = time.monotonic() + REFUSED_RETRY_S

        while True:
            heads = await self._queue.heads()
            if due := [a for a in heads if held_until_s.get(a.key, 0) <= time.monotonic()]:
                await asyncio.gather(*map(send, due))
            else:
                await within(self._queue.filled, REFUSED_RETRY_S if heads else None)

    def _followers(self, topic: str | None) -> list[tuple[str, str]]:
        """The assets that follow this topic or any, each with its own. Paho's thread calls this."""
        topics = ((name, it.speed.topic) for name, it in self.config.assets.items() if it.speed)
        return [(name, own) for name, own in topics if own and topic in (None, own)]

    def _receive(self, topic: str, payload: bytes, retained: bool) -> None:
        if topic in self._former:
            self._former[topic] = payload
        for name, asset in self.config.assets.items():
            follows = asset.speed and asset.speed.topic == topic
            if follows and (report := read_speed(name, asset, payload, now())):
                self.host.report_speed(replace(report, old=retained))

    def _lose_speeds(self, reason: str, topic: str | None = None) -> None:
        for asset, _ in self._followers(topic):
            self.host.report_speed(SpeedReport(asset, now(), problem=reason))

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
        self.host.problems.report("broker", problem)

    async def _leave(self, connection: Connection) -> None:
        with contextlib.suppress(BrokerError, TimeoutError):
            async with asyncio.timeout(1):
                await connection.publish(f"{self._prefix}/status", "offline", retain=True)
            await connection.close()
