import asyncio
import sqlite3
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.errors import InputError
from monitor.problems import Problems
from monitor.storage.store import Store


def opened(folder):
    problems = Problems()
    return Store(folder, problems), problems


def settle(store):
    asyncio.run(store.flush())


@given(st.lists(st.tuples(st.text(max_size=2), st.none() | st.binary(), st.booleans()), max_size=6))
def test_a_restart_finds_what_was_stored(tmp_path_factory, steps):
    folder = tmp_path_factory.mktemp("state")
    store, expected = opened(folder)[0], {}
    for key, value, flush in steps:
        expected[key] = value
        store.delete("k", key) if value is None else store.put("k", key, value)
        if flush:
            settle(store)
    settle(store)
    assert opened(folder)[0].records("k") == {k: v for k, v in expected.items() if v is not None}


def test_a_newer_format_is_refused_and_left_untouched(tmp_path):
    settle(opened(tmp_path)[0])
    sqlite3.connect(tmp_path / "state.db").execute("PRAGMA user_version = 2").connection.close()
    before = (tmp_path / "state.db").read_bytes()
    with pytest.raises(InputError, match="state format 2"):
        opened(tmp_path)
    assert (tmp_path / "state.db").read_bytes() == before


@pytest.mark.parametrize("spoil", ["garbage", "deletion"])
def test_a_file_lost_while_running_is_written_again_whole(tmp_path, spoil):
    store, _ = opened(tmp_path)
    store.put("state", "pump", b"early")
    settle(store)
    path = tmp_path / "state.db"
    path.write_bytes(b"garbage" * 999) if spoil == "garbage" else path.unlink()
    store.put("state", "fan", b"late")
    settle(store)
    settle(store)
    assert opened(tmp_path)[0].records("state") == {"pump": b"early", "fan": b"late"}


def test_records_before_the_damage_are_saved(tmp_path):
    store, _ = opened(tmp_path)
    for _ in range(50):
        store.append("outbox", bytes(1000))
    settle(store)
    spoiled = (tmp_path / "state.db").read_bytes()[:-4096] + b"\xff" * 4096
    (tmp_path / "state.db").write_bytes(spoiled)
    store, problems = opened(tmp_path)
    settle(store)
    assert len(opened(tmp_path)[0].records("outbox")) >= 40
    assert (tmp_path / "state.db.damaged-1").read_bytes() == spoiled
    assert "state.db.damaged-1" in problems.by_part["storage"]


def test_a_lock_is_waited_for_and_a_file_that_cannot_be_read_is_left_alone(tmp_path, monkeypatch):
    store, _ = opened(tmp_path)
    store.put("state", "pump", b"alarm")
    settle(store)
    other = sqlite3.connect(tmp_path / "state.db", isolation_level=None, check_same_thread=False)
    other.execute("BEGIN EXCLUSIVE")
    with monkeypatch.context() as patch:
        patch.setattr("monitor.storage.database.LOCK_PATIENCE_S", 0.01)
        with pytest.raises(InputError, match="locked"):
            opened(tmp_path)
    threading.Timer(1.5, other.close).start()
    assert opened(tmp_path)[0].records("state") == {"pump": b"alarm"}

    (tmp_path / "state.db").rename(tmp_path / "kept")
    (tmp_path / "state.db").mkdir()  # root may read any file, but no one opens a folder
    with pytest.raises(InputError, match="belongs to the daemon's user"):
        opened(tmp_path)
    assert not list(tmp_path.glob("*damaged*"))
