import contextlib
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.outputs.evidence.folder import RESERVE_BYTES, EvidenceFolder, NoRoom, folder_name
from rigs.scenes import WALL_S, alert

SIZE = 100_000
ROOM_FOR_THREE = 3.5 * SIZE


def put(folder, number, asset, previous, state, open_assets=(), size=SIZE):
    """Store through a new object, as after a restart, while the wall clock runs backwards."""
    name = folder_name(str(number), asset, alert(wall_s=WALL_S - number * 1000))
    record = {"asset": asset, "kind": "machine", "previous": previous, "state": state}
    files = {"audio.wav": bytes(size)}
    EvidenceFolder(folder).put(
        name, record, files, quota_bytes=ROOM_FOR_THREE, open_assets=open_assets
    )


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
