"""The JSON messages that subscribers get."""

import json
import math
from collections.abc import Mapping
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from monitor.alarms.records import Alert, AssetStatus
from monitor.config.assets import Asset
from monitor.detectors.contract import Diagnosis
from monitor.detectors.registry import measurements
from monitor.storage.history_series import Interval

SCHEMA = 1
Payload = dict[str, Any]


def timestamp(wall_s: float) -> str:
    """UTC in RFC 3339 form."""
    text = datetime.fromtimestamp(wall_s, UTC).isoformat(timespec="milliseconds")
    return text.replace("+00:00", "Z")


def encode(payload: Payload) -> str:
    """Strict JSON, in which a number that is not finite becomes null."""
    return json.dumps(_plain(payload), allow_nan=False, separators=(",", ":"))


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return round(value, 4) if math.isfinite(value) else None
    return value


def _header(node: str, asset: str, wall_s: float) -> Payload:
    return {"schema": SCHEMA, "node": node, "asset": asset, "time": timestamp(wall_s)}


def diagnosis_payload(node: str, asset: str, diagnosis: Diagnosis) -> Payload:
    payload = _header(node, asset, diagnosis.at.wall_s) | {"running": diagnosis.running}
    if diagnosis.sensor == "acoustic":
        payload["rpm"] = diagnosis.rpm
    for it in measurements(diagnosis.sensor):
        if it.in_payload:
            payload[it.name] = diagnosis.values.get(it.name, {} if it.per else None)
    return payload


def state_payload(node: str, asset: str, status: AssetStatus, wall_s: float) -> Payload:
    muted_until = status.muted_until_wall_s
    return _header(node, asset, wall_s) | {
        "state": status.state,
        "since": timestamp(status.since_wall_s),
        "fault": status.faults[0] if status.faults else None,
        "faults": list(status.faults),
        "sensors": {sensor: condition.health for sensor, condition in status.sensors.items()},
        "sensor_reasons": {name: it.reason for name, it in status.sensors.items() if it.reason},
        "reason": status.reason,
        "muted_until": None if muted_until is None else timestamp(muted_until),
        "acknowledged_by": status.acknowledged_by,
        **asdict(status.damage),
    }


def alert_payload(
    node: str,
    asset: str,
    config: Asset | None,
    alert: Alert,
    alert_id: str,
    evidence: Payload | None,
) -> Payload:
    return _header(node, asset, alert.at.wall_s) | {
        "id": alert_id,
        "kind": alert.kind,
        "state": alert.state,
        "previous": alert.previous,
        "fault": alert.fault,
        "sensor": alert.sensor,
        "message": alert.message,
        "location": config and config.location,
        "link": config and config.link,
        "evidence": evidence,
        **asdict(alert.damage),
    }


def bare_message(alert: Mapping[str, Any]) -> str:
    """An alert's message, less the asset and the place that it starts with."""
    place = f" ({alert['location']})" if alert.get("location") else ""
    return str(alert.get("message")).removeprefix(f"{alert['asset']}{place}: ")


def interval_payload(interval: Interval) -> Payload:
    """One line of history. Each sensor's measurements are under its name."""
    return {
        "time": timestamp(interval.start_wall_s),
        "span_s": interval.span_s,
        "stage": interval.stage,
        "state": interval.state,
        "rpm": interval.rpm,
        "state_s": {state: round(seconds) for state, seconds in interval.state_s.items()},
        "blind_s": round(interval.blind_s),
        "sensors": interval.sensors,
        **interval.values,
    }
