"""A million windows through the real daemon while things fail, and a day's disk writes."""

import asyncio
import os
import random
import signal
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import psutil

from benchmarks.speed import load
from benchmarks.speed.load import Row
from monitor.capture.events import HealthChange, Observation
from monitor.config.assets import Asset
from monitor.daemon.analysis import Analysis, Result
from monitor.problems import Problems
from monitor.records import RATE_HZ, Moment, Window
from monitor.storage.store import Store
from plugins.simulator.heat import housing_frame
from plugins.simulator.sound import BearingSound
from rigs.broker import Broker
from rigs.daemon import Daemon
from rigs.processes import wait_for
from rigs.receivers import Webhook

WINDOWS = int(os.environ.get("BEARING_MONITOR_WINDOWS", "1000000"))
CHANNELS, HOP_S = 28, 0.05
LIMIT_S = 3 * 3600


def rows(data: Path) -> Iterator[Row]:
    # The disk under the checkout, since a temporary folder may be in memory.
    with tempfile.TemporaryDirectory(dir=".", prefix=".soak-") as name:
        yield asyncio.run(_daily_writes(Path(name).resolve()))
    with tempfile.TemporaryDirectory() as name:
        yield from _soak(data, Path(name))


def _soak(data: Path, folder: Path) -> Iterator[Row]:
    load.train_models(data, folder)
    tables = load.tape(load.write_sound(data, folder / "line.wav", 60, CHANNELS))
    tables += "".join(load.listener(f"a{n}", "tape", n + 1, HOP_S) for n in range(CHANNELS))
    tables += load.simulated_camera("a0") + load.simulated_camera("a1")
    chance, samples, faults = random.Random(0), [], 0
    deadline_s = time.monotonic() + LIMIT_S
    hook = Webhook()
    tables += f'[notify.hook]\nurl = "{hook.url}"\n'
    with hook, Broker(folder) as broker, Daemon(folder, tables, broker=broker) as daemon:
        process = psutil.Process(daemon.process.pid)
        while not samples or samples[-1][0] < WINDOWS:
            assert time.monotonic() < deadline_s
            time.sleep(15)
            wait_for(lambda: all(daemon.values("sensor_up") + daemon.values("mqtt_connected")), 90)
            samples.append(
                (
                    sum(daemon.values("diagnoses_total", sensor="acoustic")),
                    process.memory_info().rss / 1e6,
                    process.num_threads(),
                    process.num_fds(),
                    sum(file.stat().st_size for file in daemon.state_dir.rglob("*")) / 1e6,
                )
            )
            print(*(f"{value:.2f}" for value in samples[-1]), file=sys.stderr)
            chance.choice(process.children()).send_signal(
                chance.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGSTOP])
            )
            chance.choice([broker.kill, broker.freeze])()
            time.sleep(chance.uniform(1, 8))
            broker.kill()
            broker.start()
            faults += 2
        daemon.stop()
    assert hook.messages
    table = np.array(samples)
    fifths = np.array([np.median(part, axis=0) for part in np.array_split(table, 5)])
    for column, (what, digits) in enumerate(
        (("Memory, MB", 0), ("Threads", 0), ("File descriptors", 0), ("State on disk, MB", 1)), 1
    ):
        run = (
            f"{table[-1, 0]:,.0f} windows, {faults} failures and {len(hook.messages)} notifications"
        )
        run = run if column == 1 else "the same"
        figures = ", ".join(f"{value:.{digits}f}" for value in fifths[:, column])
        yield f"{what}, in each fifth of {run}", figures, "flat"


async def _daily_writes(folder: Path) -> Row:
    """Three simulated days of one asset, through the daemon's analysis and store."""
    results: list[Result] = []
    store, analysis = Store(folder, Problems()), Analysis(results.append)
    tables = {"acoustic": {"source": "s", "hop_s": 9}, "thermal": {"source": "s", "roi": load.ROI}}
    analysis.configure({"a": Asset(rpm=1770, bearing="6205", **tables)}, {}, {}, Moment(0, 0))
    for sensor in tables:
        analysis.handle(HealthChange("a", sensor, "ok", "", Moment(0, 0)))
    sound, noise, written_mb = BearingSound(RATE_HZ), np.random.default_rng(0), []
    for day in range(3):
        before = psutil.Process().io_counters().write_bytes
        for time_s in range(day * 86_400, (day + 1) * 86_400, 9):
            at, window = Moment(time_s, time_s), Window(sound.render(RATE_HZ, rpm=1770), 0, RATE_HZ)
            analysis.handle(Observation("a", "acoustic", window, at, 0))
            analysis.handle(Observation("a", "thermal", housing_frame(noise), at, 0))
            analysis.tick(at)
            for result in results:
                for kind, record in result.saved.items():
                    store.put(kind, result.asset, record)
                if result.saved:  # as in the daemon, one result is one transaction
                    await store.settled()
            results.clear()
        written_mb.append((psutil.Process().io_counters().write_bytes - before) / 1e6)
    return (
        "Written to disk by one asset with both sensors",
        f"{written_mb[0]:.1f} MB on the day of learning, {written_mb[2]:.1f} MB a day afterwards",
        "report it",
    )
