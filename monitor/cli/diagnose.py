"""`diagnose`: a model's verdict on each window or frame of some files."""

import json
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from monitor.capture.listing import each_recording
from monitor.cli import learning_options as options
from monitor.cli.options import ChannelOption, JsonOption, RateOption
from monitor.errors import InputError
from monitor.learning.dataset import FileOptions, is_blank
from monitor.learning.evaluation import UNITS, predict_from
from monitor.learning.model import Model
from monitor.learning.model_file import load_with_header
from monitor.records import Prediction

Verdicts = Iterator[tuple[float, Prediction]]


def diagnose(
    model: Annotated[Path, typer.Argument(help="A file from `train`.")],
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files or folders.")],
    hop_s: options.HopOption = 0.5,
    channel: ChannelOption = None,
    kelvin_per_count: options.KelvinOption = None,
    period_s: options.PeriodOption = 1.0,
    sample_rate: RateOption = None,
    temperature_unit: options.UnitOption = None,
    as_json: JsonOption = False,
) -> None:
    """Diagnose recordings with a model. A bad file is reported, and the rest go on."""
    loaded, header = load_with_header(model)
    kelvin_per_count = kelvin_per_count or header["training"].get("kelvin_per_count")
    file_options = FileOptions(
        hop_s, channel, period_s, kelvin_per_count, sample_rate, temperature_unit
    )
    problems: list[str] = []
    files = each_recording(paths, loaded.kind, problems)
    # On a terminal, the results themselves show the progress.
    with options.progress_bars(shown=sys.stderr.isatty() and not sys.stdout.isatty()) as progress:
        for done, file in enumerate(files):
            progress("Diagnosing", done, len(files))
            try:
                verdicts = _verdicts(loaded, file, file_options)
                if as_json:
                    _print_lines(file, verdicts)
                else:
                    _print_summary(file, verdicts, UNITS[loaded.kind])
            except InputError as error:
                problems.append(str(error))
            progress("Diagnosing", done + 1, len(files))
    if problems:
        sys.stdout.flush()
        raise InputError("\nerror: ".join(problems))


def _verdicts(model: Model[Any], file: Path, file_options: FileOptions) -> Verdicts:
    for data, prediction in predict_from(file, model, file_options.read(model.kind, file)):
        yield data.offset_s, replace(prediction, familiar=False) if is_blank(data) else prediction


def _print_lines(file: Path, verdicts: Verdicts) -> None:
    for offset_s, prediction in verdicts:
        line = {
            "file": str(file),
            "offset_s": round(offset_s, 4),
            "label": prediction.label,
            "confidence": round(prediction.confidence, 4),
            "familiar": prediction.familiar,
            "layer": prediction.layer,
        }
        print(json.dumps(line, allow_nan=False))


def _print_summary(file: Path, verdicts: Verdicts, unit: str) -> None:
    """Unfamiliar input is counted apart, so that it never reads as healthy."""
    counts: Counter[str] = Counter()
    confidence: dict[str, float] = {}
    for _, prediction in verdicts:
        name = prediction.label
        if not prediction.familiar:
            name = f"unfamiliar, nearest to {name}"
        else:
            confidence[name] = confidence.get(name, 0) + prediction.confidence
        counts[name] += 1
    parts = []
    for name, count in counts.most_common():
        share = f" in {count} of {counts.total()} {unit}" if counts.total() > 1 else ""
        sure = f" (confidence {confidence[name] / count:.2f})" if name in confidence else ""
        parts.append(name + share + sure)
    print(f"{typer.format_filename(file)}: {'; '.join(parts)}")
