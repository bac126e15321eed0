"""What `check` says about a source and its sensors."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from monitor.cli.trial import Trial
from monitor.config.assets import Thermal
from monitor.config.load import Config
from monitor.contract import Frame
from monitor.daemon.models import Models
from monitor.files import write_atomically
from monitor.learning.model import Model, predict_first
from monitor.outputs.pictures import encode, mark_regions, show_frame
from monitor.records import Window
from monitor.thermal.preprocessing import crop
from monitor.thermal.temperature import measure

Mark = Literal["ok", "warn", "FAIL"]
_MARKS: dict[str, Mark] = {"ok": "ok", "degraded": "warn", "failed": "FAIL"}
_QUIET_DBFS = -75
_PICTURE_WIDTH = 640


@dataclass(frozen=True, slots=True)
class CheckResult:
    mark: Mark
    text: str


def source_lines(
    config: Config, source: str, trial: Trial, models: Models, out: Path
) -> Iterator[CheckResult]:
    title = f"source {source}" + (" (through the daemon)" if trial.through_daemon else "")
    if trial.outage and not (trial.outage.final and (trial.block or trial.frame)):
        yield CheckResult("FAIL", f"{title}: {trial.outage.reason}")
        return
    facts = []
    if trial.block:
        facts.append(f"sound at {trial.block.rate_hz} Hz")
    if trial.frame:
        facts.append(_describe(trial.frame))
    yield CheckResult("ok" if facts else "FAIL", f"{title}: {', '.join(facts) or 'gives no data'}")
    if trial.outage:
        yield CheckResult("warn", f"{title}: {trial.outage.reason}")
    for asset, sensor, table in config.sensors():
        if table.source != source:
            continue
        lines = list(_sensor_lines(trial, (asset, sensor), table, models.get((asset, sensor))))
        if isinstance(table, Thermal) and trial.frame:
            lines.append(_save_picture(trial.frame, table, out / f"check-{asset}.png"))
        yield from (CheckResult(line.mark, f"  {asset} {sensor}: {line.text}") for line in lines)


def _describe(frame: Frame) -> str:
    height, width = frame.pixels.shape[:2]
    scale = f"{frame.kelvin_per_count:g} K per count" if frame.kelvin_per_count else "no degrees"
    return f"{width} x {height} frames of {8 * frame.pixels.itemsize} bits, {scale}" + (
        f"; {frame.settings}" if frame.settings else ""
    )


def _sensor_lines(
    trial: Trial, key: tuple[str, str], table: object, model: Model[Any] | None
) -> Iterator[CheckResult]:
    verdict, data = trial.verdicts.get(key), trial.latest.get(key)
    if verdict and verdict.health != "ok":
        yield CheckResult(_MARKS[verdict.health], verdict.reason)
        if verdict.health == "failed":
            return
    if data is None:
        yield CheckResult("FAIL", "gives nothing to analyse")
        return
    candidates = [data]
    if isinstance(data, Window):
        yield _levels(data)
    elif isinstance(table, Thermal):
        candidates.append(replace(data, pixels=crop(data.pixels, table.roi)))
        if data.kelvin_per_count:
            found = measure(data.pixels, data.kelvin_per_count, table.roi, table.reference_roi)
            yield CheckResult(
                "ok", f"hot spot {found.hot_spot_c:.1f} °C, room {found.room_c:.1f} °C"
            )
    if model:
        yield _try_model(model, candidates)


def _levels(window: Window) -> CheckResult:
    level_dbfs = window.level_dbfs
    peak_dbfs = 20 * math.log10(np.abs(window.samples).max())
    text = f"{level_dbfs:.1f} dBFS, peak {peak_dbfs:.1f} dBFS"
    if window.level_db_spl is not None:
        text = f"{window.level_db_spl:.1f} dB SPL, {text}"
    if level_dbfs < _QUIET_DBFS:
        return CheckResult(
            "warn", f"{text}. That is very quiet: check the gain and the microphone's power"
        )
    return CheckResult("ok", text)


def _try_model(model: Model[Any], candidates: list[Window | Frame]) -> CheckResult:
    said = predict_first(model, candidates)
    if isinstance(said, str):
        return CheckResult("FAIL", said)
    text = f"the model says {said.label} ({said.confidence:.2f})"
    if said.familiar:
        return CheckResult("ok", text)
    return CheckResult("warn", f"{text}, but this resembles nothing that it was trained on")


def _save_picture(frame: Frame, table: Thermal, path: Path) -> CheckResult:
    picture = show_frame(frame).picture
    # On a Lepton's 80 columns, the outline would hide the bearing.
    zoom = max(1, _PICTURE_WIDTH // max(picture.shape))
    picture = picture.repeat(zoom, axis=0).repeat(zoom, axis=1)
    mark_regions(picture, frame, table)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, encode(picture, ".png"))
    except OSError as error:
        return CheckResult(
            "warn", f"{path} cannot be written ({error.strerror}). Name a folder with --out"
        )
    return CheckResult("ok", f"saved {path}" + (", with the region in green" if table.roi else ""))
