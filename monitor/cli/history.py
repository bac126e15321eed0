"""`history`: how an asset has been."""

import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli.operate import Asset, parse_duration
from monitor.cli.options import DEFAULT_CONFIG, ConfigOption, JsonOption
from monitor.errors import InputError

if TYPE_CHECKING:
    from monitor.config.load import Config
    from monitor.storage.history_offline import StoredPast

_TABLE_ROWS = 48

Since = Annotated[str, typer.Option(help="How far back, such as 12h, 7d, 6w or 1y.")]


def start_of(since: str, now_wall_s: float) -> float:
    return max(now_wall_s - parse_duration(since, "--since"), 0)


def stored_past(path: Path) -> tuple["Config", "StoredPast", str | None]:
    """With all that a running daemon holds, or else with the reason why not."""
    from monitor.clock import use_timezone
    from monitor.config.load import load_config
    from monitor.daemon.client import flush
    from monitor.storage.history_offline import StoredPast

    config = load_config(path)
    use_timezone(config.monitor.timezone)
    try:
        problem = flush(path)
    except InputError as error:
        problem = str(error)
    if problem := problem and f"The newest history may be missing. {problem}":
        print(f"warning: {problem}", file=sys.stderr)
    return config, StoredPast(config.monitor.state_dir), problem


def history(
    asset: Asset,
    since: Since = "90d",
    json: JsonOption = False,
    csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
    config: ConfigOption = DEFAULT_CONFIG,
) -> None:
    """Show an asset's stage, measurements, alerts and work over time. Needs no daemon."""
    from monitor.config.problems import suggest
    from monitor.outputs import history_tables, payloads

    if json and csv:
        raise InputError("Give --json or --csv, not both.")
    since_wall_s = start_of(since, now_wall_s := time.time())
    loaded, past, _ = stored_past(config)
    if asset not in (known := dict.fromkeys([*loaded.assets, *past.file.assets()])):
        raise InputError(f"No asset is named {asset}. {suggest(asset, known)}")
    if json:
        for interval in past.file.series(asset, since_wall_s):
            print(payloads.encode(payloads.interval_payload(interval)))
    elif csv:
        history_tables.write_csv(past.file.series(asset, since_wall_s), sys.stdout)
    else:
        # What a wrong clock dated in the future must not stretch the table's step.
        series = past.file.series(asset, since_wall_s, now_wall_s, _TABLE_ROWS)
        text = "\n".join(history_tables.lines(series, past.events(asset, since_wall_s)))
        print(text or f"{asset} has no history in the last {since}.")
