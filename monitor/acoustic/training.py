"""Training an acoustic model from labelled windows."""

from collections.abc import Collection, Sequence

import numpy as np

from monitor.acoustic.augment import Copy
from monitor.acoustic.corpus import Corpus, gather
from monitor.acoustic.features import ALL_LAYERS
from monitor.acoustic.model import AcousticModel
from monitor.acoustic.paper import LayeredSearch
from monitor.acoustic.vote import LayeredVote
from monitor.acoustic.vote_training import learn_vote
from monitor.acoustic.words import LAYERS
from monitor.errors import InputError
from monitor.learning.model import Example, Progress
from monitor.records import Preset, Window


def train(
    examples: Sequence[Example[Window]],
    *,
    preset: Preset = "default",
    seed: int = 0,
    progress: Progress | None = None,
    layers: Sequence[str] | None = None,
) -> AcousticModel:
    """Learn the examples' classes. The same examples and seed give the same model.

    `layers` keeps only some: with the paper preset, ["sift"] is the plain bag of words.
    """
    return fit(gather(examples, preset, seed, progress), layers=layers)


def fit(
    corpus: Corpus, *, layers: Sequence[str] | None = None, copies: Collection[Copy] = tuple(Copy)
) -> AcousticModel:
    """The quick half of training, which can be repeated with fewer layers or kinds of copy."""
    known = LAYERS if corpus.preset == "paper" else ALL_LAYERS
    layers = known if layers is None else layers
    if not layers or not set(layers) <= set(known):
        raise InputError(f"The layers of the {corpus.preset} preset are {', '.join(known)}.")
    codebook = corpus.codebook(np.ones(len(corpus.entries), bool))
    rule: LayeredSearch | LayeredVote
    if corpus.preset == "paper":
        rule = LayeredSearch.learn(codebook, corpus.frequencies, corpus.entries, layers)
        held_out = None
    else:
        rule, held_out = learn_vote(corpus, layers, copies)
    return AcousticModel(
        corpus.labels, corpus.lowest_rate_hz, corpus.vocabulary, codebook, rule, held_out
    )
