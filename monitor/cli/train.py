"""`train`: a model from labelled recordings."""

import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from monitor.cli import learning_options as options
from monitor.cli.options import ChannelOption, RateOption
from monitor.errors import InputError
from monitor.learning.dataset import HOP_S, FileOptions
from monitor.learning.evaluation import UNITS, Trainer, assess
from monitor.learning.model import Example
from monitor.learning.model_file import save_model
from monitor.records import HEALTHY


def train(
    kind: options.KindArgument,
    folder: options.DataArgument,
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The .npz file to write.")],
    preset: options.PresetOption = "default",
    seed: options.SeedOption = 0,
    channel: ChannelOption = None,
    roi: options.RoiOption = None,
    reference_roi: options.ReferenceOption = None,
    kelvin_per_count: options.KelvinOption = None,
    period_s: options.PeriodOption = 1.0,
    sample_rate: RateOption = None,
    temperature_unit: options.UnitOption = None,
) -> None:
    """Train a model on labelled recordings of one machine."""
    if out.is_dir():
        raise InputError(f"{out}: is a folder. Give --out a file, such as {out / kind}.npz.")
    file_options = FileOptions(
        HOP_S, channel, period_s, kelvin_per_count, sample_rate, temperature_unit
    )
    with options.progress_bars() as progress:
        fit = options.trainer(kind, preset, seed, roi, reference_roi, progress)
        examples = options.load(kind, folder, file_options, progress)
        model = fit(examples)
        summary = {
            "examples": dict(Counter(example.label for example in examples)),
            "conditions": sorted({example.condition for example in examples} - {""}),
            "recordings": len({example.recording for example in examples}),
            "seed": seed,
            "kelvin_per_count": kelvin_per_count,
        }
        save_model(model, out, training=summary)
        score = model.export()[0].get("held_out") or _score_by_time(examples, fit)
    unit = UNITS[kind]
    print(f"Wrote {out}: {len(model.labels)} classes from {len(examples)} {unit}.")
    print(_score_line(score, unit))
    if HEALTHY not in model.labels:
        print(
            f"warning: no label is {HEALTHY!r}, so `run` will refuse this model. "
            "Give that name to the folder of the machine without a fault.",
            file=sys.stderr,
        )


def _score_by_time(examples: Sequence[Example[Any]], fit: Trainer) -> dict[str, Any] | None:
    """For a preset that holds nothing out while it trains."""
    try:
        return assess(examples, "time", fit).summary()
    except InputError:
        return None


def _score_line(score: dict[str, Any] | None, unit: str) -> str:
    if score is None:
        return "The recordings are too short to hold any part out, so there is no score."
    recall = {label: share for label, share in score["recall"].items() if share is not None}
    weakest = min(recall, key=recall.__getitem__)
    detail = f" (weakest: {weakest}, {recall[weakest]:.2f})" if recall[weakest] < 1 else ""
    return (
        f"Held-out balanced accuracy: {score['balanced_accuracy']:.2f} on {score['count']} {unit}"
        f"{detail}.\nThey come from the same recordings, so another day may score lower: "
        "see `bearing-monitor evaluate --split recording`."
    )
