"""`check`: try everything in a config, and say what is wrong."""

import asyncio
import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli.options import DEFAULT_CONFIG, ConfigOption
from monitor.errors import InputError

if TYPE_CHECKING:
    from monitor.config.load import Config


def check(
    config: ConfigOption = DEFAULT_CONFIG,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Where to save each camera's picture.")
    ] = Path(),
) -> None:
    """Try the config's sources, models, broker and notify services, also while the daemon runs."""
    from monitor.config.load import load_config

    loaded = load_config(config)
    print(f"ok    {config}: {len(loaded.assets)} asset(s)", flush=True)
    if failures := asyncio.run(_check_all(config, loaded, out)):
        raise InputError(f"{failures} check(s) failed. See the lines marked FAIL.")
    print("No check failed.")


async def _check_all(path: Path, config: "Config", out: Path) -> int:
    from monitor.cli.check_broker import broker_line
    from monitor.cli.check_lines import CheckResult, source_lines
    from monitor.cli.trial import try_source
    from monitor.daemon.models import load_models
    from monitor.detectors.impact_words import out_of_reach
    from monitor.dsp.orders import parts_of
    from monitor.outputs.notify.sender import probe

    failures = 0

    def show(line: CheckResult) -> None:
        nonlocal failures
        failures += line.mark == "FAIL"
        print(f"{line.mark:5} {line.text}", flush=True)

    try:
        models = load_models(config)
    except InputError as error:
        models = {}
        show(CheckResult("FAIL", str(error)))
    # Children that all start at once would starve each other past their deadlines.
    turns = asyncio.Semaphore(4 * (os.cpu_count() or 1))

    async def try_one(source: str) -> list[CheckResult]:
        try:
            async with turns:
                trial = await try_source(config, source)
        except InputError as error:
            return [CheckResult("FAIL", f"source {source}: {error}")]
        return list(source_lines(config, source, trial, models, out))

    for task in [asyncio.create_task(try_one(source)) for source in config.used_sources()]:
        for line in await task:
            show(line)
    for name, asset in config.assets.items():
        if asset.acoustic and (limit := out_of_reach(asset.rpm, parts_of(asset.bearing))):
            show(CheckResult("warn", f"{name}: {limit} A rise in level is still judged."))
    for source in sorted(config.sources.keys() - config.used_sources()):
        show(CheckResult("warn", f"source {source}: no asset uses it, so it is not opened"))
    show(await broker_line(path, config))

    async def try_service(name: str) -> CheckResult:
        async with turns:
            works, text = await probe(config.notify[name])
        return CheckResult("ok" if works else "FAIL", f"notify.{name}: {text}")

    for line in await asyncio.gather(*map(try_service, config.notify)):
        show(line)
    return failures
