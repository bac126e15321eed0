"""The list and each asset's present, as the JSON that the page's script draws."""

import time
from dataclasses import asdict, replace

import numpy as np

from monitor.alarms.messages import SENSOR_NAMES, clock_time
from monitor.alarms.records import NO_DATA, AssetStatus, SensorStatus, SpectrumView
from monitor.contract import Kind, Samples
from monitor.detectors.registry import readings
from monitor.outputs.overview import AssetOverview, Overview
from monitor.outputs.payloads import Payload, state_payload, timestamp
from monitor.outputs.recent import Latest, Piece
from monitor.records import Sensor
from monitor.stages import STAGE_WORDS

_GROUPS = {
    "urgent": "Go now",
    "found": "Needs a visit",
    "taken": "Acknowledged or muted",
    "blind": "Not fully watched",
    "watch": "Worth a look",
    "ok": "No sign of damage",
    "waiting": "Stopped or learning",
}
"""In the order in which to visit them."""
_STUCK = "The analysis has stopped making progress."


def look(state: str, stage: int, *, partly_blind: bool = False) -> str:
    """The one word, and so the colour, for a verdict. An `ok` with a failed sensor has its own."""
    if state in ("warning", "alarm"):
        return "urgent" if stage == 4 else state
    if partly_blind and state != "unknown":
        return "partly blind"
    return "watch" if stage and state == "ok" else state


def asset_list(overview: Overview) -> Payload:
    """The daemon and all its assets, the most urgent first."""
    assets = [_summary(overview, name) for name in overview.assets]
    assets.sort(key=_urgency)
    return {
        "node": overview.node,
        "time": timestamp(now_s := time.time()),
        "clock": time.strftime("%H:%M:%S %Z", time.localtime(now_s)),
        "problems": dict(overview.problems) | ({"analysis": _STUCK} if overview.stuck else {}),
        "broker_connected": overview.broker_connected,
        "outbox": overview.outbox_size,
        "assets": assets,
    }


def detail(overview: Overview, name: str, latest: Latest) -> Payload:
    """One asset in full. Whatever is no longer arriving is left out."""
    entry = overview.assets[name]
    status, sound = entry.status, live_sound(entry, latest)
    current = {
        sensor: diagnosis
        for sensor, diagnosis in sorted(entry.latest.items())
        if latest.is_fresh(sensor) and not overview.stuck
    }
    return _summary(overview, name) | {
        "link": entry.config.link,
        "baselines": {sensor: asdict(baseline) for sensor, baseline in status.baselines.items()},
        "readings": {sensor: list(readings(diagnosis)) for sensor, diagnosis in current.items()},
        "rpm": entry.config.speed and next((it.rpm for it in current.values() if it.running), None),
        "sound": {"number": sound[-1].number} if sound else None,
        "spectrum": _spectrum(entry.view) if entry.view and sound else None,
        "silence": _why_nothing(status, "acoustic"),
        # A camera that has failed only for its region still sends frames, and needs aiming most.
        "frame": {"number": latest.frame_number, "age_s": latest.frame_age_s()}
        if latest.live_frame()
        else None,
        "darkness": _why_nothing(status, "thermal"),
    }


def live_sound(entry: AssetOverview, latest: Latest) -> list[Piece]:
    microphone = entry.status.sensors.get("acoustic", NO_DATA)
    return [] if microphone.health == "failed" else latest.live_sound()


def _summary(overview: Overview, name: str) -> Payload:
    entry = overview.assets[name]
    status, stage = entry.status, entry.status.damage.stage
    # The policy alone says what is stale, but it cannot say that it has itself stopped.
    if overview.stuck and stage < 2:
        status = replace(status, state="unknown", reason=_STUCK, advice="", sensors={})
    failed = any(it.health == "failed" and it != NO_DATA for it in status.sensors.values())
    word, group = look(status.state, stage, partly_blind=failed), _group(status)
    muted_s = status.muted_until_wall_s
    return state_payload(overview.node, name, status, time.time()) | {
        "location": entry.config.location,
        "advice": status.advice,
        "look": word,
        "label": f"{status.state} · stage {stage}, {STAGE_WORDS[stage]}" if stage >= 2 else word,
        "group": _GROUPS[group],
        "calm": group in ("ok", "waiting"),
        "since_text": clock_time(status.findings_since_wall_s or status.since_wall_s),
        "muted_until_text": muted_s and clock_time(muted_s),
        "sensor_notes": [_sensor_note(*it) for it in status.sensors.items()],
    }


def _group(status: AssetStatus) -> str:
    stage = status.damage.stage
    if stage == 4:
        return "urgent"
    if stage >= 2:
        return "taken" if status.acknowledged_by or status.muted_until_wall_s else "found"
    if status.state == "unknown" or any(it.health != "ok" for it in status.sensors.values()):
        return "blind"
    return "watch" if stage else "ok" if status.state == "ok" else "waiting"


def _urgency(asset: Payload) -> tuple[float, ...]:
    """Within a group and a stage, what nobody has taken on comes first, and then what grows."""
    group = list(_GROUPS.values()).index(asset["group"])
    if not asset["stage"]:
        return group, 0, asset["state"] != "unknown", asset["look"] != "partly blind"
    # In whole decibels, so that rows do not change places under a finger.
    growth, rise = (
        round(np.nan_to_num(asset[key] or 0)) for key in ("growth_db_per_day", "rise_db")
    )
    return group, -asset["stage"], bool(asset["acknowledged_by"]), -growth, -rise


def _sensor_note(sensor: Sensor, status: SensorStatus) -> Payload:
    """In words that cannot be taken for the machine's health."""
    how = {"ok": "works", "degraded": "is degraded", "failed": "has failed"}[status.health]
    brief = f"{SENSOR_NAMES[sensor].capitalize()} {'is starting' if status == NO_DATA else how}"
    cause = status.reason.rstrip(".") if status != NO_DATA else ""
    text = f"{brief}: {cause}." if cause else f"{brief}."
    return {"brief": brief, "text": text, "trouble": status.health != "ok"}


def _why_nothing(status: AssetStatus, sensor: Kind) -> str:
    condition = status.sensors.get(sensor, NO_DATA)
    if condition.health == "ok":
        return "Nothing has arrived lately."
    return str(_sensor_note(sensor, condition)["text"])


def _numbers(values: Samples | None) -> list[float] | None:
    return None if values is None else np.nan_to_num(values.astype(float)).round(1).tolist()


def _spectrum(view: SpectrumView) -> Payload:
    curves = ("bands_hz", "levels_db", "baseline_db", "envelope_db")
    lines = [
        {"fault": it.fault, "bearing": it.bearing, "hz": float(it.hz), "found": bool(it.found)}
        for it in view.lines
    ]
    return {name: _numbers(getattr(view, name)) for name in curves} | {"lines": lines}
