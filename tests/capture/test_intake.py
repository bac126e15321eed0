import itertools
from dataclasses import replace

import numpy as np
import pytest

from monitor.capture.events import HealthChange, Listener, Observation, Viewer
from monitor.capture.intake import Intake, Plan
from monitor.capture.windows import Tap
from monitor.config.assets import Thermal
from monitor.contract import AudioBlock, Frame, Gap
from monitor.records import Moment

RATE = 8000


class Bench:
    def __init__(self, listeners=(), viewers=()):
        self.intake = Intake(Plan(tuple(listeners), tuple(viewers), live=True))
        self.random = np.random.default_rng(0)
        self.time_s = 0.0
        self.events = []

    def feed(self, item, step_s):
        self.time_s += step_s
        self.events += self.intake.feed(item, Moment(self.time_s, self.time_s))

    def play(self, seconds, shape=lambda sound: sound):
        for _ in range(round(seconds * 20)):
            sound = self.random.normal(0, 0.05, (RATE // 20, 2)).astype(np.float32)
            self.feed(AudioBlock(shape(sound).astype(np.float32), RATE), 0.05)

    def frame(self, kelvin=300):
        pixels = self.random.normal(kelvin / 0.04, 2, (32, 32)).astype(np.uint16)
        return Frame(pixels, 0.04)

    def changes(self, asset):
        return [e for e in self.events if isinstance(e, HealthChange) and e.asset == asset]

    def healths(self, asset):
        return [change.health for change in self.changes(asset)]

    def times(self, asset):
        return [e.at.time_s for e in self.events if isinstance(e, Observation) and e.asset == asset]


def microphones():
    return Bench([Listener(name, "acoustic", Tap(i, 0.5), None) for i, name in enumerate("ab")])


def camera(**keys):
    return Bench(viewers=[Viewer("a", Thermal(source="cam", **keys))])


@pytest.mark.parametrize(
    "dead",
    [
        lambda s: s * [1, 0],
        lambda s: s * [1, 0] + [0, 0.25],
        lambda s: s * [1, np.nan],
        lambda s: np.stack([s[:, 0], np.sign(s[:, 1]) / 32768], axis=1),
        lambda s: s[:, :1],
    ],
    ids=["silence", "stuck", "nan", "dither", "absent"],
)
def test_a_dead_channel_fails_alone_and_recovers(dead):
    bench = microphones()
    bench.play(3)
    bench.play(4, dead)
    bench.play(3)
    assert bench.healths("a") == ["ok"]
    assert bench.healths("b") == ["ok", "failed", "ok"]
    assert bench.changes("b")[1].at.time_s < 5.2
    assert not [time_s for time_s in bench.times("b") if 3.1 < time_s < 7.9]
    assert len(bench.times("a")) == 18


def test_a_quiet_room_is_not_a_flat_line():
    bench = microphones()
    bench.play(4, lambda sound: sound * 2e-4)
    assert bench.healths("a") == ["ok"]


def test_clipping_degrades_for_a_while_and_is_still_diagnosed():
    bench = microphones()
    bench.play(3, lambda sound: np.clip(sound * 10, -1, 1))
    bench.play(17)
    assert bench.healths("a") == ["degraded", "ok"]
    assert len(bench.times("a")) == 38


def test_a_gap_degrades_and_no_window_spans_it():
    bench = microphones()
    bench.play(2)
    bench.feed(Gap("overflow"), 0)
    bench.play(2)
    assert bench.healths("a") == ["ok", "degraded"]
    assert not [time_s for time_s in bench.times("a") if 2.01 < time_s < 2.99]


def test_gaps_that_leave_no_whole_window_fail_the_sensor():
    bench = microphones()
    for _ in range(16):
        bench.play(0.5)
        bench.feed(Gap("overflow"), 0)
    assert bench.healths("a") == ["failed"]


def test_frames_are_taken_once_a_period_despite_jitter():
    bench = camera(period_s=9)
    for _ in range(91):
        bench.feed(bench.frame(), 1 + bench.random.uniform(-0.05, 0.05))
    assert len(bench.times("a")) == 11
    assert np.diff(bench.times("a")) == pytest.approx(9, abs=1.1)


@pytest.mark.parametrize(("held_s", "healths"), [(3, ["ok"]), (7, ["ok", "failed", "ok"])])
def test_a_shutter_is_tolerated_and_a_frozen_picture_is_not(held_s, healths):
    bench = camera(period_s=1)
    still = bench.frame()
    for frame in [still] * (1 + held_s) + [bench.frame()]:
        bench.feed(frame, 1)
    assert bench.healths("a") == healths
    assert len(bench.times("a")) == 2


@pytest.mark.parametrize(
    ("keys", "kelvin", "reason"),
    [
        ({"roi": (20, 0, 16, 16)}, 300, "outside the 32 x 32"),
        ({}, 30, "not plausible"),
        ({}, 225, "camera's mode"),
    ],
)
def test_an_unusable_frame_fails_the_sensor(keys, kelvin, reason):
    bench = camera(**keys)
    bench.feed(bench.frame(kelvin), 1)
    assert bench.healths("a") == ["failed"]
    assert reason in bench.changes("a")[0].reason
    assert not bench.times("a")


def test_a_saturated_region_degrades():
    bench = camera(roi=(0, 0, 16, 16))
    frame = bench.frame()
    frame.pixels[:12, :12] = 0x3FFF
    bench.feed(frame, 1)
    assert bench.healths("a") == ["degraded"]
    assert bench.times("a")


def test_a_region_at_the_top_of_the_cameras_own_range_degrades():
    bench = camera()
    bench.feed(replace(bench.frame(410), top_count=10_200), 1)
    assert bench.healths("a") == ["degraded"]


@pytest.mark.parametrize("length", [256, 1000, 4097, 2 * RATE])
def test_a_buffer_that_repeats_is_frozen_until_real_sound_returns(length):
    bench, position = microphones(), itertools.count(0, RATE // 20)
    stuck = np.rint(bench.random.normal(0, 300, length)) / 32768
    bench.play(3)
    bench.play(
        14, lambda it: np.c_[stuck.take(next(position) + np.arange(len(it)), mode="wrap"), it[:, 1]]
    )
    assert (bench.healths("a")[-1], bench.healths("b")) == ("failed", ["ok"])
    assert "frozen" in bench.changes("a")[-1].reason
    assert max(bench.times("a")) < 7.2
    bench.play(4)
    assert bench.healths("a")[-1] == "ok"


def test_a_replays_own_loop_and_a_test_tone_are_not_frozen():
    bench = microphones()
    loop = bench.random.normal(0, 0.05, (3 * RATE // 2, 2)).astype(np.float32)
    for _ in range(10):
        for number, block in enumerate(np.split(loop, 30)):
            bench.feed(AudioBlock(block, RATE, spliced=not number), 0.05)
    tone = 0.1 * np.sin(2 * np.pi * 440 * np.arange(RATE // 20) / RATE)
    bench.play(10, lambda _: np.c_[tone, tone])
    assert bench.healths("a") == ["ok"]


@pytest.mark.parametrize(("other", "words"), [(1, "channel 2 has sound"), (0, "noise gate")])
def test_a_flat_line_names_its_likely_cause(other, words):
    bench = Bench([Listener("a", "acoustic", Tap(0, 0.5), None)])
    bench.play(4, lambda sound: sound * [0, other])
    assert words in bench.changes("a")[-1].reason


def test_a_clock_outside_the_region_hides_no_frozen_picture():
    bench = camera(roi=(0, 8, 32, 24), period_s=1)
    still = bench.frame()
    for _ in range(20):
        bench.feed(replace(still, pixels=np.r_[bench.frame().pixels[:8], still.pixels[8:]]), 1)
    assert (bench.healths("a"), len(bench.times("a"))) == (["ok", "failed"], 1)


@pytest.mark.parametrize("side", [1, 8])
def test_a_chessboard_of_impossible_heat_is_the_cameras_fault_and_a_hot_pipe_is_not(side):
    bench = camera()
    (pipe := bench.frame()).pixels[:, 10:14] += 4000
    (board := bench.frame()).pixels[(np.mgrid[:32, :32] // side).sum(axis=0) % 2 == 1] = 16_000
    for frame in (pipe, board):
        bench.feed(frame, 1)
    assert (bench.healths("a"), len(bench.times("a"))) == (["ok", "failed"], 1)
