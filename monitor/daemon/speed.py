"""Speeds and run states that a PLC or drive publishes."""

import json
from collections.abc import Callable, Mapping

from monitor.clock import now
from monitor.config.assets import Asset, Speed
from monitor.daemon.analysis import Action

MAX_BYTES = 256 * 1024
MAX_RPM = 200_000
_RUN_STATES = {"true": True, "on": True, "run": True, "running": True}
_RUN_STATES |= {"false": False, "off": False, "stop": False, "stopped": False}


def parse_speed(payload: bytes, table: Speed) -> tuple[float | None, bool]:
    """The rpm, if it is given, and whether the machine runs. Raises ValueError with the cause."""
    if len(payload) > MAX_BYTES:
        raise ValueError(f"the message is over {MAX_BYTES // 1024} kB")
    value = payload.decode("utf-8-sig", "replace")
    if table.field is not None:
        try:
            value = json.loads(value)
            for key in [table.field] if table.field in value else table.field.split("."):
                value = value[int(key) if isinstance(value, list) else key]
        except (ValueError, LookupError, TypeError, RecursionError):
            raise ValueError(f"the message is not JSON with the field {table.field}") from None
    word = str(value).strip(' \t\r\n\0"').lower()
    if word in _RUN_STATES:
        return None, _RUN_STATES[word]
    try:
        rpm = abs(float(word)) * table.scale  # drives give reverse as negative
    except ValueError:
        raise ValueError("the message is neither a number nor a run state") from None
    if not rpm <= MAX_RPM:
        raise ValueError(f"the speed is not a number up to {MAX_RPM} rpm")
    return (None if table.run_state else rpm), rpm > 0


class SpeedFeed:
    """Passes each message to the assets that follow its topic. Any thread may call it."""

    def __init__(self, deliver: Callable[[str, Action], None]) -> None:
        self._deliver = deliver
        self._tables: dict[str, Speed] = {}

    @property
    def topics(self) -> set[str]:
        return {table.topic for table in self._tables.values()}

    def configure(self, assets: Mapping[str, Asset]) -> None:
        self._tables = {name: asset.speed for name, asset in assets.items() if asset.speed}

    def receive(self, topic: str, payload: bytes) -> None:
        for asset, table in self._tables.items():
            if table.topic == topic:
                self._deliver(asset, _reading(payload, table))

    def lose(self, reason: str, topic: str | None = None) -> None:
        for asset, table in self._tables.items():
            if topic in (None, table.topic):
                self._deliver(asset, _loss(reason))


def _reading(payload: bytes, table: Speed) -> Action:
    try:
        rpm, running = parse_speed(payload, table)
    except ValueError as error:
        return _loss(str(error))
    at = now()
    return lambda monitor: monitor.speed(rpm, running, at)


def _loss(reason: str) -> Action:
    at = now()
    return lambda monitor: monitor.speed_lost(reason, at)
