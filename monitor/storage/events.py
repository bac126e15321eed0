"""What history holds beside measurements: alerts, notices and operators' actions."""

import json
import uuid
from collections.abc import Iterable
from typing import Any

from monitor.times import parse_time

Event = dict[str, Any]
"""The payload of an alert or a notice, or an action. It has `id`, `kind`, `time` and `asset`."""


def event_time(event: Event) -> float:
    return parse_time(event["time"])


def identified(event: Event) -> Event:
    """An action gets an `id` from what it is, so that one that is added again counts once."""
    what = json.dumps([event.get(it) for it in ("time", "asset", "who", "command")])
    return {"id": str(uuid.uuid5(uuid.NAMESPACE_OID, what))} | event


def events_in(alerts: Iterable[bytes], commands: Iterable[bytes]) -> list[Event]:
    """The events among the records of a state file, which may be older than history."""
    events = []
    for records, implied in (alerts, {}), (commands, {"kind": "action", "found": None}):
        for record in records:
            try:
                event = implied | json.loads(record)
                event_time(event), "".join([event["asset"], event["kind"], event.get("id", "")])
            except (ValueError, TypeError, KeyError):
                continue  # the store reports damage
            events.append(identified(event))
    return events
