"""The Prometheus scrape, built afresh from the board each time."""

import platform
from collections.abc import Iterator
from importlib.metadata import version
from typing import get_args

from prometheus_client import ProcessCollector
from prometheus_client.metrics_core import Metric

from monitor.alarms.records import Diagnosis, State
from monitor.outputs.board import AssetEntry, Board
from monitor.records import Health

PREFIX = "bearing_monitor_"
PARTS = ("broker", "storage", "config", "evidence", "control")

# Each name's labels besides `node`, and its help text. A name that ends in _total is a counter.
FAMILIES = {
    "build_info": ("version python", "The running version."),
    "asset_info": ("asset location", "An asset's location."),
    "asset_state": ("asset state", "1 for the asset's state, 0 for the others."),
    "asset_fault": ("asset fault", "1 for each named fault."),
    "asset_muted": ("asset", "1 while the asset's alerts are muted."),
    "sensor_up": ("asset sensor", "1 while the sensor gives valid data, even if degraded."),
    "sensor_health": ("asset sensor health", "1 for the sensor's health, 0 for the others."),
    "baseline_progress_ratio": ("asset sensor", "How much of the baseline has been learned."),
    "anomaly_ratio": ("asset sensor", "The distance from the baseline, with the threshold at 1."),
    "class_probability_ratio": ("asset sensor label", "The model's confidence in each class."),
    "familiar": ("asset sensor", "1 when the input resembles the model's training data."),
    "level_dbfs": ("asset sensor", "The sound level relative to full scale."),
    "level_db_spl": ("asset sensor", "The sound pressure level of a calibrated microphone."),
    "fault_line_db": (
        "asset sensor fault",
        "How far a fault's envelope line stands above its floor.",
    ),
    "fault_line_growth_db": (
        "asset sensor fault",
        "How far a fault's envelope line has grown over the baseline.",
    ),
    "shaft_speed_hertz": ("asset sensor", "The shaft speed in use, in turns per second."),
    "hot_spot_celsius": ("asset sensor", "The temperature of the region's hot spot."),
    "temperature_rise_celsius": (
        "asset sensor over",
        "The hot spot's rise over the reference region or the baseline.",
    ),
    "diagnoses_total": (
        "asset sensor label",
        "Windows and frames diagnosed. The label is none without a model.",
    ),
    "alerts_total": ("asset kind", "Alerts raised."),
    "diagnosis_latency_seconds": ("", "From the arrival of a window's last block to publication."),
    "dropped_total": ("queue", "Items dropped from a full queue."),
    "mqtt_connected": ("", "1 while connected to the broker."),
    "outbox_alerts": ("", "Alerts that the broker has not accepted yet."),
    "problem": (
        "part",
        "1 while a part of the daemon has a problem, which status and the log name.",
    ),
    "process_cpu_seconds_total": ("", "Processor time of the main process."),
    "process_resident_memory_bytes": ("", "Memory of the main process."),
    "process_open_fds": ("", "Open file descriptors of the main process."),
    "process_start_time_seconds": ("", "When the main process started, in Unix time."),
}

_Reading = tuple[str, dict[str, str], float | None]


class Collector:
    def __init__(self, board: Board) -> None:
        self._board = board
        self._process = ProcessCollector(registry=None)
        self._build = {"version": version("bearing-monitor"), "python": platform.python_version()}

    def collect(self) -> list[Metric]:
        families: dict[str, Metric] = {}
        for name, labels, value in self._readings():
            if value is None:
                continue
            family = name if name in FAMILIES else name.rpartition("_")[0]
            if family not in families:
                kind = "counter" if name.endswith("_total") else "gauge"
                families[family] = Metric(
                    PREFIX + family.removesuffix("_total"),
                    FAMILIES[family][1],
                    kind if family == name else "histogram",
                )
            families[family].add_sample(PREFIX + name, {"node": self._board.node, **labels}, value)
        return list(families.values())

    def _readings(self) -> Iterator[_Reading]:
        board = self._board
        yield "build_info", self._build, 1
        for asset, entry in board.assets.items():
            for name, labels, value in _asset_readings(entry):
                yield name, {"asset": asset, **labels}, value
            for kind in ("machine", "worsening", "sensor"):
                yield (
                    "alerts_total",
                    {"asset": asset, "kind": kind},
                    board.alert_counts[asset, kind],
                )
        for histogram in board.latency_s.collect():
            for sample in histogram.samples:
                if (part := sample.name.removeprefix("latency_")) != "created":
                    yield f"diagnosis_latency_seconds_{part}", sample.labels, sample.value
        for queue, count in board.dropped.items():
            yield "dropped_total", {"queue": queue}, count
        yield "mqtt_connected", {}, board.broker_connected
        yield "outbox_alerts", {}, board.outbox_size
        for part in dict.fromkeys([*PARTS, *board.problems]):
            yield "problem", {"part": part}, part in board.problems
        for metric in self._process.collect():
            yield from ((s.name, {}, s.value) for s in metric.samples if s.name in FAMILIES)


def _asset_readings(entry: AssetEntry) -> Iterator[_Reading]:
    status = entry.status
    yield "asset_info", {"location": entry.config.location or ""}, 1
    for state in get_args(State):
        yield "asset_state", {"state": state}, status.state == state
    for fault in status.faults:
        yield "asset_fault", {"fault": fault}, 1
    yield "asset_muted", {}, status.muted_until_wall_s is not None
    for sensor, condition in status.sensors.items():
        yield "sensor_up", {"sensor": sensor}, condition.health != "failed"
        for health in get_args(Health):
            yield "sensor_health", {"sensor": sensor, "health": health}, condition.health == health
    for kind, baseline in status.baselines.items():
        yield "baseline_progress_ratio", {"sensor": kind}, baseline.progress
    for (kind, label), count in entry.counts.items():
        yield "diagnoses_total", {"sensor": kind, "label": label}, count
    for kind, diagnosis in entry.latest.items():
        for name, labels, value in _diagnosis_readings(diagnosis):
            yield name, {"sensor": kind, **labels}, value


def _diagnosis_readings(diagnosis: Diagnosis) -> Iterator[_Reading]:
    yield "anomaly_ratio", {}, diagnosis.anomaly
    if prediction := diagnosis.prediction:
        yield "familiar", {}, prediction.familiar
        for label, probability in prediction.probabilities.items():
            yield "class_probability_ratio", {"label": label}, probability
    yield "level_dbfs", {}, diagnosis.level_dbfs
    yield "level_db_spl", {}, diagnosis.level_db_spl
    for fault, height_db in diagnosis.lines_db.items():
        yield "fault_line_db", {"fault": fault}, height_db
    for fault, growth_db in diagnosis.line_growth_db.items():
        yield "fault_line_growth_db", {"fault": fault}, growth_db
    yield "shaft_speed_hertz", {}, None if diagnosis.rpm is None else diagnosis.rpm / 60
    yield "hot_spot_celsius", {}, diagnosis.hot_spot_c
    yield "temperature_rise_celsius", {"over": "reference"}, diagnosis.rise_over_reference_k
    yield "temperature_rise_celsius", {"over": "baseline"}, diagnosis.rise_over_baseline_k
