"""History on a real disk, in simulated time."""

import asyncio
import json
import math
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.alarms.records import Damage, SensorStatus
from monitor.detectors.contract import Diagnosis
from monitor.errors import InputError
from monitor.outputs.payloads import timestamp
from monitor.problems import Problems
from monitor.records import Moment
from monitor.storage import history, history_file
from monitor.storage.events import events_in, identified
from monitor.storage.history import CAPACITY, History
from monitor.storage.history_database import DAY_S, KEPT_EVENTS
from monitor.storage.history_file import Batch, HistoryFile
from monitor.storage.store import Store
from rigs.scenes import status

START_S = 20_000 * DAY_S


class Box:
    """A daemon's history with both clocks in the test's hands."""

    def __init__(self, folder, wall_s=START_S):
        self.problems, self.file = Problems(), HistoryFile(folder)
        self.history, self.at = History(folder, self.problems), Moment(0, wall_s)

    def watch(self, seconds, verdict=None, asset="pump", running=True, **values):
        for _ in range(seconds // 10):
            diagnosis = Diagnosis(
                sensor="acoustic",
                at=self.at,
                duration_s=10,
                running=running,
                rpm=1480 * running,
                values=values,
            )
            self.history.add(asset, verdict or status("ok"), diagnosis, self.at)
            self.at = Moment(self.at.time_s + 10, self.at.wall_s + 10)

    def flush(self):
        return asyncio.run(self.history.flush())

    def checkpoint(self):
        return asyncio.run(self.history.checkpoint())

    def series(self, asset="pump", **options):
        return asyncio.run(self.history.series(asset, **options))

    def events(self, *arguments, **options):
        return asyncio.run(self.history.events(*arguments, **options))


def levels(series):
    return [it.value("acoustic", "level_dbfs") for it in series]


def watched(series):
    return sum(sum(it.state_s.values()) for it in series)


def event(kind="machine", asset="pump", after_s=0):
    return {"kind": kind, "asset": asset, "time": timestamp(START_S + after_s), "who": kind}


def hours(count, start_s=START_S, level=lambda hour: -30.0):
    """One part for each hour, which stands for all of it."""
    return [
        (
            "pump",
            start_s + 3600 * hour,
            {"state/ok": [0, 3600], "running/acoustic/level_dbfs": [3600 * level(hour), 3600]},
        )
        for hour in range(count)
    ]


def test_an_interval_holds_the_worst_verdict_and_the_means_of_running(tmp_path):
    box = Box(tmp_path)
    deaf = replace(status("unknown"), sensors={"acoustic": SensorStatus(health="failed")})
    box.watch(100, level_dbfs=-30, label="healthy", lines_db={"a/b": 2}, anomaly=math.nan)
    box.watch(20, replace(status("alarm"), damage=Damage(3)), level_dbfs=-18, label="ball")
    box.watch(60, deaf)
    box.watch(420, status("stopped"), running=False, level_dbfs=-70)
    before = box.series()
    box.flush()
    first, second = box.file.series("pump")
    assert before == [first, second]
    assert (first.stage, first.state, first.rpm) == (3, "alarm", 1480)
    assert first.values == {
        "acoustic": {"level_dbfs": -28, "label": "healthy", "lines_db": {"a/b": 2}}
    }
    assert first.sensors == {"acoustic": "failed", "thermal": "ok"}
    assert first.blind_s == pytest.approx(60, abs=0.1)
    assert (second.stage, second.state, second.rpm, *levels([second])) == (0, "stopped", 0, -70)
    (both,) = box.series(points=1)
    assert (both.stage, *levels([both])) == (3, pytest.approx(-28))


def test_a_power_cut_keeps_all_up_to_the_last_whole_checkpoint_and_counts_it_once(tmp_path):
    box = Box(tmp_path)
    box.flush()
    for level in -30, -20, -10:
        box.watch(600, level_dbfs=level)
        box.checkpoint()
    log = (tmp_path / "history.log").read_bytes()[:-20]
    (tmp_path / "history.log").write_bytes(log)
    assert levels(kept := box.file.series("pump")) == [-30, -30, -20, -20]
    Box(tmp_path).flush()
    (tmp_path / "history.log").write_bytes(log)  # as if emptying it had not reached the disk
    Box(tmp_path).flush()
    assert box.file.series("pump") == kept


def test_a_day_writes_under_2_mb_by_the_kernels_count(tmp_path):
    def written():
        return int(Path("/proc/self/io").read_text().split("write_bytes: ")[1].split()[0])

    box, before = Box(tmp_path), written()
    for step in range(144):
        lines = {str(it): math.sin(step + it) for it in range(20)}
        box.watch(600, lines_db=lines, line_growth_db={key: it / 3 for key, it in lines.items()})
        box.checkpoint()
    assert written() - before < 2e6
    assert watched(box.file.series("pump")) == pytest.approx(DAY_S, abs=20)


def test_thinning_keeps_each_days_mean_and_only_five_years(tmp_path):
    file = HistoryFile(tmp_path)
    file.write(Batch(parts=hours(24 * 100, level=lambda hour: hour)))
    series = file.series("pump")
    assert [series[it].span_s for it in (0, 1000, -1)] == [21_600, 3600, 300]
    daily = file.series("pump", points=100)
    assert levels(daily) == pytest.approx([24 * day + 11.5 for day in range(100)], rel=1e-4)
    file.write(Batch(parts=[("pump", START_S + 101 * DAY_S, {"state/ok": [0, 1780 * DAY_S]})]))
    assert file.series("pump")[0].start_wall_s == START_S + 49 * DAY_S + 18 * 3600


@pytest.mark.parametrize("step_s", [3650 * DAY_S, -START_S])
def test_a_wrong_clock_leaves_the_past_as_it_was(tmp_path, step_s):
    file = HistoryFile(tmp_path)
    file.write(Batch(parts=hours(48)))
    past = file.series("pump")
    file.write(Batch(parts=hours(72, START_S + step_s)))
    assert file.series("pump", START_S, START_S + 3 * DAY_S) == past


def test_time_that_is_watched_twice_merges(tmp_path):
    box = Box(tmp_path)
    box.watch(600, level_dbfs=-30)
    box.flush()
    box.at = Moment(box.at.time_s, START_S)
    box.watch(600, level_dbfs=-20)
    box.flush()
    assert levels(box.series()) == [-25, -25]
    assert watched(box.series()) == 600


@given(st.lists(st.sampled_from(["watch", "event", "rename", "flush", "checkpoint", "restart"])))
def test_nothing_is_lost_or_doubled_in_any_order(tmp_path_factory, steps):
    folder = tmp_path_factory.mktemp("history")
    box, name, readings, events = Box(folder), "a", [], 0
    for step in steps:
        if step == "watch":
            readings.append(float(len(readings)))
            box.watch(100, asset=name, level_dbfs=readings[-1])
        elif step == "event":
            box.history.add_event(event("action", name, events := events + 1))
        elif step == "rename":
            box.history.rename(name, name := {"a": "b", "b": "a"}[name])
        elif step == "restart":
            box.checkpoint()
            box = Box(folder, box.at.wall_s)
        else:
            assert getattr(box, step)() is None
    thirds = [readings[it : it + 3] for it in range(0, len(readings), 3)]
    assert levels(box.series(name)) == pytest.approx([sum(it) / len(it) for it in thirds], abs=0.02)
    assert [it["asset"] for it in box.events(name)] == [name] * events
    assert box.series({"a": "b", "b": "a"}[name]) == []


def test_a_rename_joins_what_the_new_name_had(tmp_path):
    box = Box(tmp_path)
    box.watch(300, asset="old", level_dbfs=-30)
    box.watch(300, asset="new", level_dbfs=-20)
    box.flush()
    box.history.rename("old", "new")
    box.flush()
    assert (levels(box.series("new")), box.file.assets()) == ([-30, -20], ["new"])


def test_a_flapping_sensor_ousts_no_other_event(tmp_path):
    box = Box(tmp_path)
    for it in [event(), *(event("sensor", after_s=1 + it) for it in range(KEPT_EVENTS + 50))]:
        box.history.add_event(it)
    box.flush()
    assert len(box.events("pump")) == KEPT_EVENTS + 1
    assert [it["kind"] for it in box.events(limit=1, kinds=["machine"])] == ["machine"]
    assert box.events(limit=1)[0]["time"] == timestamp(START_S + KEPT_EVENTS + 50)
    assert box.events("fan") == []


def test_the_events_of_an_older_state_file_show_once_across_a_rename(tmp_path):
    shutil.copy(Path(__file__).parents[1] / "stored/v1/state/state.db", tmp_path)
    store = Store(tmp_path, Problems())
    alerts = list(store.records("alerts").values())
    commands = [json.dumps({"time": timestamp(1), "asset": "pump", "command": "ack"}), b"{]", b"7"]
    for start in range(3):
        box = Box(tmp_path)
        for it in events_in(alerts, commands):
            box.history.add_event(it)
        if start == 1:
            box.history.rename("pump", "p1")
        box.flush()
    assert len(box.events("p1")) == len(box.events()) == len(alerts) + 1 > 1


def test_a_locked_file_is_reported_and_loses_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(history_file, "LOCK_PATIENCE_S", 0)
    box = Box(tmp_path)
    box.flush()
    with closing(sqlite3.connect(box.file.path)) as other:
        other.execute("BEGIN EXCLUSIVE")
        for _ in range(3):
            box.watch(200, level_dbfs=-30)
            box.history.add_event(event())
            assert "locked" in box.checkpoint()
        with pytest.raises(InputError, match="locked"):
            box.series()
        assert "history" in box.problems.by_part
    assert box.flush() is None
    assert (watched(box.file.series("pump")), len(box.file.events())) == (
        pytest.approx(590, abs=1),
        1,
    )
    assert not box.problems.by_part


def test_what_waits_for_a_bad_disk_is_bounded(tmp_path):
    (tmp_path / "file").touch()
    box = Box(tmp_path / "file/state")
    for it in range(CAPACITY + 7):
        box.history.add_event(event(after_s=it))
    assert "cannot be written" in box.flush()
    assert box.problems.dropped["history"] == 7


def test_a_corrupt_file_is_kept_aside_and_a_newer_one_left_alone(tmp_path):
    box = Box(tmp_path)
    box.file.path.write_bytes(b"not a database" * 100)
    box.watch(300, level_dbfs=-30)
    assert box.checkpoint() is None
    assert "history.db.damaged-1" in box.problems.by_part["history"]
    assert levels(box.file.series("pump")) == [-30]
    with closing(sqlite3.connect(box.file.path)) as other:
        other.execute("PRAGMA user_version = 99")
    content = box.file.path.read_bytes()
    assert "format 99" in box.flush()
    assert box.file.path.read_bytes() == content


def test_a_bad_page_or_a_garbled_row_costs_only_its_part(tmp_path):
    box = Box(tmp_path)
    fan = [("fan", *it[1:]) for it in hours(2000)]
    box.file.write(Batch(parts=hours(2000) + fan, events=[identified(event())]))
    whole = box.file.series("pump")
    with closing(sqlite3.connect(box.file.path, isolation_level=None)) as other:
        for place, garbage in (0, b"short"), (1, b"\xff" * 16), (2, b"the fan's own page"):
            change = "UPDATE rows SET entries = ? WHERE asset = 2 AND start_s = ?"
            other.execute(change, (garbage, fan[1000 + place][1]))
    assert len(levels(box.file.series("fan"))) >= len(whole) - 3
    content = bytearray(box.file.path.read_bytes())
    content[content.index(b"the fan's own page") // 4096 * 4096] = 0xFF
    box.file.path.write_bytes(content)
    box.history.rename("fan", "other")
    box.history.rename("new", "other")  # which reads all its rows
    assert box.flush() is None
    assert "corrupt" in box.problems.by_part["history"]
    assert (box.file.series("pump"), len(box.file.events("pump"))) == (whole, 1)
    assert 0 < len(box.file.series("other")) < len(whole)


def test_the_daemons_loop_writes_unasked_and_often_enough(tmp_path, monkeypatch):
    assert history.WRITE_S + history.RETRY_S < 15 * 60
    monkeypatch.setattr(history, "WRITE_S", 0.01)
    box = Box(tmp_path)

    async def live():
        task = asyncio.create_task(box.history.run())
        for count in 1, 2, 3:
            box.watch(300, level_dbfs=-30)
            while len(await asyncio.to_thread(box.file.series, "pump")) < count:  # noqa: ASYNC110
                await asyncio.sleep(0.01)
        task.cancel()

    asyncio.run(asyncio.wait_for(live(), 60))


def test_a_measurement_of_the_wrong_shape_stops_nothing(tmp_path, caplog):
    box = Box(tmp_path)
    box.watch(300, level_dbfs=[1, 2], label="\udcff")
    assert box.flush() is None
    assert [it.state for it in box.series()] == ["ok"]
    assert len(caplog.records) == 1


def test_reading_makes_no_file(tmp_path):
    file = HistoryFile(tmp_path)
    assert file.series("pump") == file.events() == file.assets() == list(tmp_path.iterdir()) == []
