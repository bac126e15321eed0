"""An asset's alerts, notices and actions, as the JSON of one timeline."""

import re
from pathlib import PurePath

from monitor.alarms.messages import SENSOR_NAMES, clock_time
from monitor.outputs.evidence.entries import ALERTS
from monitor.outputs.overview import AssetOverview
from monitor.outputs.page import views
from monitor.outputs.payloads import Payload, bare_message
from monitor.storage.events import event_time
from monitor.storage.history import History

_PICTURES = {"spectrum": "Spectrum and fault lines", "frame": "Thermal frame"}
_DOWNLOADS = {"audio": "Sound at its true level", "raw_frame": "Raw frame"}
_LEAD = re.compile(r"^(Alarm|Warning|Notice)\. (Stage \d of 4 \(\w+\)\. )?")
_COMMANDS = {
    "ack": "acknowledged",
    "unmute": "unmuted",
    "mute": "muted",
    "log ": "",
    "baseline accept --force": "fault accepted as normal",
    "baseline accept": "accepted as normal",
}
"""How the start of a command is put for people who have never typed one."""


async def timeline_view(history: History, name: str, entry: AssetOverview, count: int) -> Payload:
    """The newest events, and all alerts of the open finding however much has happened since."""
    events = await history.events(name, limit=count + 1)
    shown = {event["id"]: event for event in events[:count]}
    if since_s := entry.status.findings_since_wall_s:
        shown |= {it["id"]: it for it in await history.events(name, since_s, kinds=ALERTS)}
    return {"events": [_item(it) for it in shown.values()], "more": len(events) > count}


def heading(event: Payload) -> tuple[str, str]:
    """The look and the title."""
    kind, state, stage = event["kind"], event.get("state", ""), event.get("stage") or 0
    if kind == "action":
        command = event["command"]
        start = next((it for it in _COMMANDS if command.startswith(it)), "")
        return "action", _COMMANDS.get(start, "") + command.removeprefix(start)
    if kind == "sensor":
        name, how = SENSOR_NAMES[event["sensor"]], "works again" if state == "ok" else state
        return "sensor" if state == "ok" else "unknown", f"{name} {how}"
    if kind not in ALERTS:
        return ("unknown", "state lost") if kind == "storage" else (kind, kind)
    if state == "unknown":  # such as an asset that left the config, which is no good news
        return state, f"{event['previous']} became unknown"
    if state not in ("warning", "alarm"):
        return "ended", f"{event['previous']} ended"
    title = "worsening" if kind == "worsening" else state
    return views.look(state, stage), f"{title} · stage {stage}" if stage else title


def _item(event: Payload) -> Payload:
    look, title = heading(event)
    when = clock_time(event_time(event))
    item = {"id": event["id"], "time": event["time"], "when": when, "look": look, "title": title}
    if event["kind"] == "action":
        found = event.get("found") and f"found: {event['found']}"
        return item | {"who": event["who"], "text": found, "note": event.get("note")}
    # The name, the place and the link are at the top of the page, and the stage is in the title.
    text = _LEAD.sub("", bare_message(event).removesuffix(f" See {event.get('link')}"))
    return item | {"text": text, "evidence": _evidence(event.get("evidence"))}


def _evidence(paths: dict[str, str] | None) -> Payload | None:
    if not paths:
        return None
    urls = {key: "/".join(("evidence", *PurePath(it).parts[-2:])) for key, it in paths.items()}
    return {
        "sound": urls.get("listen") or urls.get("audio"),
        "pictures": {title: urls[key] for key, title in _PICTURES.items() if key in urls},
        "downloads": {title: urls[key] for key, title in _DOWNLOADS.items() if key in urls},
    }
