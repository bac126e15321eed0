"""Random lives of one asset, through the real analysis. BEARING_MONITOR_SEQUENCES sets how many."""

import json
import os
import random
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from monitor.alarms.records import Outcome
from monitor.capture.events import HealthChange, Observation
from monitor.capture.speed import SpeedReport
from monitor.config.assets import Asset
from monitor.daemon.analysis import Analysis
from monitor.errors import InputError
from monitor.records import Moment
from plugins.simulator.heat import housing_frame
from rigs.bench import as_window
from rigs.sounds import hiss, sound

SEQUENCES, PARTS = int(os.environ.get("BEARING_MONITOR_SEQUENCES", "300")), 10
HARD_SEEDS = (3514, 9371)
CLEAR_S = 4
KEYS = {
    "rpm": 1770,
    "bearing": "6205",
    "acoustic": {"source": "mic", "hop_s": 1},
    "thermal": {"source": "cam", "period_s": 1, "roi": [20, 15, 40, 35], "settle_s": 0},
    "speed": {"topic": "rpm"},
    "baseline": {"learn_s": 8},
    "alerts": {"raise_s": 3, "clear_s": CLEAR_S},
}
SOUNDS = {
    "healthy": sound(8),
    "fault": sound(8, fault="outer_race"),
    "loud": 3 * sound(8),
    "stop": sound(8, rpm=0),
    "dead": hiss(8, 1e-4),
}
WINDOWS = {name: [*map(as_window, seconds)] for name, seconds in SOUNDS.items()}
HEATS = {"healthy": 18, "warm": 35, "hot": 83, "blocked": 0}
FRAMES = {
    name: replace(
        frame := housing_frame(np.random.default_rng(0), rise_k=k),
        pixels=frame.pixels[::4, ::4].copy(),
    )
    for name, k in HEATS.items()
}
STEPS = [
    *(("acoustic", it) for it in (*SOUNDS, "healthy", "fault", "failed")),
    *(("thermal", it) for it in (*HEATS, "healthy", "failed")),
    *(("speed", it) for it in (1770, 1770, 900, 0, "failed")),
    *(("config", it) for it in ("reload", "rename", "restart", "restart")),
    *(("command", it) for it in ("ack", "mute", "unmute", "accept_baseline", "reset_baseline")),
    *(("work", it) for it in ("greased", "replaced")),
]


class Box:
    """Stores only what the analysis asks to have stored, as the daemon does."""

    def __init__(self, stored):
        self.name, self.keys, self.stored = "pump", KEYS, {"pump": dict(stored)}
        self.now = {"acoustic": "healthy", "thermal": "healthy", "speed": 1770}
        self.alerts, self.seconds, self.started_s = [], 0, 0
        self.start()

    @property
    def at(self):
        return Moment(self.seconds - self.started_s, 1.8e9 + self.seconds)

    def take(self, result):
        self.stored.setdefault(result.asset, {}).update(result.saved)
        self.status = result.status
        self.alerts += result.outcome.alerts

    def start(self):
        self.analysis, self.started_s = Analysis(self.take), self.seconds
        self.configure()

    def configure(self):
        assets = {self.name: Asset.model_validate(self.keys)}
        for old in self.analysis.configure(assets, {}, self.stored, self.at):
            del self.stored[old]
        for sensor in self.now:
            self.report(sensor)

    def report(self, sensor):
        failed = (value := self.now[sensor]) == "failed"
        if sensor != "speed":
            event = HealthChange(self.name, sensor, "failed" if failed else "ok", "", self.at)
        elif failed:
            event = SpeedReport(self.name, self.at, problem="lost")
        else:
            event = SpeedReport(self.name, self.at, value, value > 0)
        self.analysis.handle(event)

    def do(self, what, value):
        if what in self.now:
            self.now[what] = value
            self.report(what)
        elif value == "restart":
            self.analysis.save(self.at)
            self.start()
        elif what == "config":
            self.name += "x" * (value == "rename")
            self.keys = KEYS | {"location": f"Hall {self.seconds}"}
            self.configure()
        elif what == "work":
            self.analysis.apply(self.name, lambda it: it.log_work(value, self.at), self.at)
        else:
            arguments = {"ack": ["ann"], "mute": [6]}.get(value, [])
            try:
                self.analysis.apply(
                    self.name, lambda it: getattr(it, value)(*arguments, self.at), self.at
                )
            except InputError:
                return False
        return True

    def pass_a_second(self):
        self.seconds += 1
        if (heard := self.now["acoustic"]) != "failed":
            window = replace(WINDOWS[heard][self.seconds % 8], offset_s=self.seconds)
            self.analysis.handle(Observation(self.name, "acoustic", window, self.at, 0))
        if (seen := self.now["thermal"]) != "failed":
            self.analysis.handle(Observation(self.name, "thermal", FRAMES[seen], self.at, 0))

    def findings(self):
        """The sensor, cause and fault of each at stage 2 or more."""
        states = []
        self.analysis.apply(
            self.name, lambda it: states.append(it.export_state()) or Outcome(), self.at
        )
        raised = (it for it in states[0]["findings"] if it["raised"] and it["stage"] >= 2)
        return {(it["sensor"], it["cause"], it["fault"]) for it in raised}


@cache
def learned():
    box = Box({})
    for _ in range(12):
        box.pass_a_second()
    box.analysis.save(box.at)
    assert json.loads(box.stored["pump"]["state"])["state"] == "ok"
    return box.stored["pump"]


def play(steps):
    """Holds the rules at each step, and gives the findings after each."""
    box, verdicts, usual = Box(learned()), [], {"acoustic": {"healthy"}, "thermal": {"healthy"}}
    active, fine_s = set(), dict.fromkeys(usual, 0)
    for what, value, seconds in steps:
        if box.do(what, value) and value in ("accept_baseline", "reset_baseline", "replaced"):
            # Whatever follows may now be learned or accepted as healthy.
            usual = {"acoustic": {*SOUNDS} - {"dead"}, "thermal": {"healthy", "warm", "blocked"}}
            active = set()
        for _ in range(seconds):
            box.pass_a_second()
            for sensor in usual:
                # A warm housing is under every limit, and a loud bearing need not knock.
                milder = sensor == "thermal" and box.now[sensor] == "warm"
                fine_s[sensor] += box.now[sensor] in usual[sensor] or milder
        found, status = box.findings(), box.status
        assert all(fine_s[sensor] >= CLEAR_S for sensor, *_ in active - found), (
            "ended without cause"
        )
        fine_s |= {
            sensor: seconds
            for sensor, *_ in found - active
            if sensor not in {it[0] for it in active}
        }
        active = found
        assert (status.state in ("warning", "alarm")) == bool(found)
        if box.now["acoustic"] == box.now["thermal"] == "failed":
            assert status.state in ("unknown", "warning", "alarm")
        if status.muted_until_wall_s is None:
            told = [it.state for it in box.alerts if it.kind == "machine"][-1:]
            assert {*told} & {"warning", "alarm"} == {status.state} & {"warning", "alarm"}
        verdicts.append(found)
    return verdicts


def assert_alike(steps, verdicts, others):
    for (_, value, _), own, other in zip(steps, verdicts, others, strict=True):
        if value == "accept_baseline":
            return  # it takes the latest few seconds, which a restart has missed
        assert own == other


@pytest.mark.parametrize("part", range(PARTS))
def test_no_sequence_gives_false_comfort_and_no_restart_changes_a_verdict(part):
    failures, eventful = [], 0
    for seed in {*range(part, SEQUENCES, PARTS), *HARD_SEEDS[part::PARTS]}:
        chance = random.Random(seed)
        steps = [(*chance.choice(STEPS), chance.choice((1, 2, 4, 7))) for _ in range(8)]
        calm = [("command", "tick", it[2]) if it[0] == "config" else it for it in steps]
        try:
            verdicts = play(steps)
            eventful += any(verdicts)
            if calm != steps:
                assert_alike(steps, verdicts, play(calm))
        except AssertionError as error:
            failures.append((seed, steps, str(error)[:300]))
    assert not failures
    assert eventful > SEQUENCES / PARTS / 4
