"""Carrying each result of the analysis to the store, the broker and the board."""

import logging
import time
import uuid

from monitor.alarms.records import Alert, Diagnosis, SpectrumView
from monitor.config.load import Config
from monitor.daemon.analysis import Result
from monitor.daemon.publisher import Publisher
from monitor.outputs import payloads
from monitor.outputs.board import RECENT_ALERTS, AssetEntry, Board
from monitor.outputs.evidence import EvidenceKeeper
from monitor.outputs.recent import Recent
from monitor.storage.outbox import Outbox
from monitor.storage.store import Store

_log = logging.getLogger(__name__)


class Dispatcher:
    """Runs on the event loop, and never awaits: an alert and its state are stored together."""

    def __init__(
        self, config: Config, board: Board, store: Store, outbox: Outbox, publisher: Publisher
    ) -> None:
        self.recent = Recent()
        self.evidence_folder = config.monitor.state_dir / "evidence"
        self.evidence = EvidenceKeeper(self.evidence_folder, board, self.recent)
        self._config = config
        self._board, self._store, self._outbox, self._publisher = board, store, outbox, publisher
        self._published: dict[str, object] = {}
        board.alerts.extend(store.objects("alerts").values())

    def configure(self, config: Config) -> None:
        """Assets that are gone leave the outputs. Their stored state stays, in case they return."""
        self._config = config
        for asset in {*self._board.assets, *self._store.records("state")} - set(config.assets):
            self._board.assets.pop(asset, None)
            self._publisher.state(asset, None)
        self._published.clear()
        self.recent.retain(config.assets)

    def take(self, result: Result) -> None:
        asset, status = result.asset, result.status
        for kind in result.damaged:
            self._store.quarantine(kind, asset)
        for kind, record in result.saved.items():
            self._store.put(kind, asset, record)
        if (entry := self._board.assets.get(asset)) is None:
            entry = self._board.assets[asset] = AssetEntry(result.config, status)
        for sensor, condition in status.sensors.items():
            # Failures are logged as alerts. This is the only trace of, say, a refused model.
            if condition.health == "degraded" and condition != entry.status.sensors.get(sensor):
                _log.warning("%s: the %s sensor is degraded: %s", asset, sensor, condition.reason)
        entry.config, entry.status = result.config, status
        if diagnosis := result.outcome.diagnosis:
            self._diagnosis(result, entry, diagnosis)
        for kind in list(entry.latest):
            if kind not in status.sensors or status.sensors[kind].health == "failed":
                del entry.latest[kind]
        # The reason holds live figures, which would republish the state with every window.
        muted = status.muted_until_wall_s is not None
        gist = status.state, status.faults, status.sensors, muted, status.acknowledged_by
        if gist != self._published.get(asset) or result.outcome.save_state:
            self._published[asset] = gist
            node = self._board.node
            self._publisher.state(asset, payloads.state_payload(node, asset, status, time.time()))
        for alert in result.outcome.alerts:
            self.announce(asset, alert, result.view)

    def announce(self, asset: str, alert: Alert, view: SpectrumView | None = None) -> str:
        """Store an alert and queue it for the broker. Returns its id."""
        board, alert_id = self._board, str(uuid.uuid4())
        evidence = self.evidence.capture(self._config.evidence, alert_id, asset, alert, view)
        config = board.assets[asset].config
        payload = payloads.alert_payload(board.node, asset, config, alert, alert_id, evidence)
        self._store.append("alerts", payloads.encode(payload).encode(), keep=RECENT_ALERTS)
        if self._config.mqtt:
            self._outbox.add(payload)
        board.alerts.append(payload)
        board.alert_counts[asset, alert.kind] += 1
        _log.warning("%s alert %s: %s", alert.kind.capitalize(), alert_id, alert.message)
        return alert_id

    def _diagnosis(self, result: Result, entry: AssetEntry, diagnosis: Diagnosis) -> None:
        asset, sensor, node = result.asset, diagnosis.sensor, self._board.node
        self._publisher.diagnosis(
            asset, sensor, lambda: payloads.diagnosis_payload(node, asset, diagnosis)
        )
        entry.latest[sensor] = diagnosis
        entry.counts[sensor, diagnosis.prediction.label if diagnosis.prediction else "none"] += 1
        if reading := result.reading:
            self._board.latency_s.observe(time.monotonic() - reading.arrived_s)
            self.recent.add(asset, diagnosis, reading.data)
