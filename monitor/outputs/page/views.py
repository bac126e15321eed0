"""The JSON that the page's script draws."""

import time
from pathlib import PurePath
from typing import Any, get_args

import numpy as np

from monitor.alarms.records import SpectrumView, State
from monitor.contract import Kind, Samples
from monitor.detectors.registry import readings
from monitor.outputs.overview import AssetOverview, Overview
from monitor.outputs.payloads import Payload, state_payload, timestamp
from monitor.outputs.recent import SOUND_S, History, Recent
from monitor.records import RATE_HZ

MAX_ALERTS = 20


def asset_list(overview: Overview, recent: Recent) -> Payload:
    """The daemon and all its assets, worst first."""
    assets = [_summary(overview, name, recent.of(name)) for name in overview.assets]
    assets.sort(
        key=lambda asset: (
            get_args(State).index(asset["state"]),
            -asset["stage"],
            not asset["impaired"],
        )
    )
    return {
        "node": overview.node,
        "time": timestamp(time.time()),
        "problems": overview.problems,
        "broker_connected": overview.broker_connected,
        "outbox": overview.outbox_size,
        "assets": assets,
    }


def detail(overview: Overview, name: str, history: History) -> Payload:
    """One asset in full. Whatever is no longer arriving is left out."""
    entry = overview.assets[name]
    sound = history.live_sound() if _works(entry, "acoustic") else []
    alerts = [_alert(alert) for alert in reversed(overview.alerts) if alert["asset"] == name]
    return _summary(overview, name, history) | {
        "link": entry.config.link,
        "sensor_reasons": {sensor: state.reason for sensor, state in entry.status.sensors.items()},
        "baselines": {
            sensor: {"progress": baseline.progress, "notes": baseline.notes}
            for sensor, baseline in entry.status.baselines.items()
        },
        "readings": {
            sensor: list(readings(diagnosis))
            for sensor, diagnosis in entry.latest.items()
            if history.is_fresh(sensor)
        },
        "sound": {"number": sound[-1].number, "length_s": SOUND_S, "top_hz": RATE_HZ // 2}
        if sound
        else None,
        "spectrum": _spectrum(entry.view) if entry.view and sound else None,
        "frame": _frame(entry, history),
        "trend": _trend(entry, history),
        "alerts": alerts[:MAX_ALERTS],
    }


def _works(entry: AssetOverview, sensor: Kind) -> bool:
    return sensor in entry.status.sensors and entry.status.sensors[sensor].health != "failed"


def _summary(overview: Overview, name: str, history: History) -> Payload:
    entry = overview.assets[name]
    status = entry.status
    summary = state_payload(overview.node, name, status, time.time())
    working = [sensor for sensor in get_args(Kind) if _works(entry, sensor)]
    # The status is the analysis's last word, which stays as it was if the analysis stalls.
    stale = [sensor for sensor in working if not history.is_fresh(sensor)]
    summary["sensors"] |= dict.fromkeys(stale, "stale")
    if stale and stale == working and status.state not in ("alarm", "warning"):
        summary |= {"state": "unknown", "since": None, "reason": "No fresh diagnosis has arrived."}
    return summary | {
        "location": entry.config.location,
        "impaired": any(health != "ok" for health in summary["sensors"].values()),
    }


def _numbers(values: Samples | None) -> list[float] | None:
    return None if values is None else np.nan_to_num(values.astype(float)).round(1).tolist()


def _spectrum(view: SpectrumView) -> Payload:
    curves = ("bands_hz", "levels_db", "baseline_db", "envelope_hz", "envelope_db")
    return {name: _numbers(getattr(view, name)) for name in curves} | {
        "lines_hz": dict(view.lines_hz)
    }


def _frame(entry: AssetOverview, history: History) -> Payload | None:
    frame, thermal = history.live_frame(), entry.config.thermal
    # A camera that has failed only for its region still sends frames, and needs aiming most.
    if not (frame and thermal and (_works(entry, "thermal") or history.frames_arrive())):
        return None
    return {
        "number": history.frame_number,
        "width": frame.pixels.shape[1],
        "height": frame.pixels.shape[0],
        "roi": thermal.roi,
        "reference_roi": thermal.reference_roi,
    }


def _trend(entry: AssetOverview, history: History) -> Payload:
    """Times are seconds before now, so that a step of either machine's clock bends nothing."""
    now_s = history.now_s()
    acoustic, thermal = entry.config.acoustic, entry.config.thermal
    interval_s = max(acoustic.hop_s if acoustic else 0, thermal.period_s if thermal else 0)
    return {
        "gap_s": 2.5 * max(history.trend.step_s, interval_s),
        "series": {
            name: [(round(time_s - now_s, 1), round(value, 2)) for time_s, value in points]
            for name, points in history.trend.series().items()
        },
    }


def _alert(payload: dict[str, Any]) -> Payload:
    evidence = payload.get("evidence") or {}
    urls = {key: "/".join(("evidence", *PurePath(p).parts[-2:])) for key, p in evidence.items()}
    return payload | {"evidence": urls}
