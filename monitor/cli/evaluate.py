"""`evaluate`: how well a model trained on these recordings does on parts that it never saw."""

import json
import textwrap
from pathlib import Path
from typing import Annotated

import typer

from monitor.cli import learning_options as options
from monitor.cli.options import ChannelOption, JsonOption, RateOption
from monitor.learning.dataset import HOP_S, FileOptions
from monitor.learning.evaluation import MEANING, Evaluation, SplitName, assess, figure
from monitor.outputs.reports.page import check_writable, save
from monitor.outputs.reports.trust import measures, trust


def evaluate(
    kind: options.KindArgument,
    folder: options.DataArgument,
    split: Annotated[SplitName, typer.Option(help="What is held out for testing.")] = "time",
    preset: options.PresetOption = "default",
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Also write a page with plots.")
    ] = None,
    seed: options.SeedOption = 0,
    channel: ChannelOption = None,
    roi: options.RoiOption = None,
    reference_roi: options.ReferenceOption = None,
    kelvin_per_count: options.KelvinOption = None,
    period_s: options.PeriodOption = 1.0,
    sample_rate: RateOption = None,
    temperature_unit: options.UnitOption = None,
    as_json: JsonOption = False,
) -> None:
    """Train on part of the recordings, and score the rest."""
    if report is not None:
        check_writable(report)
    file_options = FileOptions(
        HOP_S, channel, period_s, kelvin_per_count, sample_rate, temperature_unit
    )
    with options.progress_bars() as progress:
        fit = options.trainer(kind, preset, seed, roi, reference_roi, progress)
        examples = options.load(kind, folder, file_options, progress)
        evaluation = assess(examples, split, fit, progress)
    print(json.dumps(evaluation.summary(), allow_nan=False) if as_json else _text(evaluation))
    if report is not None:
        from monitor.outputs.reports.evaluation import render

        save(report, render(evaluation, examples, folder.resolve().name))


def _text(evaluation: Evaluation) -> str:
    labels, verdicts = evaluation.model.labels, evaluation.verdicts
    lines = [f"{name:18} {value:>8}  {note}" for name, value, note in measures(evaluation)]
    lines += ["", "Confusion matrix: a row for each true class, a column for what the model said."]
    width = max(map(len, labels))
    columns = "".join(f"{number:6}" for number in range(1, len(labels) + 1))
    lines.append(f"{'':{width + 4}}{'Recall':>9}{columns}")
    for number, (label, row) in enumerate(zip(labels, verdicts.confusion(labels), strict=True), 1):
        counts = "".join(f"{count or '.':>6}" for count in row)
        lines.append(f"{number:3} {label:{width}}{figure(verdicts.recall(label)):>9}{counts}")
    meaning = f"Split by {evaluation.split}. {MEANING[evaluation.split]}"
    judged = trust(evaluation)
    lines += ["", textwrap.fill(meaning, 80), "", f"{judged.verdict}."]
    for point in judged.reasons + judged.advice:
        lines.append(textwrap.fill(point, 80, initial_indent="- ", subsequent_indent="  "))
    return "\n".join(lines)
