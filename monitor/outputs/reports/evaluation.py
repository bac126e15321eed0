"""The report of `evaluate`."""

import time
from collections import Counter
from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from monitor.acoustic.model import AcousticModel
from monitor.alarms.messages import clock_time
from monitor.contract import Frame
from monitor.learning.evaluation import MEANING, UNITS, Evaluation, figure
from monitor.learning.model import Example
from monitor.outputs.reports.page import image, page, table
from monitor.outputs.reports.trust import confusions, measures, trust
from monitor.records import RATE_HZ, Window
from monitor.thermal.model import ThermalModel

AnyModel = AcousticModel | ThermalModel

_MOST_CONFUSIONS = 12
# On a phone, each class's name takes a line of its own above its row of counts.
_STYLE = """
h1 { font-size: 1.6rem; margin-bottom: 0 } ul { padding-left: 1.2rem; margin: .5rem 0 }
.verdict { margin: 1rem 0 } .verdict h3 { margin: .6rem 0 0; font-size: 1rem }
.verdict.unsure { border-color: #c88a00; background: #fdf6e3 }
.verdict.good { border-color: #1e8c50; background: #ecf7f0 }
tr > :first-child { text-align: left; overflow-wrap: anywhere } .matrix td { text-align: center }
.matrix td + th, .matrix th + th { text-align: center } .matrix small { font-weight: 400 }
@media (max-width: 44rem) {
  .matrix, .matrix tbody { display: block } .matrix tr { display: flex; flex-wrap: wrap }
  .matrix tr > * { flex: 1 1 0; min-width: 0; padding: .2rem 0; font-size: .8rem }
  .matrix tr > :first-child { flex-basis: 100%; border: 0; padding-top: .5rem; font-size: 1rem }
}
"""


def render(evaluation: Evaluation, examples: Sequence[Example[Any]], source: str) -> str:
    """Labels and `source` appear only as escaped text, never in a plot, where $ is markup."""
    model = evaluation.model
    assert isinstance(model, AnyModel)
    title = f"{model.kind.capitalize()} evaluation of {source}"
    tiles = "".join(
        f"<div>{name}<b>{value}</b><small>{note}</small></div>"
        for name, value, note in measures(evaluation)
    )
    judged, unit = trust(evaluation), UNITS[model.kind]
    wrong = [it.words for it in confusions(evaluation)]
    more = [f"And {len(wrong) - _MOST_CONFUSIONS} more."] if wrong[_MOST_CONFUSIONS:] else []
    body = f"""
<small>{clock_time(time.time())}. {len(examples)} {unit} of {len(model.labels)} classes,
from {len({it.recording for it in examples})} recordings.</small>
<div class="verdict {judged.level}"><h2>{judged.verdict}</h2>{_list(judged.reasons)}
<h3>What to do</h3>{_list(judged.advice)}</div>
<p>Preset <b>{model.preset}</b>, split by <b>{evaluation.split}</b>. {MEANING[evaluation.split]}</p>
<div class="measures">{tiles}</div>
<h2>Confusions</h2>
{_list(wrong[:_MOST_CONFUSIONS] + more) if wrong else "<p>There were none.</p>"}
{_conditions(evaluation)}
<h2>Confusion matrix and recall</h2>
<p>Rows are true classes. Columns are what the model said, by the numbers of the rows.</p>
<div class="scroll">{_matrix(evaluation)}</div>
{_curve(model)}
<h2>An example of each class</h2>
{_examples(model, examples)}
"""
    return page(title, body, _STYLE)


def _list(items: Iterable[str]) -> str:
    return f"<ul>{''.join(f'<li>{escape(item)}</li>' for item in items)}</ul>"


def _conditions(evaluation: Evaluation) -> str:
    tested, wrong = Counter(evaluation.conditions), Counter[str]()
    for it in confusions(evaluation):
        wrong[it.condition] += it.said.total()
    worst = sorted(tested, key=lambda it: -wrong[it] / tested[it])
    rows = [(it or "none given", tested[it], figure(1 - wrong[it] / tested[it])) for it in worst]
    head = "Condition", ">Tested", ">Right"
    return f"<h2>Conditions</h2>{table(head, rows, '')}" if len(rows) > 1 else ""


def _matrix(evaluation: Evaluation) -> str:
    labels, verdicts = evaluation.model.labels, evaluation.verdicts
    head = "".join(f"<th>{number}</th>" for number in range(1, len(labels) + 1))
    rows = []
    for number, (label, counts) in enumerate(
        zip(labels, verdicts.confusion(labels), strict=True), 1
    ):
        cells = ""
        for predicted, count in zip(labels, counts, strict=True):
            hue = "60 130 220" if predicted == label else "225 70 40"
            depth = 0.12 + 0.45 * count / sum(counts) if count else 0
            cells += f'<td style="background: rgb({hue} / {depth:.2f})">{count or ""}</td>'
        recall = f"<small>recall {figure(verdicts.recall(label))} of {sum(counts)}</small>"
        rows.append(f"<tr><th>{number}. <bdi>{escape(label)}</bdi> {recall}</th>{cells}</tr>")
    return f'<table class="matrix"><tr><td></td>{head}</tr>{"".join(rows)}</table>'


def _curve(model: AnyModel) -> str:
    if isinstance(model, AcousticModel):
        title, note = "Vocabulary size", "The number of SIFT words is the elbow of this curve."
        points, chosen = model.sse_curve, model.vocabulary_size
        across, up = "Words", "Sum of squared errors"
    else:
        title, note = "Depth", "The earliest best depth on held-out training frames is kept."
        points, chosen = dict(enumerate(model.depth_curve, 1)), len(model.stack.blocks)
        across, up = "Stacked blocks", "Balanced accuracy"
    plot = Figure(figsize=(4.6, 2.6), layout="constrained")
    axes = plot.subplots()
    axes.plot(list(points), list(points.values()), "o-")
    axes.axvline(chosen, color="tab:orange", linestyle="--", label=f"Chosen: {chosen}")
    axes.set(xlabel=across, ylabel=up)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend()
    return f"<h2>{title}</h2><p>{note}</p>{image(plot, title)}"


def _examples(model: AnyModel, examples: Sequence[Example[Any]]) -> str:
    classes = [[e.data for e in examples if e.label == label] for label in model.labels]
    chosen = [members[len(members) // 2] for members in classes]
    if isinstance(model, AcousticModel):
        note = "The spectrogram of one window, and its signal image with the keypoints."
        plots = [_sound_plot(model, window) for window in chosen]
    else:
        note = "The region, on one colour scale for all classes, and the mask."
        plots = _frame_plots(model, chosen)
    figures = "".join(
        f"<figure><figcaption>{escape(label)}</figcaption>{image(plot, label)}</figure>"
        for label, plot in zip(model.labels, plots, strict=True)
    )
    return f'<p>{note}</p><div class="examples">{figures}</div>'


def _sound_plot(model: AcousticModel, window: Window) -> Figure:
    plot = Figure(figsize=(4, 2.1), layout="constrained")
    left, right = plot.subplots(1, 2, width_ratios=(3, 2))
    with np.errstate(divide="ignore"):
        shown = left.specgram(window.samples, NFFT=256, Fs=RATE_HZ, cmap="magma")[3]
    shown.set_clim(shown.get_clim()[1] - 70)
    left.set(xlabel="s", ylabel="kHz", yticks=[0, 5000, 10_000], yticklabels=["0", "5", "10"])
    picture, points = model.picture(window)
    right.imshow(picture, cmap="gray")
    right.scatter(points[:, 1], points[:, 0], s=3, color="red")
    right.set_axis_off()
    return plot


def _frame_plots(model: ThermalModel, frames: Sequence[Frame]) -> list[Figure]:
    pictures = [model.picture(frame) for frame in frames]
    low, high = np.quantile([grey for grey, _ in pictures], (0.001, 0.999))
    plots = []
    for grey, mask in pictures:
        plots.append(Figure(figsize=(4, 1.6), layout="constrained"))
        left, right = plots[-1].subplots(1, 2)
        left.imshow(grey, cmap="plasma", vmin=low, vmax=high)
        right.imshow(mask, cmap="gray", vmin=0, vmax=1)
        for axes in (left, right):
            axes.set(xticks=[], yticks=[])
    return plots
