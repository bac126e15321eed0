"""Simulated data sets for the learning code. They prove plumbing, never accuracy."""

import json
from functools import cache

import cv2
import numpy as np
import soundfile
from typer.testing import CliRunner

from monitor.cli.app import build
from monitor.errors import InputError
from monitor.learning.model import Example
from monitor.thermal.training import train
from plugins.simulator.heat import housing_frame
from plugins.simulator.sound import BearingSound

FAULTS = ("healthy", "inner_race", "outer_race")


def housing(fault, seed=0, **changes):
    rng = np.random.default_rng(seed)
    settings = {"rise_k": rng.normal(18, 0.3), "fault_rise_k": rng.normal(12, 0.5), **changes}
    return housing_frame(rng, fault=fault, **settings)


def housing_examples(count=10, faults=FAULTS):
    return [
        Example(housing(fault, 100 * number + index), fault, "", fault, float(index))
        for number, fault in enumerate(faults, 1)
        for index in range(count)
    ]


@cache
def housing_model(**options):
    return train(housing_examples(), **options)


def video_picture(fault, seed=0):
    """A small 8-bit frame on a fixed span."""
    counts = cv2.resize(housing(fault, seed).pixels, (80, 64), interpolation=cv2.INTER_AREA)
    return ((counts - 7250.0) / 5).round().astype(np.uint8)


def write_pictures(folder, count=8, conditions=("",)):
    for fault in FAULTS:
        for number, condition in enumerate(conditions):
            (folder / fault / condition).mkdir(parents=True)
            for index in range(count):
                picture = video_picture(fault, 100 * number + index + 1)
                cv2.imwrite(str(folder / fault / condition / f"{index}.png"), picture)
    return folder


def sound(fault, seconds, seed=0, rate_hz=48_000):
    bearing = BearingSound(rate_hz, seed)
    return bearing.render(round(seconds * rate_hz), rpm=1770, fault=fault, severity=1.0).ravel()


def write_sounds(folder, seconds=5):
    for seed, fault in enumerate(FAULTS, 1):
        (folder / fault).mkdir(parents=True)
        soundfile.write(folder / fault / "take.wav", sound(fault, seconds, seed), 48_000)
    return folder


class Outcome:
    """A command's result from this process, which spares the cost of starting Python."""

    def __init__(self, command, *arguments):
        result = CliRunner().invoke(build([command]), [command, *map(str, arguments)])
        if not isinstance(result.exception, InputError | SystemExit | None):
            raise result.exception
        self.stdout, self.stderr = result.stdout, result.stderr
        self.error = None
        if result.exit_code:
            refused = isinstance(result.exception, InputError)
            self.error = str(result.exception) if refused else result.stderr

    @property
    def lines(self):
        return [json.loads(line) for line in self.stdout.splitlines()]


def succeed(command, *arguments):
    outcome = Outcome(command, *arguments)
    assert outcome.error is None
    return outcome
