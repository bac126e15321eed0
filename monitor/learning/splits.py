"""Splitting examples so that no sound or frame is on both sides."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from monitor.errors import InputError
from monitor.learning.model import Example
from monitor.records import Window

Examples = Sequence[Example[Any]]

_WINDOW_S = 1 - 1e-6  # offsets are rounded, and windows that only touch share nothing
_SHORTEST_RUN = 5
"""A recording with fewer examples cannot be cut, so it joins the others of its condition."""


@dataclass(frozen=True, slots=True)
class Split:
    """Positions in a list of examples. Those that overlap the test part are on neither side."""

    train: list[int]
    test: list[int]


def by_time(examples: Examples, train_share: float = 0.7) -> Split:
    """The start of each recording trains, and its end tests."""
    test = []
    for run in _runs(examples):
        first, last = examples[run[0]], examples[run[-1]]
        if isinstance(first.data, Window) and first.recording == last.recording:
            cut_s = first.offset_s + train_share * (last.offset_s + 1 - first.offset_s)
            late = [i for i in run if examples[i].offset_s >= min(cut_s, last.offset_s)]
        else:
            late = run[min(round(train_share * len(run)), len(run) - 1) :]
        if _without(examples, run, late):
            test += late
    return _split(examples, test)


def time_folds(examples: Examples, count: int) -> list[Split]:
    """Each fold tests one unbroken stretch of every recording, and trains on the rest.

    A stretch that would leave its recording nothing to train on is not tested.
    """
    runs = _runs(examples)
    folds = []
    for fold in range(count):
        test = []
        for run in runs:
            stretch = run[len(run) * fold // count : len(run) * (fold + 1) // count]
            if _without(examples, run, stretch):
                test += stretch
        if test:
            folds.append(_split(examples, test))
    return folds


def by_recording(examples: Examples, most: int = 5) -> list[Split]:
    """Each fold tests some whole recordings of every class, and trains on the others."""
    tests: dict[int, list[int]] = defaultdict(list)
    for members in _grouped(examples, range(len(examples)), lambda e: e.label):
        recordings = _grouped(examples, members, lambda e: e.recording)
        if len(recordings) < 2:
            raise InputError(
                f"The label {examples[members[0]].label!r} has one recording, and --split "
                "recording needs two of each. Record more, or use --split time."
            )
        for number, recording in enumerate(recordings):
            tests[number % most] += recording
    return [_split(examples, test) for test in tests.values()]


def by_condition(examples: Examples) -> list[Split]:
    """Each fold tests one condition, and trains on the others."""
    for members in _grouped(examples, range(len(examples)), lambda e: e.label):
        if len({examples[i].condition for i in members}) < 2:
            raise InputError(
                f"The label {examples[members[0]].label!r} has one condition, and --split "
                "condition needs two of each, as DIR/<label>/<condition>/<files>. "
                "Record more, or use --split time."
            )
    conditions = _grouped(examples, range(len(examples)), lambda e: e.condition)
    return [_split(examples, test) for test in conditions]


def _grouped(
    examples: Examples, members: Iterable[int], key: Callable[[Example[Any]], Hashable]
) -> list[list[int]]:
    groups = defaultdict(list)
    for index in members:
        groups[key(examples[index])].append(index)
    return list(groups.values())


def _runs(examples: Examples) -> list[list[int]]:
    """Series of examples in time order."""
    recordings = _grouped(
        examples, range(len(examples)), lambda e: (e.label, e.condition, e.recording)
    )
    short = [index for run in recordings if len(run) < _SHORTEST_RUN for index in run]
    return [run for run in recordings if len(run) >= _SHORTEST_RUN] + _grouped(
        examples, short, lambda e: (e.label, e.condition)
    )


def _without(examples: Examples, members: Iterable[int], test: list[int]) -> list[int]:
    """The members that share nothing with the test part, which is unbroken in each recording."""
    spans: dict[tuple[str, str, str], tuple[float, float]] = {}
    for example in (examples[index] for index in test):
        if isinstance(example.data, Window):
            key = example.label, example.condition, example.recording
            low, high = spans.get(key, (example.offset_s, example.offset_s))
            spans[key] = min(low, example.offset_s), max(high, example.offset_s)

    def overlaps(example: Example[Any]) -> bool:
        span = spans.get((example.label, example.condition, example.recording))
        return span is not None and span[0] - _WINDOW_S < example.offset_s < span[1] + _WINDOW_S

    tested = set(test)
    return [index for index in members if index not in tested and not overlaps(examples[index])]


def _split(examples: Examples, test: list[int]) -> Split:
    return Split(_without(examples, range(len(examples)), test), sorted(test))
