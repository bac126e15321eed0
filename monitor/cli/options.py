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
