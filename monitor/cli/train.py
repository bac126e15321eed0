"""`train`: a model from labelled recordings."""

import sys
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from monitor.cli import learning_options as options
from monitor.errors import InputError
from monitor.learning.dataset import Reading, load_examples
from monitor.learning.model_file import save_model
from monitor.records import HEALTHY


def train(
    kind: options.KindArgument,
    folder: options.DataArgument,
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The .npz file to write.")],
    preset: options.PresetOption = "default",
    seed: options.SeedOption = 0,
    channel: options.ChannelOption = None,
    roi: options.RoiOption = None,
    reference_roi: options.ReferenceOption = None,
    kelvin_per_count: options.KelvinOption = None,
    period_s: options.PeriodOption = 1.0,
) -> None:
    """Train a model on labelled recordings of one machine."""
    if out.is_dir():
        raise InputError(f"{out}: is a folder. Give --out a file, such as {out / kind}.npz.")
    reading = Reading(channel=channel, period_s=period_s, kelvin_per_count=kelvin_per_count)
    with options.progress_bars() as progress:
        fit = options.trainer(kind, preset, seed, roi, reference_roi, progress)
        examples = load_examples(kind, folder, reading, progress=progress)
        model = fit(examples)
        summary = {
            "examples": dict(Counter(example.label for example in examples)),
            "conditions": sorted({example.condition for example in examples} - {""}),
            "recordings": len({example.recording for example in examples}),
            "seed": seed,
            "kelvin_per_count": kelvin_per_count,
        }
        save_model(model, out, training=summary)
    unit = options.unit_of(kind)
    print(f"Wrote {out}: {len(model.labels)} classes from {len(examples)} {unit}.")
    if HEALTHY not in model.labels:
        print(
            f"warning: no label is {HEALTHY!r}, so `run` will refuse this model. "
            "Give that name to the folder of the machine without a fault.",
            file=sys.stderr,
        )
