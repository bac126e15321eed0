"""Speeds and run states that a PLC or drive publishes."""

import json
from dataclasses import dataclass
from typing import ClassVar, Literal

from monitor.config.assets import Speed
from monitor.records import Moment

MAX_BYTES = 256 * 1024
MAX_RPM = 200_000
_RUN_STATES = {"true": True, "on": True, "run": True, "running": True}
_RUN_STATES |= {"false": False, "off": False, "stop": False, "stopped": False}


@dataclass(frozen=True, slots=True)
class SpeedReport:
    """A value for one asset, or why there is none. A bare run state has no `rpm`."""

    sensor: ClassVar[Literal["speed"]] = "speed"

    asset: str
    at: Moment
    rpm: float | None = None
    running: bool = False
    problem: str | None = None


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


def read_speed(asset: str, payload: bytes, table: Speed, at: Moment) -> SpeedReport:
    try:
        return SpeedReport(asset, at, *parse_speed(payload, table))
    except ValueError as error:
        return SpeedReport(asset, at, problem=str(error))
