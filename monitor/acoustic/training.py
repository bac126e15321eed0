"""Training an acoustic model from labelled windows."""

from collections.abc import Sequence

import numpy as np

from monitor.acoustic.clustering import learn_vocabulary
from monitor.acoustic.codebook import Codebook
from monitor.acoustic.model import AcousticModel
from monitor.acoustic.paper import LayeredSearch
from monitor.acoustic.words import LAYERS, describe
from monitor.errors import InputError
from monitor.learning.model import Example, Progress
from monitor.records import RATE_HZ, Preset, Window

_VOCABULARY_WINDOWS = 600


def train(
    examples: Sequence[Example[Window]],
    *,
    preset: Preset = "default",
    seed: int = 0,
    progress: Progress | None = None,
    layers: Sequence[str] = LAYERS,
) -> AcousticModel:
    """Learn the examples' classes. The same examples and seed give the same model.

    With the paper preset, `layers=["sift"]` is the plain bag of words.
    """
    progress = progress or (lambda stage, done, total: None)
    labels = tuple(sorted({example.label for example in examples}))
    if len(labels) < 2:
        raise InputError("Training needs at least two classes. Add a folder for each label.")
    pairs = sorted({(example.label, example.condition) for example in examples})
    entries = np.array([pairs.index((example.label, example.condition)) for example in examples])
    classes = np.array([labels.index(label) for label, _ in pairs])

    chosen = np.random.default_rng(seed).permutation(len(examples))[:_VOCABULARY_WINDOWS]
    descriptions = [describe(examples[index].data.samples, preset) for index in chosen]
    if not any(len(description.sift) for description in descriptions):
        raise InputError("The recordings hold no keypoints. Check the microphone and record again.")
    vocabulary = learn_vocabulary(descriptions, seed, progress)

    rows = []
    for done, example in enumerate(examples, 1):
        rows.append(vocabulary.frequencies(describe(example.data.samples, preset)))
        progress("Counting words", done, len(examples))
    frequencies = [np.stack(layer) for layer in zip(*rows, strict=True)]
    codebook = Codebook.learn(frequencies, entries, classes)
    rule = LayeredSearch.learn(codebook, frequencies, entries, layers)
    lowest_rate_hz = min(RATE_HZ, *(example.data.source_rate_hz for example in examples))
    return AcousticModel(labels, preset, lowest_rate_hz, vocabulary, codebook, rule)
