"""Each asset as a device in Home Assistant, through its MQTT discovery."""

import hashlib
import json
import re
import time
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache
from importlib.metadata import version
from typing import get_args

from monitor.alarms.records import State
from monitor.config.assets import Asset
from monitor.contract import Kind
from monitor.detectors.contract import Measurement
from monitor.detectors.registry import measurements
from monitor.outputs.mqtt.link import Link
from monitor.outputs.mqtt.topics import topic_of
from monitor.outputs.overview import AssetOverview, Overview
from monitor.outputs.payloads import Payload, encode

READINGS_S = 60
"""Its recorder stores each change, so this caps an entity at 1,440 rows a day."""
SETTLE_S = 5.0
"""Time for Home Assistant to subscribe to what it has just discovered."""


def _of_state(platform: str, name: str, expression: str, **more: object) -> Payload:
    """None makes the entity unknown. So does the empty state of an asset that is being removed."""
    template = f"{{{{ ({expression}) if value else None }}}}"
    return {"platform": platform, "name": name, "value_template": template, "qos": 1, **more}


def _by_state(healthy: str, damaged: str) -> str:
    """While an asset is learning or out of sight, neither is known."""
    words = {"ok": healthy, "stopped": healthy, "warning": damaged, "alarm": damaged}
    return f"{words}.get(value_json.state)"


_STATE_ENTITIES = {
    "state": _of_state(
        "sensor",
        "State",
        "None if value_json.state == 'unknown' else value_json.state",
        device_class="enum",
        options=[state for state in get_args(State) if state != "unknown"],
    ),
    "stage": _of_state("sensor", "Stage", "value_json.stage"),
    "fault": _of_state("sensor", "Fault", f"value_json.fault or {_by_state('none', 'unnamed')}"),
    "problem": _of_state(
        "binary_sensor", "Problem", _by_state("OFF", "ON"), device_class="problem"
    ),
    "sensor_problem": _of_state(
        "binary_sensor",
        "Sensor problem",
        "'ON' if value_json.sensors.values() | reject('eq', 'ok') | list else 'OFF'",
        device_class="problem",
        entity_category="diagnostic",
    ),
}


class HomeAssistant:
    def __init__(self, prefix: str, node: str, link: Link) -> None:
        self.prefix, self.birth_topic = prefix, f"{prefix}/status"
        self._node, self._link = node, link
        self._origin = {"name": "bearing-monitor", "sw_version": version("bearing-monitor")}
        self._described: dict[str, Asset | None] = {}
        self._readings_due_s = 0.0

    def describe(self, asset: str, config: Asset | None) -> None:
        """Create or update an asset's device, or without a config remove it."""
        if config is None:
            self.remove(self._node, [asset])
        elif self._described.get(asset) is not config:
            self._link.keep(self._topic(self._node, asset), json.dumps(self._device(asset, config)))
            self._readings_due_s = time.monotonic() + SETTLE_S
        self._described[asset] = config

    def remove(self, node: str, assets: Iterable[str]) -> None:
        for asset in assets:
            self._link.keep(self._topic(node, asset), "")

    def receive(self, topic: str, payload: bytes) -> None:
        """When it starts, tell it all again: not every broker gives it the retained messages."""
        if topic == self.birth_topic and payload == b"online":
            self._link.resend()
            self._readings_due_s = time.monotonic() + SETTLE_S

    def send_readings(self, overview: Callable[[], Overview], now_s: float) -> None:
        """Call it each second. Those of a stuck analysis are held back, so that they expire."""
        if not self._link.connected:
            self._readings_due_s = now_s + SETTLE_S
        elif now_s >= self._readings_due_s and not (current := overview()).stuck:
            self._readings_due_s = now_s + READINGS_S
            for asset, entry in current.assets.items():
                self._link.offer(topic_of(self._node, asset, "readings"), encode(_values(entry)))

    def _topic(self, node: str, asset: str) -> str:
        return f"{self.prefix}/device/{_device_id(node, asset)}/config"

    def _device(self, asset: str, config: Asset) -> Payload:
        device_id = _device_id(self._node, asset)
        state_topic = {"state_topic": topic_of(self._node, asset, "state")}
        entities = {key: entity | state_topic for key, entity in _STATE_ENTITIES.items()}
        absent = {}
        for key, (sensor, name, it) in _readings().items():
            if getattr(config, sensor) is None:
                absent[key] = {"platform": "sensor"}  # which removes it, if it was there
                continue
            entities[key] = {
                "platform": "sensor",
                "name": name,
                "state_topic": topic_of(self._node, asset, "readings"),
                "value_template": f"{{{{ value_json.get({key!r}) }}}}",
                "state_class": "measurement",
                "suggested_display_precision": it.digits,
                "expire_after": 3 * READINGS_S,
                **({"unit_of_measurement": it.unit} if it.unit else {}),
                # Not for a difference in K, which it would convert like a temperature.
                **({"device_class": "temperature"} if it.unit == "°C" else {}),
            }
        return {
            "device": {
                "identifiers": [device_id],
                "name": asset,
                "model": f"Asset of {self._node}",
            },
            "origin": self._origin,
            "availability_topic": topic_of(self._node, "status"),
            "components": absent
            | {key: it | {"unique_id": f"{device_id}_{key}"} for key, it in entities.items()},
        }


def _device_id(node: str, asset: str) -> str:
    """Discovery topics take few characters. The digest keeps apart names that differ in others."""
    digest = hashlib.sha256(f"{node}/{asset}".encode()).hexdigest()[:10]
    return f"{_plain(f'{node}_{asset}')[:60]}_{digest}"


def _plain(name: str) -> str:
    return re.sub(r"[^a-zA-Z0-9_-]", "_", name)


@cache
def _readings() -> dict[str, tuple[Kind, str, Measurement]]:
    """The numbers that people are shown, by key, each with its sensor and a name of its own."""
    shown = [
        (sensor, it)
        for sensor in get_args(Kind)
        for it in measurements(sensor)
        if it.title and it.metric and not it.per
    ]
    titles = Counter(it.title for _, it in shown)
    alike = Counter((it.title, it.unit) for _, it in shown)
    readings = {}
    for sensor, it in shown:
        detail = sensor if alike[it.title, it.unit] > 1 else it.unit
        name = f"{it.title} ({detail})" if titles[it.title] > 1 else str(it.title)
        readings[_plain(f"{sensor}_{it.name}")] = sensor, name, it
    return readings


def _values(entry: AssetOverview) -> Payload:
    """Rounded as they are shown, since the recorder skips a value that has not changed."""
    return {
        key: round(float(value), it.digits)
        for key, (sensor, _, it) in _readings().items()
        if sensor in entry.latest
        and (value := entry.latest[sensor].values.get(it.name)) is not None
    }
