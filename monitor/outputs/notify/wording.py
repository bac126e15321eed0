"""Alerts as messages. A lock screen shows the title and about two lines, so those say it all."""

from collections.abc import Sequence

from monitor.alarms.messages import SENSOR_NAMES, clock_time
from monitor.outputs.notify.wire import Message, Tone
from monitor.outputs.overview import AssetOverview
from monitor.outputs.payloads import Payload, bare_message
from monitor.stages import STAGE_WORDS
from monitor.storage.events import event_time

_TONES: dict[str, Tone] = {
    "alarm": "failure",
    "warning": "warning",
    "failed": "warning",
    "degraded": "warning",
    "unknown": "warning",
    "ok": "success",
}
_PICTURES = ("spectrum", "frame")


def of_alert(alert: Payload) -> Message:
    kind, state = alert["kind"], alert["state"]
    tone = _TONES.get(state, "info")
    if kind == "sensor":
        news = _sensor_news(alert)
    elif kind in ("machine", "worsening") and state in ("warning", "alarm"):
        news = _finding(state, alert.get("stage", 0), alert["fault"], alert.get("position"))
        news += ", getting worse" * (kind == "worsening")
    elif kind == "machine":
        news = f"{alert['previous']} has ended" if state != "unknown" else "state unknown"
    elif kind == "storage":
        news, tone = "stored state lost", "warning"
    else:
        news, tone = kind, "info"
    evidence = alert["evidence"] or {}
    return Message(
        _title(alert["asset"], alert["location"], news),
        f"{bare_message(alert)}\n\n{_origin(alert)}, alert {alert['id']}",
        tone,
        tuple(evidence[key] for key in _PICTURES if key in evidence),
    )


def digest(alerts: Sequence[Payload], source: str | None) -> Message:
    """One message for the same news of one source, or of the speed signals, from many assets."""
    assets_by_text: dict[str, list[str]] = {}
    for alert in alerts:
        text = bare_message(alert).removesuffix(f" See {alert['link']}")
        assets_by_text.setdefault(text, []).append(_place(alert["asset"], alert["location"]))
    parts = [f"{text}\nMachines: {', '.join(assets)}" for text, assets in assets_by_text.items()]
    count = len({alert["asset"] for alert in alerts})
    return Message(
        _title(f"{count} machines", source, _sensor_news(alerts[0])),
        "\n\n".join([*parts, _origin(alerts[0])]),
        _TONES.get(alerts[0]["state"], "info"),
    )


def reminder(node: str, asset: str, entry: AssetOverview) -> Message:
    """An open finding as it is now."""
    status, damage = entry.status, entry.status.damage
    news = _finding(status.state, damage.stage, next(iter(status.faults), None), damage.position)
    text = f"Not acknowledged yet. {status.advice} {status.reason}"
    text += f" See {entry.config.link}" if entry.config.link else ""
    return Message(
        _title(asset, entry.config.location, f"still {news}"),
        f"{text}\n\n{node}, {status.state} since {clock_time(status.since_wall_s)}",
        _TONES[status.state],
    )


def _finding(state: str, stage: int, fault: str | None, position: str | None) -> str:
    part = f", {fault.replace('_', ' ')}" if fault else ""
    return f"{state}, stage {stage} ({STAGE_WORDS[stage]}){_place(part, fault and position)}"


def _sensor_news(alert: Payload) -> str:
    news = "works again" if alert["previous"] == "failed" else alert["state"]
    return f"{SENSOR_NAMES[alert['sensor']]} {news}"


def _place(name: str, location: str | None) -> str:
    return f"{name} ({location})" if location else name


def _title(name: str, location: str | None, news: str) -> str:
    """One line, as it becomes a header. A long place must not push the news out of sight."""
    if location and len(location) > 60:
        location = f"{location[:59]}…"
    return " ".join(f"{_place(name, location)}: {news}".split())


def _origin(alert: Payload) -> str:
    """After an outage, a message arrives long after its time."""
    return f"{alert['node']}, {clock_time(event_time(alert))}"
