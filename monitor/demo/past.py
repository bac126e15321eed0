"""The demo pump's past: five weeks of simulated snapshots, judged by the real analysis."""

import uuid
from collections.abc import Iterator
from dataclasses import replace
from operator import methodcaller
from pathlib import Path
from typing import Any, get_args

import numpy as np

from monitor.alarms.records import AssetStatus
from monitor.capture.events import HealthChange, Observation
from monitor.capture.windows import sliding_windows
from monitor.config.assets import Alerts, BaselineSettings
from monitor.config.load import Config
from monitor.config.sources import build_source
from monitor.contract import AudioBlock, Demand, Frame, Item, Kind
from monitor.daemon.analysis import Analysis, Result
from monitor.demo.plant import ASSET
from monitor.outputs.payloads import alert_payload, timestamp
from monitor.records import RATE_HZ, Moment, Window
from monitor.storage.events import Event, identified
from monitor.storage.history_database import DAY_S, INTERVAL_S
from monitor.storage.history_file import Batch, HistoryFile
from monitor.storage.history_sums import Collector

DAYS = 35
_SNAPSHOTS_A_DAY = 12
_STEP_S = DAY_S // _SNAPSHOTS_A_DAY
_WARMS_FROM_DAY, _REPLACED_DAY = 22, 31
# By day: the RMS of a dry bearing's hiss, and the size of a spalled outer race's knocks.
_HISS = {7: 0, 14: 0.006, 21: 0.012, 26: 0.02, 28.5: 0.035, 29.5: 0.1, 31: 0.13}
_KNOCKS = {22: 0, 26: 0.5, 28.5: 1.2, 29.5: 3, 31: 4}


def write_past(config: Config, now_wall_s: float) -> list[Event]:
    """Gives its alerts, notices and work, oldest first."""
    start_s = int(now_wall_s // INTERVAL_S * INTERVAL_S) - DAYS * DAY_S
    # The waits of the live demo last seconds. The past has those of a real plant.
    asset = config.assets[ASSET].model_copy(
        update={"baseline": BaselineSettings(), "alerts": Alerts()}
    )
    assert asset.thermal
    asset = asset.model_copy(
        update={"thermal": asset.thermal.model_copy(update={"period_s": _STEP_S})}
    )
    results: list[Result] = []
    analysis, batch = Analysis(results.append), Batch()
    analysis.configure({ASSET: asset}, {}, {}, at := Moment(0, start_s))
    for sensor in get_args(Kind):
        analysis.handle(HealthChange(ASSET, sensor, "ok", "", at))
    for number, (window, frame) in enumerate(_snapshots()):
        at = Moment(number * _STEP_S, start_s + number * _STEP_S)
        before = results[-1].status
        results.clear()
        if number == _SNAPSHOTS_A_DAY * _REPLACED_DAY:
            batch.events.append(_repair(before, at))
            analysis.apply(ASSET, methodcaller("log_work", "replaced", at), at)
        analysis.handle(Observation(ASSET, "acoustic", window, at, 0, _STEP_S))
        analysis.handle(Observation(ASSET, "thermal", frame, at, 0))
        collector = Collector()
        collector.hold(results[-1].status, INTERVAL_S)
        for outcome in (it.outcome for it in results):
            if outcome.diagnosis:
                collector.measure(replace(outcome.diagnosis, duration_s=INTERVAL_S))
            batch.events += [
                alert_payload(config.monitor.node, ASSET, asset, it, str(uuid.uuid4()), None)
                for it in outcome.alerts
            ]
        sums, first_s = collector.sums(), int(at.wall_s)
        batch.parts += [(ASSET, it, sums) for it in range(first_s, first_s + _STEP_S, INTERVAL_S)]
    config.monitor.state_dir.mkdir(exist_ok=True)
    HistoryFile(config.monitor.state_dir).write(batch)
    return batch.events


def _repair(before: AssetStatus, at: Moment) -> Event:
    return identified(
        {
            "kind": "action",
            "time": timestamp(at.wall_s),
            "asset": ASSET,
            "who": "demo",
            "command": "log replaced",
            "note": "A simulated repair.",
            "work": "replaced",
            "found": "outer_race",
            "label": "outer_race",
            "stage": before.damage.stage,
            "faults": list(before.faults),
        }
    )


def _simulated(demand: Demand, **table: Any) -> Iterator[Item]:
    table |= {"plugin": "simulator", "sample_rate": RATE_HZ, "warm_s": 0}
    return iter(build_source("past", table, Path()).stream(demand))


def _sounds(**table: Any) -> Iterator[Window]:
    items = _simulated(Demand(channels=1), **table)
    return sliding_windows((it for it in items if isinstance(it, AudioBlock)), hop_s=1)


def _sights(**table: Any) -> Iterator[Frame]:
    return (it for it in _simulated(Demand(period_s=1), **table) if isinstance(it, Frame))


def _snapshots() -> Iterator[tuple[Window, Frame]]:
    """Each is a second of the simulator's time."""
    random, healthy, spalled = np.random.default_rng(0), _sounds(), _sounds(fault="outer_race")
    warming_s = _SNAPSHOTS_A_DAY * (_REPLACED_DAY - _WARMS_FROM_DAY)
    old = _sights(
        fault="outer_race", fault_after_s=_SNAPSHOTS_A_DAY * _WARMS_FROM_DAY, ramp_s=warming_s
    )
    new = _sights()
    for day in np.arange(_SNAPSHOTS_A_DAY * DAYS) / _SNAPSHOTS_A_DAY:
        window, worn = next(healthy), day < _REPLACED_DAY
        hiss, knocks = (
            np.interp(day, list(it), list(it.values())) * worn for it in (_HISS, _KNOCKS)
        )
        samples = window.samples + hiss * random.standard_normal(RATE_HZ)
        if knocks:
            samples += knocks * next(spalled).samples
        yield replace(window, samples=samples.astype(np.float32)), next(old if worn else new)
