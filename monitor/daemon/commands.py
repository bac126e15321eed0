"""What operators can ask of the running daemon."""

import asyncio
import logging
import os
from dataclasses import asdict
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, model_validator

from monitor.alarms.records import Alert, AssetStatus, Work
from monitor.alarms.teardown import MAX_FOUND, label_of
from monitor.clock import now
from monitor.config.problems import suggest
from monitor.daemon.analysis import Action, Analysis
from monitor.daemon.dispatch import Dispatcher, archive_of
from monitor.daemon.worker import Worker
from monitor.detectors.registry import readings
from monitor.errors import InputError
from monitor.outputs import payloads
from monitor.outputs.contract import Output
from monitor.outputs.evidence.output import EvidenceOutput
from monitor.storage.store import Store
from monitor.text import one_line

_log = logging.getLogger(__name__)

KEPT_COMMANDS = 1000
KEPT_BASELINES = 5
TEST_ALERT_S = {True: 20.0, False: 4.0}
"""The wait for an output that works, and for one that failed last time and may try once more."""


class Request(BaseModel):
    command: Literal[
        "status", "flush", "tap", "test-alert", "ack", "mute", "unmute", "accept", "reset",
        "restore", "log", "broker",
    ]  # fmt: skip
    asset: str | None = None
    source: str = ""
    settings: str = ""
    note: str | None = Field(None, max_length=1000)
    duration_s: float = Field(0, ge=0, allow_inf_nan=False)
    force: bool = False
    work: Work | None = None
    found: str | None = Field(None, max_length=MAX_FOUND)
    sudo: str | None = Field(None, max_length=100)

    @model_validator(mode="after")
    def _describes_work(self) -> Self:
        if (self.command == "log") != (self.work is not None):
            raise ValueError("log, and only log, takes the work: greased, inspected or replaced")
        if self.found and self.work not in ("inspected", "replaced"):
            raise ValueError("what was found goes with inspected or replaced")
        if self.found and not label_of(self.found):
            raise ValueError("what was found needs a letter or a digit, as in outer_race")
        return self

    @property
    def words(self) -> str:
        """The command as people would type it."""
        if self.command in ("accept", "reset", "restore"):
            return f"baseline {self.command}{' --force' if self.force else ''}"
        if self.command == "mute":
            units = (("d", 86_400), ("h", 3600), ("m", 60))
            unit, size_s = next((it for it in units if self.duration_s % it[1] == 0), ("s", 1))
            return f"mute for {self.duration_s / size_s:g}{unit}"
        return f"log {self.work}" if self.work else self.command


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
        if request.command == "flush":
            evidence = (it for it in self._dispatcher.outputs if isinstance(it, EvidenceOutput))
            await asyncio.gather(self._store.settled(), *(it.settled() for it in evidence))
            problem = await self._dispatcher.history.flush()
            return {"problem": problem or self._store.write_problem}
        if request.command == "broker":
            return self._broker(request.settings)
        assets = self._overview().assets
        asset = request.asset or ""
        if request.command == "test-alert":
            asset = asset or next(iter(assets))
        if asset not in assets:
            raise InputError(f"No asset is named {asset}. {suggest(asset, assets)}")
        before = assets[asset].status
        if request.command == "test-alert":
            self._record(request, asset, who, before)
            return await self._test_alert(asset, who, request.note)
        await self._change(request, asset, who)
        self._record(request, asset, who, before)
        await self._store.settled()
        overview = self._overview()
        return {
            "status": _described(overview.assets[asset].status),
            "problems": overview.problems,
            "timezone": os.environ.get("TZ"),
        }

    async def _change(self, request: Request, asset: str, who: str) -> None:
        analysis, at, archive = self._analysis, now(), archive_of(asset)
        actions: dict[str, Action] = {
            "ack": lambda monitor: monitor.ack(who, at),
            "mute": lambda monitor: monitor.mute(request.duration_s, at),
            "unmute": lambda monitor: monitor.unmute(at),
            "accept": lambda monitor: monitor.accept_baseline(at, request.force),
            "reset": lambda monitor: monitor.reset_baseline(at),
        }
        if work := request.work:
            actions["log"] = lambda monitor: monitor.log_work(work, at)
        kept = next(reversed(list(self._store.records(archive).items())), None)
        if request.command == "restore":
            if kept is None:
                raise InputError(f"{asset} has no earlier baseline: accept and reset keep one.")
            await self._worker.call(lambda: analysis.restore_baselines(asset, kept[1], at))
            self._store.delete(archive, kept[0])
            return
        key = None
        if request.command in ("accept", "reset") or request.work == "replaced":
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
        outputs, sent_s = [it for it in self._dispatcher.outputs if it.queued], now().time_s

        def waits(output: Output) -> bool:
            return self._outbox.queue(output.name).holds(alert_id)

        while patience_s := [
            TEST_ALERT_S[it.connected is not False] for it in outputs if waits(it)
        ]:
            if now().time_s - sent_s > max(patience_s):
                break
            await asyncio.sleep(0.05)
        return {
            "id": alert_id,
            "taken": {output.name: not waits(output) for output in outputs},
            "problems": self._overview().problems,
        }

    def _record(self, request: Request, asset: str, who: str, before: AssetStatus) -> None:
        """The event says how the asset stood before, since the command may end its findings."""
        found, since_s = request.found or None, before.findings_since_wall_s
        event = {
            "kind": "action",
            "time": payloads.timestamp(now().wall_s),
            "asset": asset,
            "who": who,
            "command": request.words,
            "note": request.note or None,
            "work": request.work,
            "found": found,
            "label": found and label_of(found),
            "state": before.state,
            "stage": before.damage.stage,
            "fault": next(iter(before.faults), None),
            "faults": list(before.faults),
            "findings_since": since_s and payloads.timestamp(since_s),
        }
        self._store.append("commands", payloads.encode(event).encode(), keep=KEPT_COMMANDS)
        self._dispatcher.history.add_event(event)
        self._dispatcher.outputs.tell(lambda it: it.action(asset, event))
        line = f"{who} ran {request.words} on {asset} at {event['time']}"
        line += f", and found {found}" if found else ""
        _log.info("%s", one_line(f"{line}: {request.note}" if request.note else f"{line}."))

    def _account(self) -> Any:
        """The broker's, if there is one."""
        return next((it.settings for it in self._dispatcher.outputs if it.name == "mqtt"), None)

    def _broker(self, fingerprint: str) -> dict[str, Any]:
        """What `check` must know, lest it connect under the daemon's client ID and evict it."""
        account, overview = self._account(), self._overview()
        return {
            "client_id": account and account.client_id,
            "same_account": account is not None and account.fingerprint == fingerprint,
            "connected": overview.broker_connected,
            "problem": overview.problems.get("broker"),
        }

    def _status(self) -> dict[str, Any]:
        overview = self._overview()
        commands = {each.get("asset"): each for each in self._store.objects("commands").values()}
        return {
            "node": overview.node,
            "timezone": os.environ.get("TZ"),
            "problems": overview.problems,
            "broker_connected": overview.broker_connected,
            "client_id": getattr(self._account(), "client_id", None),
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
