"""The entry point: finds the command, and turns bad input into a message."""

import io
import sys
from importlib import import_module, metadata
from typing import Annotated

import typer

from monitor.errors import InputError
from monitor.threads import use_one_thread

# A command is the function or group of its name in this module of `monitor.cli`.
COMMANDS = {
    "inspect": "inspect",
    "demo": "demo",
    "run": "run",
    "check": "check",
    "backtest": "backtest",
    "devices": "devices",
    "record": "record",
    "train": "train",
    "evaluate": "evaluate",
    "diagnose": "diagnose",
    "status": "status",
    "history": "history",
    "report": "report",
    "test-alert": "operate",
    "ack": "operate",
    "mute": "operate",
    "unmute": "operate",
    "baseline": "operate",
    "log": "operate",
    "export": "export",
    "backup": "backup",
    "restore": "backup",
}


def _show_version(asked: bool) -> None:
    if asked:
        print("bearing-monitor", metadata.version("bearing-monitor"))
        raise typer.Exit


def build(names: list[str]) -> typer.Typer:
    """The application with these commands. Importing only the one in use keeps starts quick."""
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,  # its tables show flags as if they took a value
    )

    @app.callback()
    def _root(
        version: Annotated[
            bool, typer.Option("--version", callback=_show_version, help="Show the version.")
        ] = False,
    ) -> None:
        """Listen to and look at rolling bearings, and report faults over MQTT and Prometheus."""

    for name in names:
        command = getattr(import_module(f"monitor.cli.{COMMANDS[name]}"), name.replace("-", "_"))
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def main() -> None:
    use_one_thread()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name must not crash an ASCII terminal
    try:
        build([name for name in sys.argv[1:2] if name in COMMANDS] or list(COMMANDS))()
    except InputError as error:
        sys.exit(f"error: {error}")
