"""`backtest` beside that of release 0.1.0, which is built from this repository's history."""

import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.speed import load
from benchmarks.speed.load import Row
from rigs.processes import COMMAND

RELEASE, ROUNDS = "8e4d54c", 3


def rows(data: Path) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        sound = load.write_sound(data, Path(name, "hour.wav"), 3600)
        commands = {"then": _install(Path(name, "release")), "now": COMMAND}
        for side, command in commands.items():
            (folder := Path(name, side)).mkdir()
            (folder / "config.toml").write_text(load.tape(sound) + load.listener("a", "tape"))
            training = "train", "acoustic", data / "bearing-sound", "--out", "acoustic.npz"
            _times_s(folder, command, *training)
        runs = {side: [] for side in commands}
        for _ in range(ROUNDS):
            for side, command in commands.items():
                backtest = command, "backtest", "--config", "config.toml"
                runs[side].append(_times_s(Path(name, side), *backtest))
    (then_s, then_cpu_s), (now_s, now_cpu_s) = map(min, runs.values())
    yield (
        "`backtest` of an hour at 48 kHz, all analysis on, beside 0.1.0",
        f"{now_s:.1f} s against {then_s:.1f} s: {then_s / now_s:.1f} times as fast "
        f"({now_cpu_s:.1f} and {then_cpu_s:.1f} s of processor time)",
        "3 times",
    )


def _install(folder: Path) -> Path:
    folder.mkdir()
    tree = subprocess.check_output(["git", "archive", RELEASE])
    subprocess.run(["tar", "x"], input=tree, cwd=folder, check=True)
    uv = Path(sys.executable).with_name("uv")
    for step in (
        ["venv", "--python", sys.executable],
        [
            "pip",
            "install",
            "--python",
            ".venv",
            "--compile-bytecode",
            "-c",
            "requirements.lock",
            ".",
        ],
    ):
        subprocess.run([uv, "--quiet", *step], cwd=folder, check=True)
    return folder / ".venv/bin/bearing-monitor"


def _times_s(folder: Path, *command: object) -> tuple[float, float]:
    """By the wall clock, and of the processor."""
    before, start_s = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
    subprocess.run([*map(str, command)], cwd=folder, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.monotonic() - start_s, sum(after[:2]) - sum(before[:2])
