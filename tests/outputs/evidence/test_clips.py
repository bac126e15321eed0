import asyncio
import time
from dataclasses import replace

import numpy as np
import pytest

from monitor.alarms.records import Damage
from monitor.config.load import Config
from monitor.detectors.contract import Diagnosis
from monitor.outputs.evidence import output
from monitor.outputs.evidence.entries import Entry, healthy, kept
from monitor.outputs.evidence.schedule import Schedule
from monitor.records import RATE_HZ, Moment
from rigs.scenes import LATEST, SOUND, WALL_S, Scene, frame, hear, look, status

DAY_S = 86_400


def running(schedule, seconds, **conditions):
    at = Moment(0, WALL_S)
    for _ in range(seconds):
        schedule.observe("pump", Diagnosis(sensor="acoustic", at=at, duration_s=1, **conditions))


def due(schedule, now=None, wall_s=WALL_S):
    return schedule.due("pump", "acoustic", now or status(), wall_s)


def with_healthy_clip(tmp_path, *later):
    record, files = {"sensor": "acoustic"}, {"listen": "listen.wav"}
    schedule = Schedule()
    schedule.know(
        {"pump": [Entry(tmp_path, 0, record, files, 1, "pump", "healthy", WALL_S), *later]}
    )
    running(schedule, 8)
    return schedule


def test_a_clip_is_due_on_each_other_date_whichever_way_the_clock_went(tmp_path):
    schedule = with_healthy_clip(tmp_path)
    kinds = [due(schedule, wall_s=WALL_S + days * DAY_S) for days in (0, 1, -400)]
    assert kinds == [None, "daily", "daily"]


@pytest.mark.parametrize("change", [{"running": False}, {"rpm": 900}])
def test_a_clip_waits_for_steady_running_at_one_speed(tmp_path, change):
    schedule = with_healthy_clip(tmp_path)
    running(schedule, 1, **change)
    running(schedule, 7)
    assert due(schedule, wall_s=WALL_S + DAY_S) is None
    running(schedule, 1)
    assert due(schedule, wall_s=WALL_S + DAY_S) == "daily"


def test_each_finished_baseline_and_each_new_bearing_has_a_healthy_clip(tmp_path):
    schedule = with_healthy_clip(tmp_path)
    assert due(schedule, status(progress=0.5), WALL_S + DAY_S) is None
    assert due(schedule) == "healthy"
    assert due(with_healthy_clip(tmp_path, Entry(tmp_path, 0, {"work": "replaced"}))) == "healthy"


@pytest.mark.parametrize("progress", [0.5, 1])
def test_a_damaged_bearing_has_daily_clips_but_no_healthy_one(progress):
    running(schedule := Schedule(), 8)
    assert due(schedule, replace(status("alarm", progress=progress), damage=Damage(3))) == "daily"


def watch(state_dir, wanted, **evidence):
    """Run the output beside 9 s of sound, until it has looked often and kept enough."""
    scene, config = Scene("pump"), Config(monitor={"state_dir": state_dir}, evidence=evidence)

    async def run():
        it = output.EvidenceOutput("evidence", None, config, scene.host)
        hear(scene.recent, "pump", *range(9))
        look(scene.recent, "pump")
        for diagnosis in [*LATEST.values()] * 9:
            it.diagnosis("pump", diagnosis)
        task, deadline_s = asyncio.create_task(it.run()), time.monotonic() + 60
        while len(kept(state_dir / "evidence", "pump")) < wanted and time.monotonic() < deadline_s:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        await asyncio.sleep(0.1)
        task.cancel()
        await it.stop()

    asyncio.run(run())
    return kept(state_dir / "evidence", "pump")


def test_the_healthy_clips_give_back_the_true_sound_and_frame_and_are_taken_once(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(output, "LOOK_S", 0.001)
    monkeypatch.setattr(output, "CLOSE_S", 60)
    assert not watch(tmp_path, 0, enabled=False)
    assert not list(tmp_path.iterdir())
    watch(tmp_path, 2)
    own = watch(tmp_path, 2)
    assert len(own) == 2
    assert np.allclose(healthy(own, "acoustic").sound(), SOUND[RATE_HZ : 9 * RATE_HZ], atol=2e-6)
    seen = healthy(own, "thermal").frame()
    assert np.array_equal(seen.pixels, frame().pixels)
    assert seen.kelvin_per_count == 0.04
