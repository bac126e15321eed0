"""The real daemon's cost and latency, with Mosquitto, from one asset up to saturation."""

import re
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import cv2

from benchmarks.speed import load
from benchmarks.speed.load import Row
from rigs.broker import Broker
from rigs.daemon import Daemon
from rigs.devices import RtspServer, SoundServer, source_table, write_h264
from rigs.processes import cli, wait_for

WARM_UP_S, MEASURE_S = 30, 40
"""All channels finish learning in the same second, and the warm-up covers that backlog."""
CHANNELS = (128, 192, 256, 320, 384, 448, 512)


def rows(data: Path) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name, Broker(folder := Path(name)) as broker:
        load.train_models(data, folder)
        yield _small_box(data, folder, broker)
        for channels in CHANNELS:
            row, saturated = _line(data, folder, broker, channels)
            yield row
            if saturated:
                break


def _small_box(data: Path, folder: Path, broker: Broker) -> Row:
    frames = [cv2.imread(str(file)) for file in sorted((data / "motor-thermal/healthy").iterdir())]
    cli("train", "thermal", data / "motor-thermal", "--out", folder / "video.npz")
    sound = load.write_sound(data, folder / "one.wav", WARM_UP_S + MEASURE_S + 30)
    with (
        SoundServer(sound, 48_000) as microphone,
        RtspServer(write_h264(folder / "cam.mkv", frames, rate=9), folder) as camera,
    ):
        microphone.start()
        camera.start()
        tables = source_table("mic", microphone.table) + source_table("cam", camera.table)
        tables += load.listener("pump", "mic")
        tables += '[assets.pump.thermal]\nsource = "cam"\nmodel = "video.npz"\n'
        start_s = time.monotonic()
        with Daemon(folder, tables, broker=broker, env=microphone.env) as daemon:
            ready_s, pid = time.monotonic() - start_s, daemon.process.pid
            time.sleep(WARM_UP_S)
            before_s = load.cpu_s(pid)
            time.sleep(MEASURE_S)
            share = (load.cpu_s(pid) - before_s) / MEASURE_S
            pss_mb = sum(each.memory_full_info().pss for each in load.family(pid)) / 1e6
            assert daemon.values("sensor_up") == [1, 1]
    return (
        "One microphone (PortAudio) and one camera (RTSP, 9 frames a second), all analysis on",
        f"{share:.1%} of a core, {pss_mb:.0f} MB, ready in {ready_s:.1f} s",
        "2.5% and 166 MB",
    )


def _line(data: Path, folder: Path, broker: Broker, channels: int) -> tuple[Row, bool]:
    tables = load.tape(load.write_sound(data, folder / "line.wav", 30, channels))
    tables += "".join(load.listener(f"a{n}", "tape", n + 1) for n in range(channels))
    tables += "".join(load.simulated_camera(f"a{n}") for n in range(4))
    (folder / "state/state.db").unlink(missing_ok=True)
    with Daemon(folder, tables, broker=broker) as daemon:
        pid = daemon.process.pid
        time.sleep(WARM_UP_S)
        early = daemon.values("dropped_total", queue="windows")[0]
        first, before_s, start_s = daemon.scrape(), load.cpu_s(pid), time.monotonic()
        for _ in range(MEASURE_S // 10):  # as Prometheus would
            time.sleep(10)
            last = daemon.scrape()
        share = (load.cpu_s(pid) - before_s) / (time.monotonic() - start_s)
        dropped = daemon.values("dropped_total", queue="windows")[0] - early
        assert dropped or all(daemon.values("sensor_up"))
        latencies = {
            bound: count - _buckets(first)[bound] for bound, count in _buckets(last).items()
        }
        measured = (
            f"{early:.0f} windows dropped while learning ended, and {dropped:.0f} later; "
            f"{latencies['0.1'] / latencies['+Inf']:.1%} of "
            f"{latencies['+Inf']:.0f} within 100 ms; {share:.0%} of a core"
        )
        if dropped:
            counts = daemon.values("diagnoses_total", sensor="acoustic", label="healthy")
            start_s = time.monotonic()
            daemon.cli("test-alert")
            measured += (
                f"; each channel kept {min(counts):.0f} to {max(counts):.0f} windows; "
                f"`test-alert` took {time.monotonic() - start_s:.1f} s"
            )
            wait_for(lambda: daemon.scrape("healthz"))
    target = "none dropped, and 99% within 100 ms, up to 512"
    return (f"{channels} channels at 48 kHz and 4 cameras", measured, target), dropped > 0


def _buckets(scrape: str) -> dict[str, float]:
    found = re.findall(r'latency_seconds_bucket\{le="([^"]+)".*\} (\S+)', scrape)
    return {bound: float(count) for bound, count in found}
