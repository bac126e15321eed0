"""What `train`, `evaluate` and `diagnose` share: options, progress bars and the trainer."""

import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from monitor.capture.listing import SUFFIXES, entries, recordings_in
from monitor.capture.temperature_tables import Unit
from monitor.contract import Kind
from monitor.errors import InputError
from monitor.learning.dataset import FileOptions, load_examples
from monitor.learning.evaluation import Trainer
from monitor.learning.model import Example, Progress
from monitor.records import Preset, Region


def _positive(value: float | None) -> float | None:
    if value is not None and not 0 < value < math.inf:
        raise typer.BadParameter("must be a number above 0")
    return value


KindArgument = Annotated[Literal["acoustic", "thermal"], typer.Argument(help="The kind of sensor.")]
DataArgument = Annotated[
    Path, typer.Argument(metavar="DIR", help="Recordings, as DIR/<label>/[<condition>/]<files>.")
]
PresetOption = Annotated[
    Literal["default", "paper"], typer.Option(help="`paper` is the published method alone.")
]
SeedOption = Annotated[
    int, typer.Option(min=0, max=2**32 - 1, help="The same seed and data give the same model.")
]
UnitOption = Annotated[
    Unit | None,
    typer.Option(help="The unit of temperatures in CSV or float TIFF files that do not state it."),
]
PeriodOption = Annotated[
    float, typer.Option(callback=_positive, help="The time between frames taken from a video.")
]
HopOption = Annotated[
    float,
    typer.Option(min=0.01, callback=_positive, help="The time from one window to the next."),
]
KelvinOption = Annotated[
    float | None,
    typer.Option(callback=_positive, help="The temperature scale of 16-bit images, such as 0.04."),
]
RoiOption = Annotated[
    str | None,
    typer.Option(metavar="X,Y,W,H", help="The part of each frame that shows the housing."),
]
ReferenceOption = Annotated[
    str | None,
    typer.Option(
        metavar="X,Y,W,H",
        help="A surface at room temperature. By default the coolest part of the scene.",
    ),
]


def trainer(
    kind: Kind,
    preset: Preset,
    seed: int,
    roi: str | None,
    reference_roi: str | None,
    progress: Progress,
) -> Trainer:
    if kind == "acoustic":
        if roi or reference_roi:
            raise InputError("--roi and --reference-roi are for thermal models. Leave them out.")
        from monitor.acoustic.training import train as train_acoustic

        return partial(train_acoustic, preset=preset, seed=seed, progress=progress)
    from monitor.thermal.training import train as train_thermal

    return partial(
        train_thermal,
        preset=preset,
        seed=seed,
        roi=_region("--roi", roi),
        reference_roi=_region("--reference-roi", reference_roi),
        progress=progress,
    )


def load(
    kind: Kind, folder: Path, file_options: FileOptions, progress: Progress
) -> list[Example[Any]]:
    """The data set, with a warning for each folder that may have been meant as a class."""
    examples = load_examples(kind, folder, file_options, progress=progress)
    for place in entries(folder):
        if place.is_dir() and not recordings_in(place, kind):
            print(
                f"warning: {place}: holds no {kind} recordings, so it is no class. "
                f"These are read: {' '.join(sorted(SUFFIXES[kind]))}.",
                file=sys.stderr,
            )
    return examples


def _region(option: str, text: str | None) -> Region | None:
    """Also as the config writes it, with brackets and spaces."""
    if text is None:
        return None
    try:
        x, y, width, height = map(int, text.strip("[]() ").replace(",", " ").split())
    except ValueError:
        raise InputError(
            f"{option} {text}: not a region. Give x, y, width and height, such as 20,50,280,150."
        ) from None
    return x, y, width, height


@contextmanager
def progress_bars(*, shown: bool = True) -> Iterator[Progress]:
    """A bar for each stage on a terminal. A log gets one line for each instead."""
    tasks: dict[str, Any] = {}
    if not (shown and sys.stderr.isatty()):

        def announce(stage: str, done: int, total: int) -> None:
            if shown and stage not in tasks:
                tasks[stage] = print(f"{stage}...", file=sys.stderr)

        yield announce
        return

    import rich.progress
    from rich.console import Console

    with rich.progress.Progress(console=Console(stderr=True), redirect_stdout=False) as bars:

        def advance(stage: str, done: int, total: int) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage)
            bars.update(tasks[stage], completed=done, total=total)

        yield advance
