"""Each command's wall time and peak memory, start-up included, on small and large inputs."""

import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.speed import load
from benchmarks.speed.load import Row
from rigs.daemon import Daemon
from rigs.processes import COMMAND, wait_for


def rows(data: Path) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        load.train_models(data, folder := Path(name))

        def cost(*arguments: object) -> str:
            return _cost(folder, *arguments)

        def both(work: str, small: str, large: str, target: str = "") -> Row:
            return work, f"{small}; {large}", target

        sounds = [load.write_sound(data, folder / f"{s}.wav", s) for s in (60, 3600)]
        flat = "the same memory"
        costs = [cost("diagnose", "acoustic.npz", sound, "--json") for sound in sounds]
        yield both("`diagnose`, a minute and an hour of 48 kHz sound", *costs, flat)
        for sound in sounds:
            sound.with_suffix(".toml").write_text(load.tape(sound) + load.listener("a", "tape"))
        costs = [cost("backtest", "--config", sound.with_suffix(".toml")) for sound in sounds]
        yield both("`backtest` of the same, all analysis on", *costs, flat)

        machine = "--rpm", 1810, "--bearing", 6004
        costs = [
            cost("inspect", it, *machine)
            for it in (load.write_sound(data, folder / "10.wav", 10), *sounds)
        ]
        yield both("`inspect`, 10 s, a minute and an hour", costs[0], "; ".join(costs[1:]), flat)

        sets = [_repeated(data / "bearing-sound", folder / f"x{n}", n) for n in (2, 20)]
        costs = [cost("train", "acoustic", each, "--out", "m.npz") for each in sets]
        yield both("`train acoustic`, 10 and 100 minutes", *costs, "under 30 s; linear")
        frames = [data / "motor-thermal", _repeated(data / "motor-thermal", folder / "f10", 10)]
        costs = [cost("train", "thermal", each, "--out", "t.npz") for each in frames]
        yield both("`train thermal`, 262 and 2,620 frames", *costs, "linear")
        costs = [cost("diagnose", "t.npz", each, "--json") for each in frames]
        yield both("`diagnose` of the same frames", *costs, flat)
        costs = [
            cost("evaluate", kind, data / each, "--report", "report.html")
            for kind, each in (("acoustic", "bearing-sound"), ("thermal", "motor-thermal"))
        ]
        yield both("`evaluate --report`, bearing-sound and motor-thermal", *costs)

        tables = load.tape(sounds[0]) + load.listener("a", "tape") + load.simulated_camera("a")
        with Daemon(folder, tables) as daemon:
            wait_for(lambda: daemon.values("sensor_up") == [1, 1])
            config = "--config", daemon.config
            yield both(
                "`status` and `mute`",
                cost("status", *config),
                cost("mute", "a", "--for", "1h", *config),
            )
            record = "record", "a", "--label", "healthy", "--seconds", 3, "--out", "recorded"
            yield both(
                "`check` and `record` for 3 s", cost("check", *config), cost(*record, *config)
            )
        yield both("`devices` and `--help`", cost("devices"), cost("--help"))


def _cost(folder: Path, *arguments: object) -> str:
    start_s = time.monotonic()
    # A child's peak starts at its parent's, so a small shell comes between.
    script = '"$@" >/dev/null 2>errors & echo $!; wait $!'
    command = ["sh", "-c", script, "sh", COMMAND, *map(str, arguments)]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE) as shell:
        status, peak_kb = Path(f"/proc/{int(shell.stdout.readline())}/status"), 0
        while shell.poll() is None:
            try:
                peak_kb = int(status.read_text().partition("VmHWM:")[2].split()[0])
            except (OSError, IndexError):
                break
            time.sleep(0.01)
    assert shell.returncode == os.EX_OK, (folder / "errors").read_text()
    return f"{time.monotonic() - start_s:.1f} s, {peak_kb * 1024 / 1e6:.0f} MB"


def _repeated(data_set: Path, folder: Path, times: int) -> Path:
    for file in data_set.rglob("*.*"):
        (place := folder / file.parent.relative_to(data_set)).mkdir(parents=True, exist_ok=True)
        for copy in range(times):
            (place / f"{copy}-{file.name}").symlink_to(file)
    return folder
