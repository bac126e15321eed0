"""Options that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

DEFAULT_CONFIG = Path("/etc/bearing-monitor/config.toml")

ConfigOption = Annotated[
    Path,
    typer.Option(
        "--config", "-c", envvar="BEARING_MONITOR_CONFIG", metavar="FILE", help="The config file."
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON Lines.")]
ChannelOption = Annotated[
    int | None,
    typer.Option(min=1, help="The audio channel, from 1. By default the first that is in use."),
]
RateOption = Annotated[
    int | None, typer.Option(min=1, help="The samples per second of a CSV file without times.")
]
