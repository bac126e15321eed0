"""What the acoustic models train on and are tested on."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from monitor.acoustic.augment import mixed
from monitor.capture.audio_files import read_windows
from monitor.contract import Samples
from monitor.learning.model import Example
from monitor.learning.splits import by_condition, by_time
from monitor.records import RATE_HZ, Window

Examples = Sequence[Example[Window]]

CLEAN = "Last 30%"
QUIET = "Gain -20 dB"
WHITE = "White noise"
INTERFERED = "Interference"
DROWNED = "Interference at -3 dB"
SOUND_SPEED = "Speed left out"
VIBRATION_SPEED = "Vibration, speed left out"


@dataclass(frozen=True, slots=True)
class Trial:
    """One training set, and its tests by column. A column may span several trials."""

    known: Examples
    tests: dict[str, Examples]


def interference(data: Path) -> list[Window]:
    """The sounding windows of the clips with an odd source number. The others chose settings."""
    windows = []
    for path in sorted((data / "interference").glob("*/*.ogg")):
        if int(path.stem.split("-")[1]) % 2:
            clip = list(read_windows(path))
            powers = [np.mean(np.square(window.samples)) for window in clip]
            silent = max(1e-6, 1e-3 * max(powers))
            windows += [
                window for window, power in zip(clip, powers, strict=True) if power > silent
            ]
    return windows


def time_trial(examples: Examples, noises: Sequence[Window], seed: int) -> Trial:
    """The first 70% of each recording, and the rest as it is and disturbed."""
    rng = np.random.default_rng([seed, 1])  # not the series that training draws from
    split = by_time(examples)
    unseen = [examples[index] for index in split.test]

    def changed(change: Callable[[Samples], Samples], times: int = 1) -> Examples:
        return [
            replace(example, data=replace(example.data, samples=change(example.data.samples)))
            for example in unseen * times
        ]

    def noise() -> Samples:
        return noises[rng.integers(len(noises))].samples

    tests = {
        CLEAN: unseen,
        QUIET: changed(lambda samples: np.rint(0.1 * samples * 2**15) / 2**15),
        WHITE: changed(lambda samples: mixed(samples, rng.standard_normal(RATE_HZ, np.float32), 6)),
        INTERFERED: changed(lambda samples: mixed(samples, noise(), 6), times=2),
        DROWNED: changed(lambda samples: mixed(samples, noise(), -3), times=2),
    }
    return Trial([examples[index] for index in split.train], tests)


def speed_trials(examples: Examples, column: str) -> Iterator[Trial]:
    for split in by_condition(examples):
        unseen = [examples[index] for index in split.test]
        yield Trial([examples[index] for index in split.train], {column: unseen})
