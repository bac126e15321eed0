"""`record`: labelled examples from an asset's sensors, in the layout that `train` reads."""

import asyncio
import math
import shlex
import signal
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.capture.listing import HIDDEN
from monitor.cli.options import DEFAULT_CONFIG, ConfigOption
from monitor.errors import InputError

if TYPE_CHECKING:
    from monitor.capture.recorder import Recorder
    from monitor.config.assets import Asset
    from monitor.config.load import Config

MAX_S = 86_400
PATIENCE_S = 20
"""How long a sensor may give nothing usable, beyond the time between its frames."""


def record(
    asset: Annotated[str, typer.Argument(help="The asset whose sensors to record.")],
    label: Annotated[str, typer.Option(help="The machine's state: healthy, or a fault's name.")],
    seconds: Annotated[float, typer.Option(help="How much to record.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The data set to add to.")],
    condition: Annotated[
        str | None, typer.Option(metavar="NAME", help="The speed or load, such as 1500rpm.")
    ] = None,
    config: ConfigOption = DEFAULT_CONFIG,
) -> None:
    """Record labelled examples for training. This works while the daemon runs."""
    from monitor.capture.recorder import FrameRecorder, SoundRecorder
    from monitor.config.load import load_config
    from monitor.config.problems import suggest

    if not 1 <= seconds <= MAX_S:
        raise InputError(f"--seconds {seconds:g}: give 1 to {MAX_S}.")
    folder = out / _folder_name("--label", label)
    if condition is not None:
        folder /= _folder_name("--condition", condition)
    loaded = load_config(config)
    if asset not in loaded.assets:
        raise InputError(f"{config}: has no asset {asset!r}. {suggest(asset, loaded.assets)}")
    tables = loaded.assets[asset]
    recorders: dict[str, tuple[str, Recorder]] = {}
    if sound := tables.acoustic:
        recorders["acoustic"] = sound.source, SoundRecorder(folder, seconds, sound.channel)
    if sight := tables.thermal:
        regions = [region for region in (sight.roi, sight.reference_roi) if region]
        recorders["thermal"] = sight.source, FrameRecorder(folder, seconds, regions)

    print(f"Recording {seconds:g} s of {asset}. Ctrl-C stops, and keeps it.", file=sys.stderr)
    problems = asyncio.run(_record_all(loaded, recorders, folder))
    for kind, (_, recorder) in recorders.items():
        if recorder.files:
            print(
                f"{kind}: {recorder.recorded_s:.0f} s in {len(recorder.files)} file(s) in {folder}"
            )
            print(f"  With two labels or more: {train_command(kind, asset, tables, out)}")
    if problems:
        raise InputError("\n".join(problems))


def _folder_name(option: str, text: str) -> str:
    name = text.strip()
    if not (0 < len(name) <= 60 and name.isprintable()) or "/" in name or name.startswith(HIDDEN):
        raise InputError(
            f"{option} {text!r}: must name one folder that is not hidden. "
            "Use 1 to 60 characters, with no / and no dot at the start."
        )
    return name


def train_command(kind: str, name: str, asset: "Asset", out: Path) -> str:
    words = ["bearing-monitor", "train", kind, str(out), f"--out={name}-{kind}.npz"]
    if kind == "thermal" and asset.thermal:
        regions = {"--roi": asset.thermal.roi, "--reference-roi": asset.thermal.reference_roi}
        for option, region in regions.items():
            words += [option, ",".join(map(str, region))] if region else []
    return shlex.join(words)


async def _record_all(
    config: "Config", recorders: dict[str, tuple[str, "Recorder"]], folder: Path
) -> list[str]:
    """Record each source once, and give what went wrong. One failing does not stop another."""
    tasks = {
        source: asyncio.create_task(
            _record(
                config,
                source,
                [recorder for name, recorder in recorders.values() if name == source],
            )
        )
        for source in dict(recorders.values())
    }
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            asyncio.get_running_loop().add_signal_handler(
                number, lambda: [task.cancel() for task in tasks.values()]
            )
    await asyncio.wait(tasks.values())
    problems = []
    for source, task in tasks.items():
        try:
            if problem := "stopped early." if task.cancelled() else task.result():
                problems.append(f"sources.{source}: {problem}")
        except OSError as error:
            problems.append(f"{folder}: cannot be written ({error.strerror}).")
    return problems


async def _record(config: "Config", source: str, recorders: list["Recorder"]) -> str | None:
    from monitor.capture.supervisor import Outage
    from monitor.cli.open_source import open_source

    live = config.sources[source].live
    patience_s = PATIENCE_S + (0 if live else config.demand(source).period_s or 0)
    started_s, waiting = math.inf, recorders
    try:
        async with open_source(config, source) as feed, asyncio.timeout(None) as deadline:
            async for item in feed.items:
                if isinstance(item, Outage):
                    if item.final or deadline.when() is None:
                        return item.reason
                    print(f"{source}: {item.reason} Waiting for it.", file=sys.stderr)
                started_s = min(started_s, time.monotonic())
                for recorder in waiting:
                    if isinstance(item, Outage):
                        recorder.trouble = item.reason.rstrip(".")
                        recorder.cut()
                    else:
                        recorder.add(item, time.monotonic())
                if not (waiting := [recorder for recorder in waiting if not recorder.done]):
                    break
                waiting.sort(key=lambda recorder: recorder.useful_s or -math.inf)
                deadline.reschedule((waiting[0].useful_s or started_s) + patience_s)
    except TimeoutError:
        return f"no usable data for {patience_s:.0f} s: {waiting[0].trouble}."
    finally:
        for recorder in recorders:
            recorder.cut()
    return None
