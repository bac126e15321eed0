"""The thermal models' speed beside their peers, in CPU time on one thread."""

import time
import tracemalloc
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks import thermal_peers as peers
from monitor.contract import Frame
from monitor.learning.bls import Design, fit_stack, grow, running_scores, select_depth
from monitor.learning.dataset import load_examples
from monitor.learning.ips import Projection
from monitor.learning.model import Example
from monitor.learning.splits import Split
from monitor.thermal.augmentation import disturbed
from monitor.thermal.glcm import texture
from monitor.thermal.preprocessing import crop, segment, to_grey
from monitor.thermal.training import train

REGION = (20, 50, 280, 150)

Row = tuple[str, str, str]


def rows(data: Path) -> Iterator[Row]:
    """The work, the measured figure and the target."""
    cv2.setNumThreads(1)
    examples = [
        replace(example, data=Frame(crop(example.data.pixels, REGION).copy()))
        for example in load_examples("thermal", data / "motor-thermal")
    ]
    yield from _one_frame(examples)
    yield _depth(examples)
    yield _growth(examples)


def _one_frame(examples: Sequence[Example[Frame]]) -> Iterator[Row]:
    """Both sides go from the colour frame to a label, with the same preprocessing."""
    sample = examples[::8]
    classes = np.unique([example.label for example in sample], return_inverse=True)[1]

    def peer(levels: int) -> Callable[[Frame], object]:
        def features(frame: Frame) -> np.ndarray:
            mask = segment(to_grey(frame.pixels)).view(np.uint8)
            return peers.skimage_texture(mask * np.uint8(levels - 1), levels)

        svm = peers.svm(np.array([features(example.data) for example in sample]), classes)
        return lambda frame: svm.predict(features(frame)[None])

    paper_s, default_s, binary_s, deep_s = (
        _cpu_s(lambda work=work: [work(example.data) for example in sample]) / len(sample)
        for work in (
            train(examples, preset="paper").predict,
            train(examples).predict,
            peer(2),
            peer(256),
        )
    )
    name = "{} thermal model, one 280 x 150 frame, against scikit-image GLCM at {} levels + SVC"
    yield name.format("Paper", 2), _ratio(paper_s, binary_s), "2x"
    yield name.format("Paper", 256), _ratio(paper_s, deep_s), "report it"
    yield name.format("Default", 256), _ratio(default_s, deep_s), "20x"


def _depth(examples: Sequence[Example[Frame]]) -> Row:
    """As in the paper: nine classes of 100 rows, split 9 to 1. Both sides include IPS."""
    rng = np.random.default_rng(0)
    labels = sorted({example.label for example in examples})[:9]
    classes = [[e.data for e in examples if e.label == label] for label in labels]
    frames = (disturbed(each[n % len(each)], rng) for n in range(100) for each in classes)
    features = np.array([texture(segment(to_grey(frame.pixels))) for frame in frames])
    truth = np.tile(np.arange(9), 100)
    split = Split(list(range(810)), list(range(810, 900)))

    def self_selected(inputs: np.ndarray) -> int:
        blocks = grow(inputs[split.train], truth[split.train], Design(), 0)
        return select_depth([running_scores(blocks, inputs[split.test])], truth[split.test]).depth

    def fit(choose: Callable[[np.ndarray], int]) -> object:
        inputs = Projection.fit(features[split.train])(features)
        return fit_stack(inputs, truth, Design(), choose(inputs), 0)

    searched = partial(peers.grid_search, truth=truth, folds=[split], seed=0)
    return (
        "IPS and self-selected depth on 900 x 72, against grid search over depths 1 to 10",
        _ratio(_cpu_s(partial(fit, self_selected)), _cpu_s(partial(fit, searched))),
        "report it (the paper: 5x)",
    )


def _growth(examples: Sequence[Example[Frame]]) -> Row:
    figures = []
    for times in (1, 10):
        many = [replace(e, recording=f"{e.recording}/{n}") for n in range(times) for e in examples]
        seconds = _cpu_s(partial(train, many), rounds=1)
        tracemalloc.start()
        train(many)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        figures.append(f"{len(many)} frames: {seconds:.1f} s and {peak / 1e6:.0f} MB")
    return "Training the default thermal model, frames not counted", "; ".join(figures), "linear"


def _cpu_s(work: Callable[[], object], rounds: int = 5) -> float:
    times = []
    for _ in range(rounds):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return float(np.median(times))


def _ratio(ours_s: float, theirs_s: float) -> str:
    return f"{1e3 * ours_s:.2f} ms against {1e3 * theirs_s:.2f} ms: {theirs_s / ours_s:.1f}x"
