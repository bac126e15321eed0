"""The acoustic models' speed beside their peers, in CPU time on one thread."""

import time
import tracemalloc
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np

from benchmarks import acoustic_peers as peers
from monitor.acoustic.training import train
from monitor.learning.dataset import load_examples
from monitor.learning.evaluation import predict_from
from monitor.learning.model import Example
from monitor.records import Window

Examples = Sequence[Example[Window]]
Work = Callable[[Sequence[Window]], object]

_WINDOWS_PER_MINUTE = 120


def rows(data: Path) -> Iterator[tuple[str, str, str]]:
    """The work, the measured figure and the target."""
    cv2.setNumThreads(1)
    examples = load_examples("acoustic", data / "bearing-sound")
    windows = [example.data for example in examples[::6]]

    features = np.array([peers.mfcc(example.data.samples) for example in examples])
    classes = np.unique([example.label for example in examples], return_inverse=True)[1]
    classify = peers.support_vectors(features, classes, 0)
    model = train(examples)

    def diagnose(windows: Sequence[Window]) -> object:
        return list(predict_from("", model, windows))

    def peer_together(windows: Sequence[Window]) -> object:
        return classify(np.array([peers.mfcc(window.samples) for window in windows]))

    peer = _singly(lambda window: classify(peers.mfcc(window.samples)[None]))
    yield (
        "Default acoustic model as `diagnose` runs it, per window, against librosa MFCC + SVC",
        _race(diagnose, peer, windows),
        "4x",
    )
    yield "The same, with one call of the SVC for all", _race(diagnose, peer_together, windows), ""
    yield (
        "The same, both given one window at a time",
        _race(_singly(model.predict), peer, windows),
        "",
    )

    paper = train(examples, preset="paper")
    words = peers.LibraryWords([window.samples for window in windows], paper.vocabulary_size)
    yield (
        "Paper acoustic model, one window, against OpenCV SIFT + KMeans + SciPy + scikit-image",
        _race(_singly(paper.predict), _singly(lambda window: words(window.samples)), windows),
        "10x",
    )

    usual_s, usual_mb = _training(examples, minutes=10)
    yield "Training on ten minutes of audio", f"{usual_s:.1f} s", "under 30 s"
    large_s, large_mb = _training(examples, minutes=100)
    yield (
        "Training on 100 minutes against ten, windows not counted",
        f"{large_s:.1f} s and {large_mb:.0f} MB against {usual_s:.1f} s and {usual_mb:.0f} MB: "
        f"{large_s / usual_s:.1f}x and {large_mb / usual_mb:.1f}x",
        "linear: 10x at most",
    )


def _singly(work: Callable[[Window], object]) -> Work:
    return lambda windows: list(map(work, windows))


def _race(ours: Work, theirs: Work, windows: Sequence[Window]) -> str:
    """The two take turns, so that a busy spell slows both."""
    rounds = []
    for _ in range(7):
        for work in (ours, theirs):
            start = time.process_time()
            work(windows)
            rounds.append(1e3 * (time.process_time() - start) / len(windows))
    ours_ms, theirs_ms = np.median(np.reshape(rounds, (-1, 2)), axis=0)
    return f"{ours_ms:.2f} ms against {theirs_ms:.2f} ms: {theirs_ms / ours_ms:.1f}x"


def _training(examples: Examples, minutes: int) -> tuple[float, float]:
    """Seconds and peak megabytes, with the recordings repeated to this length."""
    many = [
        replace(example, recording=f"{example.recording}/{number // len(examples)}")
        for number, example in enumerate(islice(cycle(examples), minutes * _WINDOWS_PER_MINUTE))
    ]
    start = time.process_time()
    train(many)
    seconds = time.process_time() - start
    tracemalloc.start()  # it slows Python down, hence the second run
    train(many)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak / 1e6
