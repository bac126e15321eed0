"""What goes to the broker and what comes from it. The libraries load only if it is configured."""

import asyncio
import time
from dataclasses import replace
from typing import TYPE_CHECKING

from monitor.capture.speed import SpeedReport, read_speed
from monitor.clock import now
from monitor.config.load import Config
from monitor.detectors.contract import Diagnosis
from monitor.outputs.contract import Host, Output
from monitor.outputs.mqtt.account import Account, load_account
from monitor.outputs.mqtt.namesake import GREETING_S, Namesake
from monitor.outputs.mqtt.topics import topic_of
from monitor.outputs.payloads import Payload, diagnosis_payload, encode

if TYPE_CHECKING:
    from monitor.outputs.mqtt.home_assistant import HomeAssistant


class MqttOutput(Output):
    queued = True

    def __init__(self, name: str, settings: Account, config: Config, host: Host) -> None:
        from monitor.outputs.mqtt.link import Link

        super().__init__(name, settings, config, host)
        self.connected = False
        overview = host.overview()
        node = self._node = overview.node
        self._link = Link(
            settings,
            node,
            host.outbox.queue(name),
            on_message=self._receive,
            on_change=self._report,
            on_deaf=self._lose_speeds,
        )
        self._status, self._greetings = topic_of(node, "status"), topic_of(node, "box")
        self._former_nodes = {topic_of(it, "status"): it for it in overview.former_nodes}
        self._assets: set[str] = set()
        """All that may have a retained state, also those that are gone."""
        self._followers: dict[str, list[str]] = {}
        """The assets that take their speed from each topic."""
        self._namesake = Namesake(node)
        self._home_assistant: HomeAssistant | None = None
        self._link.keep(self._greetings, self._namesake.greeting, retain=False, optional=True)
        self.reload(config)

    @classmethod
    def configured(cls, config: Config) -> dict[str, Account]:
        return {"mqtt": account} if (account := load_account(config)) else {}

    def diagnosis(self, asset: str, diagnosis: Diagnosis) -> None:
        """A diagnosis that cannot go now is dropped: late, it would only mislead."""
        if not self.connected or not self._link.offer(
            topic_of(self._node, asset, diagnosis.sensor),
            encode(diagnosis_payload(self._node, asset, diagnosis)),
        ):
            self.host.problems.dropped["diagnoses"] += 1

    def state(self, asset: str, payload: Payload | None) -> None:
        """Set an asset's retained state, or clear that of an asset that is gone."""
        self._assets.add(asset)
        if self._home_assistant:
            self._home_assistant.describe(asset, self.config.assets.get(asset) if payload else None)
        self._link.keep(topic_of(self._node, asset, "state"), encode(payload) if payload else "")

    def reload(self, config: Config) -> None:
        """Subscribing again brings retained speeds to assets that are new."""
        super().reload(config)
        self._followers = {}
        for name, asset in config.assets.items():
            if asset.speed and asset.speed.topic:
                self._followers.setdefault(asset.speed.topic, []).append(name)
        needed = list(self._followers)
        prefix = (
            config.mqtt.discovery_prefix if config.mqtt and config.mqtt.home_assistant else None
        )
        if self._home_assistant and self._home_assistant.prefix != prefix:
            self._home_assistant.remove(self._node, self._assets)
            self._home_assistant = None
        if prefix:
            from monitor.outputs.mqtt.home_assistant import HomeAssistant

            self._home_assistant = self._home_assistant or HomeAssistant(
                prefix, self._node, self._link
            )
            needed.append(self._home_assistant.birth_topic)
        optional = [self._status, self._greetings, *self._former_nodes]
        self._link.follow(dict.fromkeys(optional, True) | dict.fromkeys(needed, False))
        self._report()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._link.run())
            greeted_s = time.monotonic()
            while True:
                await asyncio.sleep(1)
                if (now_s := time.monotonic()) - greeted_s >= GREETING_S:
                    greeted_s = now_s
                    self._greet()
                if self._home_assistant:
                    self._home_assistant.send_readings(self.host.overview, now_s)

    async def stop(self) -> None:
        self.host.problems.by_part.pop("broker", None)

    def _receive(self, topic: str, payload: bytes, retained: bool) -> None:
        for name in self._followers.get(topic, ()):
            if report := read_speed(name, self.config.assets[name], payload, now()):
                self.host.report_speed(replace(report, old=retained))
        if retained:
            # A name that is online belongs to another box, as when this one is its copy.
            if topic in self._former_nodes and payload == b"offline":
                self._clear(self._former_nodes[topic])
        elif topic == self._greetings and self._namesake.hear(payload, time.monotonic()):
            self._greet()
        elif topic == self._status and payload == b"offline":
            # A namesake has left, or the will of an earlier connection has come late.
            self._namesake.forget()
            self._report()
            self._link.resend()
        elif self._home_assistant:
            self._home_assistant.receive(topic, payload)

    def _greet(self) -> None:
        """This also ends problems that have run out."""
        self._link.offer(self._greetings, self._namesake.greeting, optional=True)
        self._report()

    def _clear(self, node: str) -> None:
        if self._home_assistant:
            self._home_assistant.remove(node, self._assets)
        for levels in [*((asset, "state") for asset in self._assets), ("status",)]:
            self._link.keep(topic_of(node, *levels), "")

    def _lose_speeds(self, reason: str, topic: str | None) -> None:
        for each in self._followers if topic is None else [topic]:
            for asset in self._followers.get(each, ()):
                self.host.report_speed(SpeedReport(asset, now(), problem=reason))

    def _report(self) -> None:
        self.connected = self._link.connected
        problems = self._link.problem, self._namesake.problem(time.monotonic())
        self.host.problems.report("broker", " ".join(filter(None, problems)) or None)
