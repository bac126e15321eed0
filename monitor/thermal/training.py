"""Training a thermal model from labelled frames."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from monitor.contract import Frame
from monitor.errors import InputError
from monitor.learning.bls import Design, Shape, fit_stack, grow, running_scores, select_depth
from monitor.learning.calibration import fit_temperature, held_out_score
from monitor.learning.familiarity import Familiarity
from monitor.learning.ips import Projection, Selection
from monitor.learning.model import Example, Progress
from monitor.learning.splits import time_folds
from monitor.learning.stages import Classes, Floats
from monitor.records import HEALTHY, Preset, Region
from monitor.thermal.augmentation import disturbed, drifted
from monitor.thermal.features import Part, describe, warmth
from monitor.thermal.heat import heat_map
from monitor.thermal.model import ThermalModel
from monitor.thermal.view import View

MIN_FRAMES = 3
FOLDS = 4
REACH_MARGIN = 1.75
"""A class reaches this far beyond the distance that holds 95% of its held-out frames."""
FAULT_REACH = 4
"""A fault that is far from healthy may reach up to this many times further."""
WARMTH_MARGIN = 0.3
"""Healthy may be about 35% further above the room than any healthy example was."""


@dataclass(frozen=True, slots=True)
class Recipe:
    """What a preset is made of. The defaults are the paper's."""

    parts: tuple[Part, ...] = ("texture",)
    copies_per_class: int = 0
    """Disturbed copies: about this many of each class, and at least one of each frame."""
    selection: Selection = "ips"
    keep: float = 0.999
    discriminate: bool = False
    design: Design = Design()  # noqa: RUF009

    def project(self, features: Floats, truth: Classes) -> Projection:
        projection = Projection.fit(features, self.selection, keep=self.keep)
        return projection.discriminating(features, truth) if self.discriminate else projection


RECIPES: dict[Preset, Recipe] = {
    "paper": Recipe(),
    "default": Recipe(
        parts=("levels", "pattern"),
        copies_per_class=200,
        keep=0.9999,
        discriminate=True,
        design=Design(first=Shape(30, 400, ridge=0.1, shrinkage=6)),
    ),
}


def train(
    examples: Sequence[Example[Frame]],
    *,
    preset: Preset = "default",
    seed: int = 0,
    roi: Region | None = None,
    reference_roi: Region | None = None,
    progress: Progress | None = None,
    recipe: Recipe | None = None,
) -> ThermalModel:
    """Learn the examples' classes. The same examples and seed give the same model.

    Depth, confidence and familiarity are set on stretches of each recording that are held out in
    turn, with their copies. A `recipe` replaces the preset's, for comparisons.
    """
    progress = progress or (lambda stage, done, total: None)
    recipe = recipe or RECIPES[preset]
    labels = _labels(examples)
    view = _common_view(examples, roi, reference_roi)
    features, parents = _feature_rows(examples, view, recipe, seed, progress)
    truth = np.array([labels.index(example.label) for example in examples])[parents]

    if not (folds := time_folds(examples, FOLDS)):
        raise InputError("Each condition has one frame, so none can be held out. Record more.")
    scores, distances, tested = [], [], []
    for done, fold in enumerate(folds, 1):
        known = np.isin(parents, fold.train)
        unseen = np.flatnonzero(np.isin(parents, fold.test))
        project = recipe.project(features[known], truth[known])
        blocks = grow(project(features[known]), truth[known], recipe.design, seed)
        scores.append(running_scores(blocks, project(features[unseen])))
        near = Familiarity.fit(features[known], truth[known])
        distances += [near.distance(features[row], truth[row]) for row in unseen]
        tested.append(unseen)
        progress("Validating", done, len(folds))
    rows = np.concatenate(tested)
    chosen = select_depth(scores, truth[rows])
    originals = rows < len(examples)

    project = recipe.project(features, truth)
    familiarity = Familiarity.fit(features, truth)
    healthy = [features[row] for row, example in enumerate(examples) if example.label == HEALTHY]
    return ThermalModel(
        labels,
        preset,
        view,
        recipe.parts,
        project,
        fit_stack(project(features), truth, recipe.design, chosen.depth, seed),
        fit_temperature(chosen.scores, truth[rows], independent=int(originals.sum())),
        familiarity,
        _reach(familiarity, labels, np.array(distances), truth[rows]),
        max((warmth(row, recipe.parts) for row in healthy), default=0) + WARMTH_MARGIN,
        tuple(chosen.curve),
        held_out_score(truth[rows][originals], chosen.scores[originals].argmax(axis=1), labels),
    )


def _feature_rows(
    examples: Sequence[Example[Frame]], view: View, recipe: Recipe, seed: int, progress: Progress
) -> tuple[Floats, NDArray[np.intp]]:
    """The features of the examples and then of their copies, and the example behind each row."""
    rng = np.random.default_rng(seed)
    sizes = Counter(example.label for example in examples)
    originals, copies, parents = [], [], list(range(len(examples)))
    for index, example in enumerate(examples):
        originals.append(describe(example.data, view, recipe.parts))
        for _ in range(-(-recipe.copies_per_class // sizes[example.label])):
            copy = disturbed(example.data, rng, view.roi)
            copies.append(describe(copy, view, recipe.parts, drifted(heat_map(copy, view), rng)))
            parents.append(index)
        progress("Describing frames", index + 1, len(examples))
    return np.array(originals + copies), np.array(parents)


def _reach(
    familiarity: Familiarity, labels: Sequence[str], distances: Floats, truth: Classes
) -> tuple[float, ...]:
    """Healthy must stay close to its examples, or an unknown fault would pass for it.

    A fault goes on warming after it was recorded, so it may stray up to halfway to healthy.
    """
    reach = []
    for index in range(len(labels)):
        own = distances[truth == index] if index in truth else distances
        usual = REACH_MARGIN * float(np.quantile(own, 0.95))
        gap = familiarity.gap(labels.index(HEALTHY), index) if HEALTHY in labels else 0
        reach.append(min(max(gap / 2, usual), FAULT_REACH * usual))
    return tuple(reach)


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
    usual = Counter(View.of(example.data) for example in examples).most_common(1)[0][0]
    for example in examples:
        if reason := usual.mismatch(example.data):
            raise InputError(
                f"{example.file or example.recording}: {reason}. "
                "Train on frames from one camera with one setting."
            )
    return replace(usual, roi=roi, reference_roi=reference_roi)
