import contextlib
import math
import shutil
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.outputs.evidence import entries
from monitor.outputs.evidence.entries import Entry
from monitor.outputs.evidence.folder import RESERVE_BYTES, EvidenceFolder, folder_name
from monitor.outputs.evidence.retention import NoRoom, surplus
from monitor.outputs.payloads import timestamp
from rigs.scenes import WALL_S

SIZE = 100_000
ROOM_FOR_THREE = 3.5 * SIZE


def put(folder, number, asset, previous, state, open_assets=(), size=SIZE, **said):
    """Store through a new object, as after a restart, while the wall clock runs backwards."""
    name = folder_name(str(number), asset, wall_s := WALL_S - number * 1000)
    record = {"asset": asset, "kind": "machine", "previous": previous, "state": state}
    record |= {"time": timestamp(wall_s)} | said
    files = {"audio.wav": bytes(size)} if size else {}
    EvidenceFolder(folder).put(
        name, record, files, quota_bytes=ROOM_FOR_THREE, assets={*"abc"}, open_assets=open_assets
    )


def clip(folder, number, asset, kind, state="ok"):
    put(folder, number, asset, None, state, kind=kind, sensor="acoustic")


def kept(folder):
    return sorted(int(path.name.rpartition("_")[2]) for path in folder.glob("2*"))


def test_the_first_written_goes_first_whatever_the_clock_says(tmp_path):
    for number in range(5):
        put(tmp_path, number, "a", "alarm", "ok")
    assert kept(tmp_path) == [2, 3, 4]


def test_an_open_finding_outlasts_newer_closed_ones(tmp_path):
    put(tmp_path, 0, "a", "ok", "alarm", {"a"})
    for number in range(1, 6):
        put(tmp_path, number, "b", "alarm", "ok", {"a"})
    assert kept(tmp_path) == [0, 4, 5]


def test_an_earlier_finding_of_an_alarmed_asset_is_not_open(tmp_path):
    put(tmp_path, 0, "b", "ok", "warning", {"b"})
    put(tmp_path, 1, "b", "warning", "alarm", {"b"})
    put(tmp_path, 2, "a", "ok", "alarm", {"a", "b"})
    put(tmp_path, 3, "a", "ok", "alarm", {"a", "b"})
    assert kept(tmp_path) == [0, 1, 3]


def test_a_closed_finding_never_displaces_an_open_one(tmp_path):
    for number, asset in enumerate("abc"):
        put(tmp_path, number, asset, "ok", "alarm", set("abc"))
    with pytest.raises(NoRoom, match="quota_mb"):
        put(tmp_path, 3, "d", "alarm", "ok", set("abc"))
    assert kept(tmp_path) == [0, 1, 2]


def test_no_alert_of_an_open_finding_goes_even_for_its_own_sequel(tmp_path):
    put(tmp_path, 0, "a", "ok", "warning", {"a"})
    for number in (1, 2):
        put(tmp_path, number, "a", "alarm", "alarm", {"a"}, kind="worsening")
    with pytest.raises(NoRoom):
        put(tmp_path, 3, "b", "ok", "alarm", {"a", "b"})
    assert kept(tmp_path) == [0, 1, 2]


def test_the_healthy_clip_stays_until_its_bearing_is_replaced(tmp_path):
    clip(tmp_path, 0, "a", "healthy")
    for number in range(1, 5):
        put(tmp_path, number, "b", "alarm", "ok")
    assert kept(tmp_path) == [0, 3, 4]
    put(tmp_path, 5, "a", None, "ok", size=0, kind="work", work="replaced")
    put(tmp_path, 6, "b", "alarm", "ok")
    assert kept(tmp_path) == [3, 4, 5, 6]


def test_a_daily_clip_goes_before_an_alert_and_a_labelled_finding_after_both(tmp_path):
    put(tmp_path, 0, "a", "ok", "alarm")
    put(tmp_path, 1, "a", None, "alarm", size=0, kind="work", work="replaced", label="ball")
    for number in range(2, 6):
        clip(tmp_path, number, "b", "daily")
    assert kept(tmp_path) == [0, 1, 2, 5]
    for number in range(6, 9):
        put(tmp_path, number, "c", "alarm", "ok")
    assert kept(tmp_path) == [0, 1, 7, 8]


def test_five_years_of_daily_clips_are_thinned_with_age():
    clips = []
    for day in range(1, 1827):
        clips.append(new := Entry(Path(str(day)), 1, {}, {}, day, "a", "daily", day=day))
        for old in surplus(clips, new, math.inf, "a", ()):
            clips.remove(old)
    ages = [1826 - it.day for it in reversed(clips)]
    assert ages[:7] == list(range(7))
    assert ages[-1] == 1825
    assert len(ages) < 50
    assert all(older - newer <= max(1, 0.3 * older) for newer, older in pairwise(ages))


def test_entries_follow_a_rename_and_keep_their_paths(tmp_path):
    clip(tmp_path, 0, "a", "healthy")
    (before,) = entries.kept(tmp_path, "a")
    EvidenceFolder(tmp_path).rename("a", "泵")
    assert not entries.kept(tmp_path, "a")
    assert entries.healthy(entries.kept(tmp_path, "泵"), "acoustic").path == before.path


def test_nothing_is_deleted_for_what_cannot_fit(tmp_path):
    put(tmp_path, 0, "a", "alarm", "ok")
    with pytest.raises(NoRoom):
        put(tmp_path, 1, "a", "ok", "alarm", {"a"}, size=4 * SIZE)
    assert kept(tmp_path) == [0]


def test_the_last_free_space_is_left_to_the_alarm_state(tmp_path, monkeypatch):
    put(tmp_path, 0, "a", "alarm", "ok")
    usage = shutil.disk_usage(tmp_path)._replace(free=RESERVE_BYTES + SIZE // 2)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    with pytest.raises(NoRoom, match="free"):
        put(tmp_path, 1, "a", "ok", "alarm", {"a"})
    assert kept(tmp_path) == [0]


def test_a_damaged_folder_goes_first_and_other_files_stay(tmp_path):
    (tmp_path / "keep").mkdir()
    for number in range(3):
        put(tmp_path, number, "a", "alarm", "ok")
    next(tmp_path.glob("*_2/alert.json")).write_text('{"seq')
    put(tmp_path, 3, "a", "alarm", "ok")
    assert kept(tmp_path) == [0, 1, 3]
    assert (tmp_path / "keep").is_dir()


STATES = st.sampled_from(["ok", "warning", "alarm"])
ASSETS = st.sampled_from("abc")


@given(st.lists(st.tuples(ASSETS, STATES, STATES, st.sets(ASSETS), st.integers(0, 4 * SIZE))))
def test_the_quota_always_holds(tmp_path_factory, alerts):
    folder = tmp_path_factory.mktemp("files")
    for number, arguments in enumerate(alerts):
        with contextlib.suppress(NoRoom):
            put(folder, number, *arguments)
        assert sum(path.stat().st_size for path in folder.rglob("*")) <= ROOM_FOR_THREE
