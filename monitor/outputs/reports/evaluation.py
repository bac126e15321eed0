"""The report of `evaluate`."""

from collections.abc import Sequence
from html import escape
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from monitor.acoustic.model import AcousticModel
from monitor.contract import Frame
from monitor.learning.evaluation import MEANING, Evaluation, figure
from monitor.learning.model import Example
from monitor.outputs.reports.page import image, page
from monitor.records import RATE_HZ, Window
from monitor.thermal.model import ThermalModel

AnyModel = AcousticModel | ThermalModel


def render(evaluation: Evaluation, examples: Sequence[Example[Any]], source: str) -> str:
    """Labels and `source` appear only as escaped text, never in a plot, where $ is markup."""
    model = evaluation.model
    assert isinstance(model, AnyModel)
    title = f"{model.kind.capitalize()} evaluation of {source}"
    measures = "".join(
        f"<div>{name}<b>{value}</b><small>{note}</small></div>"
        for name, value, note in evaluation.headline()
    )
    body = f"""
<p>Preset <b>{model.preset}</b>, split by <b>{evaluation.split}</b>. {MEANING[evaluation.split]}</p>
<div class="measures">{measures}</div>
<h2>Confusion matrix and recall</h2>
<p>Rows are true classes, and columns are what the model said.</p>
<div class="scroll">{_confusion(evaluation)}</div>
{_curve(model)}
<h2>An example of each class</h2>
{_examples(model, examples)}
"""
    return page(title, body)


def _confusion(evaluation: Evaluation) -> str:
    labels, verdicts = evaluation.model.labels, evaluation.verdicts
    head = "".join(f"<th><span>{escape(label)}</span></th>" for label in labels)
    rows = []
    for label, counts in zip(labels, verdicts.confusion(labels), strict=True):
        cells = ""
        for predicted, count in zip(labels, counts, strict=True):
            hue = "60 130 220" if predicted == label else "225 70 40"
            depth = 0.12 + 0.45 * count / sum(counts) if count else 0
            cells += f'<td style="background: rgb({hue} / {depth:.2f})">{count or ""}</td>'
        recall = figure(verdicts.recall(label))
        rows.append(f"<tr><th>{escape(label)}</th>{cells}<td>{recall}</td></tr>")
    return f"<table><thead><tr><td></td>{head}<th>Recall</th></tr></thead>{''.join(rows)}</table>"


def _curve(model: AnyModel) -> str:
    if isinstance(model, AcousticModel):
        title, note = "Vocabulary size", "The number of SIFT words is the elbow of this curve."
        points, chosen = model.sse_curve, model.vocabulary_size
        across, up = "Words", "Sum of squared errors"
    else:
        title, note = "Depth", "The earliest best depth on held-out training frames is kept."
        points, chosen = dict(enumerate(model.depth_curve, 1)), len(model.stack.blocks)
        across, up = "Stacked blocks", "Balanced accuracy"
    plot = Figure(figsize=(6, 2.8), layout="constrained")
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
