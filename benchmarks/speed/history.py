"""History's size after five years, its writes in a day, and the time that it takes to show."""

import asyncio
import json
import os
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from benchmarks.speed.load import Row
from monitor.capture.events import HealthChange, Observation
from monitor.config.load import load_config
from monitor.daemon.analysis import Analysis
from monitor.detectors.contract import Diagnosis
from monitor.detectors.registry import measurements
from monitor.outputs.payloads import timestamp
from monitor.problems import Problems
from monitor.records import RATE_HZ, Moment, Window
from monitor.storage.events import identified
from monitor.storage.history import WRITE_S, History
from monitor.storage.history_database import DAY_S, KEPT_EVENTS
from monitor.storage.history_file import Batch, HistoryFile
from monitor.storage.history_sums import Collector
from monitor.storage.store import Store
from plugins.simulator.heat import housing_frame
from plugins.simulator.sound import BearingSound
from rigs.daemon import Daemon
from rigs.processes import cli, wait_for
from rigs.scenes import status

ASSETS = [f"pump{number}" for number in range(64)]
DAYS = 1860
_LABELS = ("healthy", "outer_race", "inner_race", "ball", "cage")
_RANDOM = np.random.default_rng(0)


def rows(_: Path) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        state_dir, end_s = Path(name) / "state", int(time.time() // 300 * 300)
        state_dir.mkdir()
        (config := Path(name) / "config.toml").write_text("".join(map(_tables, ASSETS)))
        yield "History's cost for a window", f"{_window_cost_s(state_dir) * 1e6:.0f} µs", ""
        _five_years(HistoryFile(state_dir), end_s)
        size = sum(it.stat().st_size for it in state_dir.iterdir())
        yield "Five years of 64 assets with two models each", f"{size / 1e6:.0f} MB", "500 MB"
        page = Path(name) / "report.html"
        for work, *command in [
            ("`history` of 90 days", "history", ASSETS[0]),
            ("`history --csv` of five years", "history", ASSETS[0], "--csv", "--since", "5y"),
            ("`report` of a week, 64 assets", "report", "--out", page),
            ("`report` of a year, 64 assets", "report", "--out", page, "--since", "1y"),
        ]:
            yield work, _command_cost(*command, "--config", config), ""
        written, lost_s = asyncio.run(_day_of_history(state_dir, end_s))
        state = asyncio.run(_day_of_state(config))
        measured = f"{written / 1e6:.2f} MB of history and {state / 1e6:.2f} MB of state"
        yield "Writes of one asset in a day, by the kernel's count", measured, "2 MB"
        yield "The most history that a power cut loses", f"{lost_s / 60:.0f} min", "15 min"
        with Daemon(Path(name), _tables(ASSETS[7])) as daemon:
            wait_for(lambda: daemon.values("sensor_up") == [1, 1])
            costs = [_chart_s(daemon, cold=it) for it in (True, False)]
        measured = "; ".join(f"{it * 1000:.0f} ms" for it in costs)
        yield "A year's chart from the daemon: read from the disk; cached", measured, "300 ms"


def _tables(name: str) -> str:
    return f"""
        [sources.{name}]
        plugin = "simulator"
        [assets.{name}]
        rpm = 1770
        bearing = "6205"
        acoustic.source = "{name}"
        thermal = {{ source = "{name}", period_s = 60, roi = [80, 60, 160, 140] }}
    """


def _diagnosis(sensor: str, duration_s: float) -> Diagnosis:
    """It has every declared measurement, which no real one has at once."""
    values = {
        it.name: dict(zip(_LABELS, _RANDOM.random(5).tolist(), strict=True))
        if it.per
        else _RANDOM.random()
        for it in measurements(sensor)
    }
    values |= {"label": "healthy", "layer": "vote", "verdict": "healthy (99%)"}
    at = Moment(0, 0)
    return Diagnosis(sensor=sensor, at=at, duration_s=duration_s, rpm=1770, values=values)


def _sums(span_s: int) -> dict[str, list[float]]:
    collector = Collector()
    for state in ("ok", "stopped"):
        collector.hold(status(state), span_s / 2)
    for sensor in ("acoustic", "thermal"):
        for label in _LABELS[:2]:
            it = _diagnosis(sensor, span_s / 4)
            collector.measure(replace(it, values={**it.values, "label": label}))
    return collector.sums()


def _five_years(file: HistoryFile, end_s: int) -> None:
    """Each day passes through the real thinning. Old ones are fed in the spans that they end in."""
    feeds = (DAYS, 21_600, 30), (120, 3600, 5), (10, 300, 1), (0, 0, 0)
    for (from_day, span_s, days), (to_day, *_) in pairwise(feeds):
        sums = _sums(span_s)
        for day in range(from_day, to_day, -days):
            starts = range(end_s - day * DAY_S, end_s - (day - days) * DAY_S, span_s)
            file.write(Batch(parts=[(asset, it, sums) for asset in ASSETS for it in starts]))
    for asset in ASSETS:
        events = [
            {"id": f"{asset} {kind} {it}", "kind": kind, "asset": asset, "message": "words " * 130}
            | {
                "command": "ack",
                "state": "alarm",
                "stage": 3,
                "time": timestamp(end_s - 6 * DAY_S * it),
            }
            for kind in ("machine", "worsening", "sensor", "notice", "action")
            for it in range(KEPT_EVENTS)
        ]
        file.write(Batch(events=list(map(identified, events))))


def _window_cost_s(state_dir: Path) -> float:
    history, verdict = History(state_dir, Problems()), status("ok")
    diagnosis, start_s = _diagnosis("acoustic", 0.5), time.process_time()
    for step in range(20_000):
        history.add("pump", verdict, diagnosis, Moment(step / 2, step / 2))
    return (time.process_time() - start_s) / 20_000


def _chart_s(daemon: Daemon, *, cold: bool) -> float:
    if cold:
        with (daemon.state_dir / "history.db").open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    url = f"http://127.0.0.1:{daemon.page_port}/api/history?asset={ASSETS[7]}&span=year"
    start_s = time.perf_counter()
    with urllib.request.urlopen(url) as answer:
        assert "trouble" not in json.load(answer)
    return time.perf_counter() - start_s


def _command_cost(*arguments: object) -> str:
    before_s = sum(os.times()[2:4])
    cli(*arguments)
    return f"{sum(os.times()[2:4]) - before_s:.1f} s of CPU"


def _written() -> int:
    return int(Path("/proc/self/io").read_text().split("write_bytes: ")[1].split()[0])


async def _day_of_history(state_dir: Path, start_s: int) -> tuple[float, float]:
    """The mean of three days on the full file, with thinning, and the most that was unwritten."""
    history, file, lost_s = History(state_dir, Problems()), HistoryFile(state_dir), 0.0
    await history.flush()
    before = _written()
    for time_s in range(0, 3 * DAY_S, 10):
        at = Moment(time_s, start_s + 130 + time_s)
        for sensor in ("acoustic", "thermal"):
            history.add(ASSETS[0], status("ok"), _diagnosis(sensor, 10), at)
        if time_s and time_s % WRITE_S == 0:
            kept = file.series(ASSETS[0], start_s) if time_s < DAY_S else None
            if kept is not None:
                lost_s = max(lost_s, time_s - sum(it.state_s["ok"] for it in kept))
            assert await history.checkpoint() is None
    await history.flush()
    return (_written() - before) / 3, lost_s


async def _day_of_state(config: Path) -> int:
    """What `state.db` takes on the day after learning, from the real analysis."""
    name, loaded, results = ASSETS[0], load_config(config), []
    store, analysis = Store(loaded.monitor.state_dir, Problems()), Analysis(results.append)
    analysis.configure({name: loaded.assets[name]}, {}, {}, Moment(0, 0))
    for sensor in ("acoustic", "thermal"):
        analysis.handle(HealthChange(name, sensor, "ok", "", Moment(0, 0)))
    sound, before = BearingSound(RATE_HZ), 0
    for time_s in range(0, 50 * 3600, 60):
        before = _written() if time_s == 26 * 3600 else before
        at, window = Moment(time_s, time_s), Window(sound.render(RATE_HZ, rpm=1770), 0, RATE_HZ)
        analysis.handle(Observation(name, "acoustic", window, at, 0, 60))
        analysis.handle(Observation(name, "thermal", housing_frame(_RANDOM), at, 0))
        for result in results:
            for kind, record in result.saved.items():
                store.put(kind, name, record)
        await store.flush()
        del results[:-1]
    assert results[-1].status.state == "ok"
    return _written() - before
