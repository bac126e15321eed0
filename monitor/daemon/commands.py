"""What operators can ask of the running daemon."""

import asyncio
import logging
from dataclasses import asdict
from typing import Any, Literal

from pydantic import BaseModel, Field

from monitor.alarms.records import Alert, AssetStatus
from monitor.clock import now
from monitor.config.problems import suggest
from monitor.daemon.analysis import Action, Analysis
from monitor.daemon.dispatch import Dispatcher, archive_of
from monitor.daemon.worker import Worker
from monitor.detectors.registry import readings
from monitor.errors import InputError
from monitor.outputs import payloads
from monitor.storage.store import Store

_log = logging.getLogger(__name__)

KEPT_COMMANDS = 1000
KEPT_BASELINES = 5
TEST_ALERT_S = 3.0


class Request(BaseModel):
    command: Literal[
        "status", "tap", "test-alert", "ack", "mute", "unmute", "accept", "reset", "restore"
    ]
    asset: str | None = None
    source: str = ""
    settings: str = ""
    note: str | None = Field(None, max_length=1000)
    duration_s: float = Field(0, ge=0, allow_inf_nan=False)
    force: bool = False
    sudo: str | None = Field(None, max_length=100)


def _described(status: AssetStatus) -> dict[str, Any]:
    fields = asdict(status)
    damage = fields.pop("damage")
    return fields | damage


class Commands:
    def __init__(
        self, store: Store, dispatcher: Dispatcher, worker: Worker, analysis: Analysis
    ) -> None:
        self._store, self._outbox, self._overview = store, dispatcher.outbox, dispatcher.overview
        self._dispatcher, self._worker, self._analysis = dispatcher, worker, analysis

    async def run(self, request: Request, who: str) -> dict[str, Any]:
        if request.command == "status":
            return self._status()
        assets = self._overview().assets
        asset = request.asset or ""
        if request.command == "test-alert":
            asset = asset or next(iter(assets))
        if asset not in assets:
            raise InputError(f"No asset is named {asset}. {suggest(asset, assets)}")
        if request.command == "test-alert":
            self._record(request, asset, who)
            return await self._test_alert(asset, who, request.note)
        await self._change(request, asset, who)
        self._record(request, asset, who)
        await self._store.settled()
        overview = self._overview()
        return {"status": _described(overview.assets[asset].status), "problems": overview.problems}

    async def _change(self, request: Request, asset: str, who: str) -> None:
        analysis, at, archive = self._analysis, now(), archive_of(asset)
        actions: dict[str, Action] = {
            "ack": lambda monitor: monitor.ack(who, at),
            "mute": lambda monitor: monitor.mute(request.duration_s, at),
            "unmute": lambda monitor: monitor.unmute(at),
            "accept": lambda monitor: monitor.accept_baseline(at, request.force),
            "reset": lambda monitor: monitor.reset_baseline(at),
        }
        kept = next(reversed(list(self._store.records(archive).items())), None)
        if request.command == "restore":
            if kept is None:
                raise InputError(f"{asset} has no earlier baseline: accept and reset keep one.")
            await self._worker.call(lambda: analysis.restore_baselines(asset, kept[1], at))
            self._store.delete(archive, kept[0])
            return
        key = None
        if request.command in ("accept", "reset"):
            record = await self._worker.call(lambda: analysis.baselines(asset))
            key = self._store.append(archive, record)
        try:
            await self._worker.call(lambda: analysis.apply(asset, actions[request.command], at))
        except InputError:
            self._store.delete(archive, key or "")
            raise
        for old in list(self._store.records(archive))[:-KEPT_BASELINES]:
            self._store.delete(archive, old)

    async def _test_alert(self, asset: str, who: str, note: str | None) -> dict[str, Any]:
        status = self._overview().assets[asset].status
        message = f"Test alert for {asset}, sent by {who}. No action is needed. {note or ''}"
        alert_id = self._dispatcher.announce(
            asset,
            Alert(
                kind="test",
                at=now(),
                state=status.state,
                previous=status.state,
                damage=status.damage,
                fault=None,
                message=message.strip(),
            ),
        )
        await self._store.settled()
        outputs = [output for output in self._dispatcher.outputs if output.queued]
        for _ in range(int(TEST_ALERT_S / 0.05)):
            if not self._outbox.holds(alert_id) or all(it.connected is False for it in outputs):
                break
            await asyncio.sleep(0.05)
        return {
            "id": alert_id,
            "has_broker": bool(outputs),
            "accepted": not self._outbox.holds(alert_id),
            "problems": self._overview().problems,
        }

    def _record(self, request: Request, asset: str, who: str) -> None:
        command: str = request.command
        if command in ("accept", "reset", "restore"):
            command = f"baseline {command}{' --force' if request.force else ''}"
        elif command == "mute":
            command = f"mute for {request.duration_s:.0f} s"
        time = payloads.timestamp(now().wall_s)
        entry = {"time": time, "who": who, "command": command, "asset": asset, "note": request.note}
        self._store.append("commands", payloads.encode(entry).encode(), keep=KEPT_COMMANDS)
        note = f": {request.note}" if request.note else "."
        _log.info("%s ran %s on %s at %s%s", who, command, asset, time, note)

    def _status(self) -> dict[str, Any]:
        overview = self._overview()
        commands = {each.get("asset"): each for each in self._store.objects("commands").values()}
        return {
            "node": overview.node,
            "problems": overview.problems,
            "broker_connected": overview.broker_connected,
            "outbox": overview.outbox_size,
            "dropped": overview.dropped,
            "assets": {
                name: _described(entry.status)
                | {
                    "readings": {kind: list(readings(it)) for kind, it in entry.latest.items()},
                    "last_command": commands.get(name),
                    "latest": {
                        kind: payloads.diagnosis_payload(overview.node, name, diagnosis)
                        for kind, diagnosis in entry.latest.items()
                    },
                }
                for name, entry in overview.assets.items()
            },
        }
