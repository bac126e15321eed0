"""The training windows and their copies, measured once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from monitor.acoustic.augment import Augmenter, Copy
from monitor.acoustic.batches import batches
from monitor.acoustic.clustering import learn_vocabulary
from monitor.acoustic.codebook import Codebook
from monitor.acoustic.features import MEASURES, TIMBRE, measure
from monitor.acoustic.words import SCALAR_WORDS, Vocabulary, describe
from monitor.contract import Samples
from monitor.dsp.spectrum import as_sampled_at
from monitor.errors import InputError
from monitor.learning.model import Example, Progress
from monitor.learning.splits import time_folds
from monitor.records import RATE_HZ, Preset, Window

Indices = NDArray[np.intp]
Rows = NDArray[np.bool_]

_VOCABULARY_WINDOWS = 600
_FOLDS = 3
_COPIES = 4_200
_COPIES_PER_CLASS = 400  # at least, when there are many classes
_COPIES_PER_WINDOW = 30  # at most, when there are few windows
_KINDS = (Copy.HISS, Copy.NOISY, Copy.MOVED, Copy.NOISY, Copy.MOVED)


@dataclass(frozen=True)
class Corpus:
    """One row for each example, followed by one for each copy. The paper preset makes no copies."""

    examples: Sequence[Example[Window]]
    preset: Preset
    labels: tuple[str, ...]
    lowest_rate_hz: int
    entry_classes: Indices
    vocabulary: Vocabulary
    parents: Indices
    """The example that each row was made from."""
    kinds: Indices
    entries: Indices
    frequencies: list[Samples]
    measures: Samples
    noise_timbres: Samples
    """Of the made-up noises alone."""

    @cached_property
    def truth(self) -> Indices:
        return self.entry_classes[self.entries]

    @cached_property
    def folds(self) -> list[tuple[Rows, Rows]]:
        """The rows that train and test in each fold. A copy stays on its window's side."""
        return [
            (np.isin(self.parents, fold.train), np.isin(self.parents, fold.test))
            for fold in time_folds(self.examples, _FOLDS)
        ]

    @cached_property
    def held(self) -> Rows:
        """The rows that some fold tests."""
        return np.any([np.zeros(len(self.truth), bool), *(rows for _, rows in self.folds)], axis=0)

    @cached_property
    def judged(self) -> Rows:
        """Those, and the rows of any class that is too short to hold anything out."""
        return self.held | ~np.isin(self.truth, self.truth[self.held])

    def codebook(self, rows: Rows) -> Codebook:
        """The codebook of the clean windows among these rows, which must cover every entry."""
        clean = rows & (self.kinds == Copy.CLEAN)
        frequencies = [layer[clean] for layer in self.frequencies]
        return Codebook.learn(frequencies, self.entries[clean], self.entry_classes)


def gather(
    examples: Sequence[Example[Window]], preset: Preset, seed: int, progress: Progress | None = None
) -> Corpus:
    """Learn the vocabulary, make the copies, and measure everything."""
    progress = progress or (lambda stage, done, total: None)
    labels = tuple(sorted({example.label for example in examples}))
    if len(labels) < 2:
        raise InputError("Training needs at least two classes. Add a folder for each label.")
    pairs = sorted({(example.label, example.condition) for example in examples})
    entries = np.array([pairs.index((example.label, example.condition)) for example in examples])
    entry_classes = np.array([labels.index(label) for label, _ in pairs])
    # Unless all share one band, the model would learn which recorder each class had.
    rate_hz = min(RATE_HZ, *(example.data.source_rate_hz for example in examples))

    def window(index: int) -> Samples:
        return as_sampled_at(examples[index].data, rate_hz)

    rng = np.random.default_rng(seed)

    chosen = rng.permutation(len(examples))[:_VOCABULARY_WINDOWS]
    descriptions = [
        describe([window(index) for index in chosen[batch]], preset)
        for batch in batches(len(chosen))
    ]
    if not any(len(description.sift) for description in descriptions):
        raise InputError("The recordings hold no keypoints. Check the microphone and record again.")
    vocabulary = learn_vocabulary(descriptions, seed, progress)
    del descriptions

    plan = [(index, Copy.CLEAN) for index in range(len(examples))]
    if preset == "default":
        plan += _plan_copies(entries, entry_classes, rng)
    augmenter = Augmenter(rng)
    sizes = SCALAR_WORDS, SCALAR_WORDS, len(vocabulary.centres)
    frequencies = [np.empty((len(plan), size), np.float32) for size in sizes]
    measures = np.empty((len(plan), MEASURES if preset == "default" else 0), np.float32)
    for batch in batches(len(plan)):
        windows = [augmenter.copy(window(parent), kind) for parent, kind in plan[batch]]
        found = vocabulary.frequencies(describe(windows, preset))
        for layer, rows in zip(frequencies, found, strict=True):
            layer[batch] = rows
        if preset == "default":
            measures[batch] = measure(windows)
        progress("Measuring windows", batch.start + len(windows), len(plan))
    noises = augmenter.noises if preset == "default" else []
    noise_timbres = [row[TIMBRE] for it in batches(len(noises)) for row in measure(noises[it])]
    parents, kinds = np.array(plan).T
    return Corpus(
        examples=examples,
        preset=preset,
        labels=labels,
        lowest_rate_hz=rate_hz,
        entry_classes=entry_classes,
        vocabulary=vocabulary,
        parents=parents,
        kinds=kinds,
        entries=entries[parents],
        frequencies=frequencies,
        measures=measures,
        noise_timbres=np.array(noise_timbres),
    )


def _plan_copies(
    entries: Indices, entry_classes: Indices, rng: Generator
) -> list[tuple[int, Copy]]:
    """As many copies for each class, and within it for each condition, as their windows allow."""
    conditions = np.bincount(entry_classes)
    per_class = max(_COPIES // len(conditions), _COPIES_PER_CLASS)
    plan = []
    for entry, index in enumerate(entry_classes):
        members = np.flatnonzero(entries == entry)
        count = min(per_class // conditions[index], _COPIES_PER_WINDOW * len(members))
        for kind in _KINDS:
            parents = np.resize(rng.permutation(members), max(1, count // len(_KINDS)))
            plan += [(parent, kind) for parent in parents.tolist()]
    return plan
