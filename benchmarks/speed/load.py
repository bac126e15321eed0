"""Recordings, models and configs with which to load the real daemon."""

from pathlib import Path

import numpy as np
import psutil
import soundfile
import soxr
import tifffile

from plugins.simulator.heat import housing_frame
from rigs.processes import cli

Row = tuple[str, str, str]
ROI, REFERENCE_ROI = [80, 60, 160, 140], [0, 0, 40, 40]


def write_sound(data: Path, path: Path, seconds: int, channels: int = 1) -> Path:
    """A real healthy bearing at 48 kHz, repeated, and started elsewhere in each channel."""
    sound, rate_hz = soundfile.read(next((data / "bearing-sound/healthy/1810rpm").iterdir()))
    sound = (soxr.resample(sound, rate_hz, 48_000) * 30_000).astype(np.int16)
    path.parent.mkdir(parents=True, exist_ok=True)
    starts = np.arange(channels) * 7919
    with soundfile.SoundFile(path, "w", 48_000, channels, "PCM_16") as file:
        for second in range(seconds):
            places = np.arange(second * 48_000, (second + 1) * 48_000)[:, None] + starts
            file.write(sound[places % len(sound)])
    return path


def write_frames(folder: Path, per_class: int) -> Path:
    """A data set of the simulator's frames, which are 0.04 K a count."""
    random = np.random.default_rng(0)
    for fault in ("healthy", "outer_race", "inner_race", "ball"):
        (folder / fault).mkdir(parents=True)
        for index in range(per_class):
            frame = housing_frame(random, fault=fault, fault_rise_k=16)
            tifffile.imwrite(folder / fault / f"{index}.tif", frame.pixels)
    return folder


def train_models(data: Path, folder: Path) -> None:
    cli("train", "acoustic", data / "bearing-sound", "--out", folder / "acoustic.npz")
    roi, reference = (",".join(map(str, region)) for region in (ROI, REFERENCE_ROI))
    regions = ["--roi", roi, "--reference-roi", reference, "--kelvin-per-count", 0.04]
    frames = write_frames(folder / "frames", 15)
    cli("train", "thermal", frames, "--out", folder / "thermal.npz", *regions)


def listener(name: str, source: str, channel: int = 1, hop_s: float = 0.5) -> str:
    """An asset with all acoustic analysis on, once it has learned for ten seconds."""
    return f"""
        [assets.{name}]
        rpm = 1810
        bearing = "6004"
        baseline.learn_s = 10
        [assets.{name}.acoustic]
        source = "{source}"
        channel = {channel}
        hop_s = {hop_s}
        model = "acoustic.npz"
    """


def simulated_camera(asset: str) -> str:
    return f"""
        [sources.cam-{asset}]
        plugin = "simulator"
        [assets.{asset}.thermal]
        source = "cam-{asset}"
        roi = {ROI}
        reference_roi = {REFERENCE_ROI}
        model = "thermal.npz"
    """


def tape(path: Path, *, loop: bool = True) -> str:
    return f'[sources.tape]\nplugin = "replay"\npath = "{path}"\nloop = {str(loop).lower()}\n'


def family(pid: int) -> list[psutil.Process]:
    return [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]


def cpu_s(pid: int) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in family(pid))
