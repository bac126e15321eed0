"""Carrying each result of the analysis to the store and the outputs."""

import json
import logging
import time
import uuid
from collections import Counter, deque
from typing import Any

from prometheus_client import Histogram

from monitor.alarms import messages
from monitor.alarms.records import Alert
from monitor.clock import now
from monitor.config.assets import Asset
from monitor.config.load import Config
from monitor.daemon.analysis import Result
from monitor.daemon.catch_up import CatchUp
from monitor.daemon.outputs import Outputs
from monitor.daemon.saved import RECORD_KINDS
from monitor.outputs import payloads
from monitor.outputs.overview import AssetOverview, Overview
from monitor.outputs.recent import Recent
from monitor.problems import Problems
from monitor.storage.events import events_in
from monitor.storage.history import History
from monitor.storage.migrations import upgrade_state
from monitor.storage.outbox import Outbox
from monitor.storage.store import Store

_log = logging.getLogger(__name__)

RECENT_ALERTS = 200
STUCK_S = 30.0
_LATENCY_BUCKETS_S = (0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5)


def archive_of(asset: str) -> str:
    """The kind of record under which its earlier baselines are kept."""
    return f"kept-baselines/{asset}"


class Dispatcher:
    """Runs on the event loop, and never awaits: an alert and its state are stored together."""

    def __init__(
        self, node: str, store: Store, history: History, problems: Problems, outputs: Outputs
    ) -> None:
        self.history = history
        for event in events_in(*(store.records(it).values() for it in ("alerts", "commands"))):
            history.add_event(event)
        self.recent, self.outbox, self.outputs = Recent(), Outbox(store, problems), outputs
        self.progress_s = time.monotonic()
        """When the analysis last showed that it is not stuck."""
        self._node, self._store, self._problems = node, store, problems
        self._catch_up = CatchUp(store)
        self._assets: dict[str, AssetOverview] = {}
        self._intact = store.records("state").keys() & store.records("baselines").keys()
        self._published: dict[str, object] = {}
        self._alerts = deque(store.objects("alerts").values(), RECENT_ALERTS)
        store.put("nodes", node, b"")
        self._alert_counts: Counter[tuple[str, str]] = Counter()
        self._latency = Histogram("latency", "", buckets=_LATENCY_BUCKETS_S, registry=None)

    def overview(self) -> Overview:
        return Overview(
            self._node,
            dict(self._assets),
            tuple(self._alerts),
            dict(self._alert_counts),
            dict(self._problems.by_part),
            dict(self._problems.dropped),
            next((it.connected for it in self.outputs if it.name == "mqtt"), None),
            len(self.outbox),
            tuple(sample for metric in self._latency.collect() for sample in metric.samples),
            former_nodes=tuple(self._store.records("nodes").keys() - {self._node}),
            stuck=time.monotonic() - self.progress_s >= STUCK_S,
        )

    def rename(self, old: str, new: str) -> None:
        """The analysis has stored its records under the new name already."""
        _log.info("%s has the sensors of %s, and takes over its state.", new, old)
        for kind in RECORD_KINDS:
            self._store.delete(kind, old)
        for key, record in list(self._store.records(archive_of(old)).items()):
            self._store.put(archive_of(new), key, record)
            self._store.delete(archive_of(old), key)
        self._store.put("renamed", old, new.encode())
        self.history.rename(old, new)
        self._catch_up.rename(old, new)
        self.outputs.tell(lambda it: it.renamed(old, new))

    def configure(self, config: Config) -> None:
        """Assets that are gone leave the outputs. Their stored state stays, in case they return."""
        states = self._store.objects("state")
        for asset in dict.fromkeys([*self._assets, *states, *self._store.records("renamed")]):
            if asset not in config.assets:
                self._leave(asset, states.get(asset, {}))
            self._publish_state(asset)
        self.recent.retain(config.assets)
        if self._store.lost:
            self._store.lost = False
            for asset in config.assets.keys() - self._intact:
                self._announce_loss(asset)
        for name in (output.name for output in self.outputs if output.queued):
            for asset, entry in self._assets.items():
                for alert in list(self._catch_up.missed(name, asset, entry, now())):
                    _log.info("%s is told what it missed: %s", name, alert.message)
                    self._send(name, self._payload(asset, entry.config, alert))

    def take(self, result: Result) -> None:
        asset, status, diagnosis = result.asset, result.status, result.outcome.diagnosis
        for kind in result.damaged:
            self._store.quarantine(kind, asset)
        for kind, record in result.saved.items():
            self._store.put(kind, asset, record)
        before = self._assets.get(asset) or AssetOverview(result.config, status)
        for sensor, condition in status.sensors.items():
            # Failures are logged as alerts. This is the only trace of, say, a refused model.
            if condition.health == "degraded" and condition != before.status.sensors.get(sensor):
                _log.warning("%s: the %s sensor is degraded: %s", asset, sensor, condition.reason)
        self.history.add(asset, status, diagnosis, now())
        latest, counts = before.latest, before.counts
        if diagnosis:
            self.outputs.tell(lambda it: it.diagnosis(asset, diagnosis))
            key = diagnosis.sensor, diagnosis.values.get("label", "none")
            latest, counts = {**latest, key[0]: diagnosis}, {**counts, key: counts.get(key, 0) + 1}
            if observation := result.observation:
                self._latency.observe(time.monotonic() - observation.arrived_s)
                self.recent.add(asset, diagnosis, observation.data)
        working = {sensor for sensor, it in status.sensors.items() if it.health != "failed"}
        latest = {sensor: it for sensor, it in latest.items() if sensor in working}
        view = result.view or before.view
        self._assets[asset] = AssetOverview(result.config, status, latest, counts, view)
        # The reason holds live figures, which would republish the state with every window.
        muted = status.muted_until_wall_s is not None
        damage = status.damage.stage, (status.damage.rise_db or 0) // 1
        gist = status.state, status.faults, status.sensors, muted, status.acknowledged_by, damage
        if gist != self._published.get(asset) or result.outcome.save_state:
            self._published[asset] = gist
            self._publish_state(asset)
        for alert in result.outcome.alerts:
            self.announce(asset, alert)
        if result.damaged:
            self._announce_loss(asset)

    def announce(self, asset: str, alert: Alert) -> str:
        """Store an alert and queue it for the outputs. Returns its id."""
        alert_id = str(uuid.uuid4())
        files: dict[str, str] = {}
        self.outputs.tell(lambda it: files.update(it.attachments(alert_id, asset, alert)))
        config = self._assets[asset].config
        self._queue(
            payloads.alert_payload(self._node, asset, config, alert, alert_id, files or None)
        )
        return alert_id

    def _queue(self, payload: payloads.Payload) -> None:
        self._store.append("alerts", text := payloads.encode(payload).encode(), keep=RECENT_ALERTS)
        for output in self.outputs:
            if output.queued:
                self._send(output.name, payload)
        self._alerts.append(payload)
        self.history.add_event(json.loads(text))
        self._alert_counts[payload["asset"], kind := payload["kind"]] += 1
        what = "Notice" if kind == "notice" else f"{kind.capitalize()} alert"
        _log.warning("%s %s: %s", what, payload["id"], payload["message"])

    def _send(self, output: str, payload: payloads.Payload) -> None:
        self.outbox.queue(output).add(payloads.encode(payload).encode())
        self._catch_up.note(output, payload)

    def _payload(self, asset: str, config: Asset | None, alert: Alert) -> payloads.Payload:
        return payloads.alert_payload(self._node, asset, config, alert, str(uuid.uuid4()), None)

    def _announce_loss(self, asset: str) -> None:
        self._catch_up.forget(asset)  # a finding that was lost has not ended
        entry = self._assets[asset]
        state, text = (
            entry.status.state,
            messages.addressed(asset, entry.config, messages.STATE_LOST),
        )
        self.announce(
            asset,
            Alert(kind="storage", at=now(), state=state, previous=state, fault=None, message=text),
        )

    def _leave(self, asset: str, state: dict[str, Any]) -> None:
        """People who heard of a finding must hear that it is no longer watched."""
        entry, state = self._assets.pop(asset, None), upgrade_state(state)
        if state.get("announced_stage"):
            self._store.put("state", asset, json.dumps(state | {"announced_stage": 0}).encode())
            config, previous = entry.config if entry else None, state["state"]
            text = f"{asset}: {messages.REMOVED.format(previous)}"
            alert = Alert(
                kind="machine",
                at=now(),
                state="unknown",
                previous=previous,
                fault=None,
                message=text,
            )
            self._queue(self._payload(asset, config, alert))

    def _publish_state(self, asset: str) -> None:
        entry = self._assets.get(asset)
        payload = (
            payloads.state_payload(self._node, asset, entry.status, time.time()) if entry else None
        )
        self.outputs.tell(lambda it: it.state(asset, payload))
