"""Which sensor alerts are one piece of news, since their assets share a source."""

from collections.abc import Iterable

from monitor.config.load import Config
from monitor.outputs.payloads import Payload
from monitor.storage.events import event_time

SPAN_S = 60.0
"""Alerts further apart are separate events, even when an outage has queued them together."""


def source_of(alert: Payload, config: Config) -> str | None:
    """None for a speed signal, which all assets get through the one broker."""
    table = getattr(config.assets.get(alert["asset"]), alert["sensor"] or "", None)
    return getattr(table, "source", None)


def sharing(alert: Payload, config: Config) -> set[str]:
    """The assets of which the same news may come."""
    if alert["kind"] != "sensor":
        return set()
    if alert["sensor"] == "speed":
        return {name for name, asset in config.assets.items() if asset.speed}
    wanted = alert["sensor"], source_of(alert, config)
    return {name for name, sensor, table in config.sensors() if (sensor, table.source) == wanted}


def alike(first: Payload, later: Iterable[Payload], assets: set[str]) -> list[Payload]:
    """The first alert, and those that can go with it without overtaking news of their asset."""
    group, left = [first], assets - {first["asset"]}
    for alert in later:
        if not left:
            break
        if alert["asset"] in left and alert["sensor"] in (first["sensor"], None):
            left.remove(alert["asset"])
            same = all(alert[key] == first[key] for key in ("kind", "sensor", "state"))
            if same and abs(event_time(alert) - event_time(first)) <= SPAN_S:
                group.append(alert)
    return group
