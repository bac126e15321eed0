"""Speeds and run states, as a PLC or drive publishes them."""

import json
import re
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from monitor.config.assets import MAX_RPM, Asset, Speed
from monitor.records import Moment
from monitor.redact import redact

MAX_BYTES = 256 * 1024
_RUN_STATES = {"true": True, "on": True, "run": True, "running": True}
_RUN_STATES |= {"false": False, "off": False, "stop": False, "stopped": False}
_RPM_UNITS = ("rpm", "r/min", "1/min", "/min", "min-1", "u/min")
_NUMBER = re.compile(r"([-+]?(?:\d+[.,]?\d*|\.\d+)(?:e[-+]?\d+)?)\s*(\D.{0,9}|1/min)?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_OVERSPEED = 3
"""Drives run motors at up to twice their nameplate speed. More is a register read wrongly."""


@dataclass(frozen=True, slots=True)
class SpeedReport:
    """A value for one asset, or why there is none. A bare run state has no `rpm`."""

    sensor: ClassVar[Literal["speed"]] = "speed"

    asset: str
    at: Moment
    rpm: float | None = None
    running: bool = False
    problem: str | None = None
    old: bool = False
    """It was sent some time before, as a retained message is."""


def read_speed(name: str, asset: Asset, payload: bytes, at: Moment) -> SpeedReport | None:
    """None for a message about something else, which leaves the last value standing."""
    assert asset.speed
    text = payload[:MAX_BYTES].decode("utf-8-sig", "replace")
    try:
        if len(payload) > MAX_BYTES:
            raise ValueError(f"is over {MAX_BYTES // 1024} kB")
        if (value := _select(text, asset.speed)) is None:
            return None
        return SpeedReport(name, at, *interpret(str(value), asset, asset.speed.scale))
    except ValueError as error:
        shown = ascii(redact(text[:2000])[:60])
        return SpeedReport(name, at, problem=f"the message {shown} {error}")


def interpret(text: str, asset: Asset, scale: float) -> tuple[float | None, bool]:
    """The rpm, if it is given, and whether the machine runs. A ValueError ends a sentence."""
    assert asset.speed
    table, word = asset.speed, text.strip(" \t\r\n\0\"'[]").lower()
    if word in _RUN_STATES:
        return None, _RUN_STATES[word]
    if not (match := _NUMBER.fullmatch(word)) or re.search(r"[.,;\s]", match[2] or ""):
        raise ValueError("is neither one number nor a run state")
    if match[2] and not table.run_state and (match[2] in _RPM_UNITS) != (scale == 1):
        raise ValueError(f"has a unit that does not suit scale = {scale:g}")
    value = abs(number(match[1])) * scale  # drives give reverse as negative
    if table.run_state:
        return None, value >= (table.stopped_below or 0.5)
    top_rpm = asset.rpm[1] if asset.rpm else None
    if value > (_OVERSPEED * top_rpm if top_rpm else MAX_RPM):
        raise ValueError(f"is implausible, at {value:.6g} rpm; check the register's type and scale")
    running = value >= (table.stopped_below or (0.02 * top_rpm if top_rpm else 10))
    return value if running else 0.0, running


def number(text: str) -> float:
    """With a decimal point or comma."""
    if _THOUSANDS.fullmatch(text):
        raise ValueError("has a comma that may mark thousands or decimals")
    return float(text.replace(",", "."))


def _select(text: str, table: Speed) -> Any:
    if table.field is None and table.query is None:
        return text
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        raise ValueError("is not JSON") from None
    try:
        if table.field is None:
            import jmespath

            found = jmespath.search(table.query, value)
            return None if found == [] else found
        for key in [table.field] if table.field in value else table.field.split("."):
            value = value[int(key) if isinstance(value, list) else key]
    except (ValueError, LookupError, TypeError):
        return None
    return value
