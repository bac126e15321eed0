"""The real MQTT output and outbox in this process. The caller plays the rest of the daemon."""

import asyncio
import json
import threading
from types import SimpleNamespace

from monitor.clock import now
from monitor.config.load import load_config
from monitor.detectors.contract import Diagnosis
from monitor.outputs.mqtt.output import MqttOutput
from monitor.outputs.overview import Overview
from monitor.problems import Problems
from monitor.storage.outbox import Outbox
from monitor.storage.store import Store


def listeners(*names, keys=""):
    """Tables for assets that have a microphone."""
    return "".join(
        f'[sources.s{number}]\nplugin = "simulator"\n[assets.{json.dumps(name)}]\n'
        f'acoustic.source = "s{number}"\n{keys}\n'
        for number, name in enumerate(names)
    )


class Box:
    """A context manager. Its event loop has a thread of its own."""

    def __init__(self, folder, port, tables, *, mqtt="", node="test", former_nodes=()):
        folder.mkdir(exist_ok=True)
        self.path, self.node, self.port = folder / "config.toml", node, port
        self.problems, self.speeds = Problems(), []
        self.overview = Overview(node, {}, former_nodes=former_nodes)
        self.outbox = Outbox(Store(folder / "state", self.problems), self.problems)
        host = SimpleNamespace(
            overview=lambda: self.overview,
            problems=self.problems,
            outbox=self.outbox,
            report_speed=self.speeds.append,
        )
        config = self._load(tables, mqtt)
        self.output = MqttOutput("mqtt", MqttOutput.configured(config)["mqtt"], config, host)
        self._assets = {}
        self._tell_states(config)

    def __enter__(self):
        self.loop = asyncio.new_event_loop()
        self._task = self.loop.create_task(self.output.run())
        finished = asyncio.wait([self._task])
        self._thread = threading.Thread(target=self.loop.run_until_complete, args=(finished,))
        self._thread.start()
        return self

    def __exit__(self, *_):
        self.loop.call_soon_threadsafe(self._task.cancel)
        self._thread.join()
        self.loop.close()
        assert self._task.cancelled(), self._task.exception()

    @property
    def problem(self):
        return self.problems.by_part.get("broker", "")

    def call(self, function, *arguments):
        async def on_loop():
            return function(*arguments)

        return asyncio.run_coroutine_threadsafe(on_loop(), self.loop).result()

    def reload(self, tables, mqtt=""):
        config = self._load(tables, mqtt)
        self.call(self.output.reload, config)
        self.call(self._tell_states, config)

    def alert(self, asset, alert_id, **fields):
        text = json.dumps({"asset": asset, "kind": "machine", "id": alert_id, **fields}).encode()
        self.call(self.outbox.queue("mqtt").add, text)

    def diagnose(self, asset):
        diagnosis = Diagnosis(sensor="acoustic", at=now(), duration_s=0.5)
        self.call(self.output.diagnosis, asset, diagnosis)

    def _load(self, tables, mqtt):
        head = f"[monitor]\nnode = {json.dumps(self.node)}\n[mqtt]\nport = {self.port}\n{mqtt}\n"
        self.path.write_text(head + tables)
        return load_config(self.path)

    def _tell_states(self, config):
        self._assets |= config.assets
        for asset in self._assets:
            payload = {"state": "ok", "box": self.path.parent.name, "time_s": now().time_s}
            self.output.state(asset, payload if asset in config.assets else None)
