"""`inspect`: whether recordings show a damaged bearing, with no baseline and no model."""

import json
import re
import sys
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from monitor.cli.options import ChannelOption, JsonOption, RateOption
from monitor.errors import InputError

if TYPE_CHECKING:
    from monitor.inspection.recording import Inspection

_MOST_REPORTED = 50


def inspect(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files or folders.")],
    rpm: Annotated[
        str | None, typer.Option(metavar="N|LOW-HIGH", help="The shaft's speed, or its range.")
    ] = None,
    bearing: Annotated[str | None, typer.Option(metavar="SIZE", help="Such as 6205.")] = None,
    orders: Annotated[
        str | None,
        typer.Option(metavar="BPFO,BPFI[,BSF,FTF]", help="The maker's fault orders, for any size."),
    ] = None,
    balls: Annotated[
        int | None, typer.Option(help="The number of balls or rollers, if that is all you know.")
    ] = None,
    other_orders: Annotated[
        str | None, typer.Option(metavar="N,...", help="Vanes or gear teeth, which are no fault.")
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Also write a page with plots.")
    ] = None,
    channel: ChannelOption = None,
    sample_rate: RateOption = None,
    as_json: JsonOption = False,
) -> None:
    """Say whether recordings show a damaged bearing. This needs no baseline and no model."""
    from monitor.capture.listing import each_recording
    from monitor.inspection import recording

    machine = {
        "rpm": _speeds(rpm) if rpm else None,
        "bearing": _bearing(bearing, orders, balls),
        "other_orders": _numbers("--other-orders", other_orders) if other_orders else (),
    }
    recording.checked(**machine)
    problems: list[str] = []
    files = each_recording(paths, "acoustic", problems)
    if report and len(files) > _MOST_REPORTED:
        raise InputError(f"A report takes up to {_MOST_REPORTED} recordings, not {len(files)}.")
    results = {}
    for file in files:
        try:
            found = recording.inspect(file, **machine, channel=channel, sample_rate=sample_rate)
        except InputError as error:
            problems.append(str(error))
            continue
        print(_json_line(file, found) if as_json else _text(file, found), flush=True)
        if report:
            results[typer.format_filename(file)] = found
    if report and results:
        from monitor.outputs.reports.inspection import render
        from monitor.outputs.reports.page import save

        save(report, render(results))
        print(f"The report is {report}.", file=sys.stderr)
    if problems:
        raise InputError("\nerror: ".join(problems))


def _speeds(text: str) -> float | list[float]:
    ends = re.split(r"(?<=\d)\s*(?:-|\u2013|\.\.)\s*", text.lower().removesuffix("rpm").strip())
    try:
        return [float(end) for end in ends] if ends[1:] else float(ends[0])
    except ValueError:
        raise InputError(
            f"--rpm {text}: give a speed such as 1770, or a range as 900-1770."
        ) from None


def _numbers(option: str, text: str) -> list[float]:
    try:
        return [float(it) for it in text.replace(",", " ").split()]
    except ValueError:
        raise InputError(f"{option} {text}: give numbers with commas between them.") from None


def _bearing(size: str | None, orders: str | None, balls: int | None) -> Any:
    from monitor.config.catalogue import look_up

    if sum(it is not None for it in (size, orders, balls)) > 1:
        raise InputError("Give only one of --bearing, --orders and --balls.")
    if orders is not None:
        if not 2 <= len(numbers := _numbers("--orders", orders)) <= 4:
            raise InputError(f"--orders {orders}: give two to four numbers, such as 3.58,5.42.")
        return dict(zip(("bpfo", "bpfi", "bsf", "ftf"), numbers, strict=False))
    if size is None:
        return () if balls is None else {"elements": balls}
    try:
        look_up(size.strip())
    except ValueError as error:
        known = str(error).partition(". Give")[0]
        raise InputError(
            f"--bearing {known}. Give the fault orders from its maker's calculator, as in "
            "--orders 3.58,5.42, or count its balls and give --balls 9."
        ) from None
    return size


def _json_line(file: Path, found: "Inspection") -> str:
    fields = ("verdict", "fault", "rpm", "depth", "reason", "advice")
    return json.dumps({"file": str(file)} | {name: getattr(found, name) for name in fields})


def _text(file: Path, found: "Inspection") -> str:
    body = (textwrap.indent(textwrap.fill(it, 78), "  ") for it in (found.reason, found.advice))
    return "\n".join([f"{typer.format_filename(file)}: {found.headline}", *body])
