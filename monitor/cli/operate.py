"""The operators' commands, which the running daemon carries out and logs."""

import asyncio
import re
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from monitor.alarms.teardown import label_of
from monitor.cli.options import DEFAULT_CONFIG, ConfigOption
from monitor.cli.status import describe
from monitor.clock import use_timezone
from monitor.errors import InputError
from monitor.text import one_line

_UNITS_S = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400, "w": 604_800, "y": 31_622_400}
_SPAN = r"([0-9]+(?:\.[0-9]+)?)\s*(min|[smhdwy])\s*"

Asset = Annotated[str, typer.Argument(help="The asset's name in the config.")]
Note = Annotated[str | None, typer.Option(help="Why, for the history.")]

baseline = typer.Typer(help="Change what counts as normal for an asset.", no_args_is_help=True)


def parse_duration(text: str, option: str = "--for") -> float:
    """Seconds from the likes of `90s`, `2h` and `1h30m`."""
    if not re.fullmatch(f"(?:{_SPAN})+", spans := text.strip().lower()):
        raise InputError(f"{option} {text}: is not a duration. Write it like 30m, 2h or 1d.")
    return sum(float(number) * _UNITS_S[unit] for number, unit in re.findall(_SPAN, spans))


def _send(config: Path, command: str, **arguments: object) -> dict[str, Any]:
    from monitor.daemon.client import request

    return asyncio.run(request(config, command, **arguments))


def _change(config: Path, command: str, asset: str, **arguments: object) -> None:
    answer = _send(config, command, asset=asset, **arguments)
    use_timezone(answer["timezone"])
    print("\n".join(map(one_line, describe(asset, answer["status"]))))
    if problem := answer["problems"].get("storage"):
        print(problem)


def test_alert(
    asset: Annotated[str | None, typer.Argument(help="By default the first asset.")] = None,
    note: Note = None,
    config: ConfigOption = DEFAULT_CONFIG,
) -> None:
    """Send a test alert the way that real ones go."""
    answer = _send(config, "test-alert", asset=asset, note=note)
    if not answer["taken"]:
        raise InputError(
            f"{config}: has no [mqtt] or [notify.NAME] table, "
            "so the alert went only to log and page."
        )
    waiting = []
    for output, taken in answer["taken"].items():
        name, part = ("The broker", "broker") if output == "mqtt" else (output, output)
        if taken:
            print(f"{name} accepted test alert {answer['id']}.")
        else:
            cause = answer["problems"].get(part, "There is no answer yet.")
            waiting.append(f"Test alert {answer['id']} waits in the outbox for {output}. {cause}")
    if waiting:
        raise InputError("\n".join(waiting))


def log(
    asset: Asset,
    work: Annotated[
        Literal["greased", "inspected", "replaced"],
        typer.Argument(help="What was done. `replaced` ends the findings, and learns afresh."),
    ],
    found: Annotated[
        str | None,
        typer.Option(
            metavar="LABEL", help="What the bearing showed, such as outer_race or nothing."
        ),
    ] = None,
    note: Note = None,
    config: ConfigOption = DEFAULT_CONFIG,
) -> None:
    """Record work on an asset's bearing, and what was found."""
    _change(config, "log", asset, work=work, found=found, note=note)
    print(f"Logged: {work}{f', found {label_of(found)}' if found else ''}.")


def ack(asset: Asset, note: Note = None, config: ConfigOption = DEFAULT_CONFIG) -> None:
    """Record that you have seen an asset's warning or alarm. It stays active."""
    _change(config, "ack", asset, note=note)


def mute(
    asset: Asset,
    duration: Annotated[str, typer.Option("--for", help="How long, such as 30m, 2h or 1d.")],
    note: Note = None,
    config: ConfigOption = DEFAULT_CONFIG,
) -> None:
    """Hold back an asset's alerts for a while. An escalation still gets through."""
    _change(config, "mute", asset, duration_s=parse_duration(duration), note=note)


def unmute(asset: Asset, note: Note = None, config: ConfigOption = DEFAULT_CONFIG) -> None:
    """End a mute, and announce what is still active."""
    _change(config, "unmute", asset, note=note)


@baseline.command()
def accept(
    asset: Asset,
    force: Annotated[bool, typer.Option("--force", help="Even during a named fault.")] = False,
    note: Note = None,
    config: ConfigOption = DEFAULT_CONFIG,
) -> None:
    """Add the way that the machine runs now as another normal mode."""
    _change(config, "accept", asset, force=force, note=note)


@baseline.command()
def reset(asset: Asset, note: Note = None, config: ConfigOption = DEFAULT_CONFIG) -> None:
    """Learn afresh, after a repair. The old baseline is kept."""
    _change(config, "reset", asset, note=note)


@baseline.command()
def restore(asset: Asset, note: Note = None, config: ConfigOption = DEFAULT_CONFIG) -> None:
    """Go back to the baseline from before the last accept, reset or replacement."""
    _change(config, "restore", asset, note=note)
