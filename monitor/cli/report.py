"""`report`: one page for the weekly meeting."""

import time
from pathlib import Path
from typing import Annotated

import typer

from monitor.cli.history import Since, start_of, stored_past
from monitor.cli.options import DEFAULT_CONFIG, ConfigOption


def report(
    out: Annotated[Path, typer.Option(metavar="FILE.html", help="Where to write it.")],
    since: Since = "7d",
    config: ConfigOption = DEFAULT_CONFIG,
) -> None:
    """Write one page on all assets: findings, growth, blind hours and work. Needs no daemon."""
    from monitor.outputs.reports import plant
    from monitor.outputs.reports.charts import Period
    from monitor.outputs.reports.page import save

    since_wall_s = start_of(since, time.time())
    loaded, past, problem = stored_past(config)
    save(out, plant.render(loaded, past, Period(since_wall_s, time.time()), problem))
    print(f"Wrote {out}.")
