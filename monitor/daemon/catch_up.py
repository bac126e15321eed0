"""Telling a queued output what it missed while it was not in the config."""

import json
from collections.abc import Iterator

from monitor.alarms import messages
from monitor.alarms.records import STAGE_STATES, Alert, AssetStatus, SensorStatus, State
from monitor.outputs.overview import AssetOverview
from monitor.outputs.payloads import Payload
from monitor.records import Moment
from monitor.storage.migrations import upgrade_state
from monitor.storage.store import Store

_KIND, _MACHINE = "told", "machine"
_Open = dict[str, int]
"""What is open on an asset: the machine's stage, and 1 for each failed sensor."""


def _state(stage: int) -> State:
    return STAGE_STATES.get(stage, "ok")


def _announced(record: bytes) -> _Open:
    try:
        state = upgrade_state(json.loads(record))
        return dict.fromkeys(state["failed_sensors"], 1) | {_MACHINE: state["announced_stage"]}
    except (ValueError, LookupError, TypeError, AttributeError):
        return {_MACHINE: 0}  # none is stored yet, or the analysis reports it as damaged


class CatchUp:
    """Stores, for each asset, what each output was last told."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._told: dict[str, dict[str, _Open]] = store.objects(_KIND)
        if not self._told:  # the state is new, or of a release that told only the broker
            self._put("", {})
            for asset, record in store.records("state").items():
                self._put(asset, {"mqtt": _announced(record)})

    def note(self, output: str, alert: Payload) -> None:
        told = self._told.get(asset := alert["asset"], {})
        if alert["kind"] in ("machine", "worsening"):
            news = {_MACHINE: alert["stage"] * (alert["state"] in ("warning", "alarm"))}
        elif alert["kind"] == "sensor":
            news = {alert["sensor"]: int(alert["state"] == "failed")}
        else:
            return
        self._put(asset, told | {output: told.get(output, {}) | news})

    def rename(self, old: str, new: str) -> None:
        self._put(new, self._told.get(old, {}))
        self.forget(old)

    def forget(self, asset: str) -> None:
        self._put(asset, {})

    def missed(self, output: str, asset: str, entry: AssetOverview, at: Moment) -> Iterator[Alert]:
        """Alerts that bring an output level with what the others have heard."""
        status = entry.status
        told = self._told.get(asset, {}).get(output, {})
        announced = _announced(self._store.records("state").get(asset, b""))
        # The end of a mute announces what is still active to all outputs.
        if status.muted_until_wall_s is not None and status.damage.stage < 4:
            return
        stage, heard = announced[_MACHINE], told.get(_MACHINE, 0)
        # If the status is ahead of what was announced, the news is on its way.
        current = _state(stage) == _state(status.damage.stage)
        if current and (stage > heard or _state(stage) != _state(heard)):
            yield Alert(
                kind="machine",
                at=at,
                state=status.state,
                previous=_state(heard),
                fault=next(iter(status.faults), None),
                message=messages.addressed(asset, entry.config, _words(status, _state(heard))),
                damage=status.damage,
            )
        for sensor, condition in status.sensors.items():
            failed = sensor in announced
            if failed != bool(told.get(sensor)) and (condition.health == "failed" or not failed):
                condition = condition if failed else SensorStatus(health="ok")
                text = messages.sensor_news(sensor, condition, flapping=False)
                yield Alert(
                    kind="sensor",
                    at=at,
                    state=condition.health,
                    previous="ok" if failed else "failed",
                    fault=None,
                    message=messages.addressed(asset, entry.config, text),
                    sensor=sensor,
                    damage=status.damage,
                )

    def _put(self, asset: str, told: dict[str, _Open]) -> None:
        self._told[asset] = told
        self._store.put(_KIND, asset, json.dumps(told).encode())


def _words(status: AssetStatus, heard: State) -> str:
    if (stage := status.damage.stage) < 2:
        return f"The {heard} ended while this output was not in the config."
    return (
        f"{status.state.capitalize()}, active since {messages.clock_time(status.since_wall_s)}. "
        f"{messages.how_bad(stage)} {status.reason}"
    )
