"""The Prometheus scrape, built afresh from an overview each time."""

import asyncio
import platform
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.metadata import version
from typing import get_args

from aiohttp import web
from prometheus_client import ProcessCollector, generate_latest
from prometheus_client.metrics_core import Metric

from monitor.alarms.records import State
from monitor.contract import Kind
from monitor.detectors.contract import Diagnosis
from monitor.detectors.registry import measurements
from monitor.outputs.listener import HttpListener
from monitor.outputs.overview import AssetOverview, Overview
from monitor.records import Health

PREFIX = "bearing_monitor_"
PARTS = ("broker", "storage", "history", "config", "evidence", "control", "outputs")

# Each name's labels besides `node`, and its help text. A name that ends in _total is a counter.
_FAMILIES = {
    "build_info": ("version python", "The running version."),
    "asset_info": ("asset location", "An asset's location."),
    "asset_state": ("asset state", "1 for the asset's state, 0 for the others."),
    "asset_stage": ("asset", "How bad it is: 0 none, 1 watch, 2 plan, 3 repair, 4 urgent."),
    "asset_fault": ("asset fault", "1 for each named fault."),
    "asset_position_info": ("asset position", "The bearing that has the oldest named fault."),
    "asset_muted": ("asset", "1 while the asset's alerts are muted."),
    "sensor_up": ("asset sensor", "1 while the sensor gives valid data, even if degraded."),
    "sensor_health": ("asset sensor health", "1 for the sensor's health, 0 for the others."),
    "baseline_progress_ratio": ("asset sensor", "How much of the baseline has been learned."),
    "shaft_speed_hertz": ("asset sensor", "The shaft speed in use, in turns per second."),
    "diagnoses_total": (
        "asset sensor label",
        "Windows and frames diagnosed. The label is none without a model.",
    ),
    "alerts_total": ("asset kind", "Alerts and notices raised."),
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

_Sample = tuple[str, dict[str, str], float | None]


def families() -> dict[str, tuple[str, str]]:
    """The daemon's own, and those that the detectors declare."""
    declared = {
        it.metric: (" ".join(["asset sensor", *it.labels, it.per or ""]), it.meaning)
        for sensor in get_args(Kind)
        for it in measurements(sensor)
        if it.metric
    }
    return declared | _FAMILIES


_PIECE_SAMPLES = 256
_WORK_S, _PAUSE_RATIO = 0.002, 6


@dataclass(frozen=True, slots=True)
class _Alone:
    family: Metric

    def collect(self) -> list[Metric]:
        return [self.family]


class MetricsOutput(HttpListener):
    table = "metrics"

    def application(self) -> web.Application:
        collector = Collector(self.host.overview)

        async def metrics(_: web.Request) -> web.Response:
            headers = {"Content-Type": "text/plain; version=0.0.4; charset=utf-8"}
            pieces, start_s = [], time.monotonic()
            for piece in collector.pieces():
                pieces.append(piece)
                # Hundreds of assets take a while, which must not hold up their windows.
                if (busy_s := time.monotonic() - start_s) > _WORK_S:
                    await asyncio.sleep(_PAUSE_RATIO * busy_s)
                    start_s = time.monotonic()
            return web.Response(body=b"".join(pieces), headers=headers)

        async def health(_: web.Request) -> web.Response:
            if self.host.overview().stuck:
                return web.Response(status=503, text="the analysis is stuck\n")
            return web.Response(text="ok\n")

        app = web.Application()
        app.add_routes([web.get("/metrics", metrics), web.get("/healthz", health)])
        return app


class Collector:
    def __init__(self, overview: Callable[[], Overview]) -> None:
        self._overview, self._families = overview, families()
        self._process = ProcessCollector(registry=None)
        self._build = {"version": version("bearing-monitor"), "python": platform.python_version()}

    def pieces(self) -> Iterator[bytes]:
        """The scrape's text, in steps of little work each. The first ones only gather."""
        overview = self._overview()
        found: dict[str, Metric] = {}
        for count, (name, labels, value) in enumerate(self._samples(overview)):
            if not count % _PIECE_SAMPLES:
                yield b""
            if value is None:
                continue
            family = name if name in self._families else name.rpartition("_")[0]
            if family not in found:
                kind = "counter" if name.endswith("_total") else "gauge"
                found[family] = Metric(
                    PREFIX + family.removesuffix("_total"),
                    self._families[family][1],
                    kind if family == name else "histogram",
                )
            found[family].add_sample(PREFIX + name, {"node": overview.node, **labels}, value)
        for metric in found.values():
            samples = metric.samples
            for start in range(0, len(samples), _PIECE_SAMPLES):
                metric.samples = samples[start : start + _PIECE_SAMPLES]
                text = generate_latest(_Alone(metric))
                yield text.split(b"\n", 2)[2] if start else text  # HELP and TYPE come once

    def _samples(self, overview: Overview) -> Iterator[_Sample]:
        yield "build_info", self._build, 1
        for asset, entry in overview.assets.items():
            for name, labels, value in _asset_samples(entry):
                yield name, {"asset": asset, **labels}, value
            for kind in ("machine", "worsening", "sensor", "storage", "notice"):
                yield (
                    "alerts_total",
                    {"asset": asset, "kind": kind},
                    overview.alert_counts.get((asset, kind), 0),
                )
        for sample in overview.latency:
            if (part := sample.name.removeprefix("latency_")) != "created":
                yield f"diagnosis_latency_seconds_{part}", sample.labels, sample.value
        for queue, count in overview.dropped.items():
            yield "dropped_total", {"queue": queue}, count
        yield "mqtt_connected", {}, overview.broker_connected
        yield "outbox_alerts", {}, overview.outbox_size
        for part in dict.fromkeys([*PARTS, *overview.problems]):
            yield "problem", {"part": part}, part in overview.problems
        for metric in self._process.collect():
            yield from ((s.name, {}, s.value) for s in metric.samples if s.name in self._families)


def _asset_samples(entry: AssetOverview) -> Iterator[_Sample]:
    status = entry.status
    yield "asset_info", {"location": entry.config.location or ""}, 1
    for state in get_args(State):
        yield "asset_state", {"state": state}, status.state == state
    yield "asset_stage", {}, status.damage.stage
    if position := status.damage.position:
        yield "asset_position_info", {"position": position}, 1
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
        for name, labels, value in _diagnosis_samples(diagnosis):
            yield name, {"sensor": kind, **labels}, value


def _diagnosis_samples(diagnosis: Diagnosis) -> Iterator[_Sample]:
    if diagnosis.sensor == "acoustic" and diagnosis.rpm is not None:
        yield "shaft_speed_hertz", {}, diagnosis.rpm / 60
    for it in measurements(diagnosis.sensor):
        if it.metric and (value := diagnosis.values.get(it.name)) is not None:
            for key, number in value.items() if it.per else [("", value)]:
                yield it.metric, {**it.labels, **({it.per: key} if it.per else {})}, number
