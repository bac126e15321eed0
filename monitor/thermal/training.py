"""Training a thermal model from labelled frames."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from monitor.contract import Frame
from monitor.errors import InputError
from monitor.learning.bls import Design, fit_stack, grow, running_scores, select_depth
from monitor.learning.calibration import fit_temperature, held_out_score
from monitor.learning.familiarity import Familiarity
from monitor.learning.ips import Projection
from monitor.learning.model import Example, Progress
from monitor.learning.splits import time_folds
from monitor.records import Preset, Region
from monitor.thermal.features import describe
from monitor.thermal.model import ThermalModel
from monitor.thermal.view import View

MIN_FRAMES = 3
FOLDS = 4


def train(
    examples: Sequence[Example[Frame]],
    *,
    preset: Preset = "default",
    seed: int = 0,
    roi: Region | None = None,
    reference_roi: Region | None = None,
    progress: Progress | None = None,
) -> ThermalModel:
    """Learn the examples' classes. The same examples and seed give the same model."""
    labels = _labels(examples)
    view = _common_view(examples, roi, reference_roi)
    truth = np.array([labels.index(example.label) for example in examples])
    rows = []
    for done, example in enumerate(examples, 1):
        rows.append(describe(example.data, view, preset))
        if progress:
            progress("Describing frames", done, len(examples))
    features = np.array(rows)
    design = Design()

    folds = time_folds(examples, FOLDS)
    scores, distances = [], []
    for fold in folds:
        known, unseen = features[fold.train], features[fold.test]
        project = Projection.fit(known)
        blocks = grow(project(known), truth[fold.train], design, seed)
        scores.append(running_scores(blocks, project(unseen)))
        near = Familiarity.fit(known, truth[fold.train])
        distances += [near.distance(features[i], truth[i]) for i in fold.test]
    tested = np.concatenate([truth[fold.test] for fold in folds])
    chosen = select_depth(scores, tested)
    project = Projection.fit(features)
    return ThermalModel(
        labels,
        preset,
        view,
        project,
        fit_stack(project(features), truth, design, chosen.depth, seed),
        fit_temperature(chosen.scores, tested),
        Familiarity.fit(features, truth).limited(np.array(distances)),
        tuple(chosen.curve),
        held_out_score(tested, chosen.scores.argmax(axis=1), labels),
    )


def _labels(examples: Sequence[Example[Frame]]) -> tuple[str, ...]:
    counts = Counter(example.label for example in examples)
    if len(counts) < 2:
        raise InputError("Training needs at least two classes. Add a folder for each label.")
    label, fewest = counts.most_common()[-1]
    if fewest < MIN_FRAMES:
        raise InputError(
            f"The label {label!r} has {fewest} frame(s) to train on. "
            f"It needs {MIN_FRAMES}, and ten or more are better."
        )
    return tuple(sorted(counts))


def _common_view(
    examples: Sequence[Example[Frame]], roi: Region | None, reference_roi: Region | None
) -> View:
    """The kind of frame that most examples are, which all must be."""
    views = [View.of(example.data) for example in examples]
    usual = Counter(views).most_common(1)[0][0]
    for example, view in zip(examples, views, strict=True):
        if view != usual:
            raise InputError(
                f"{example.file or example.recording}: {usual.mismatch(example.data)}. "
                "Train on frames from one camera with one setting."
            )
    return View.of(examples[0].data, roi, reference_roi)
