import contextlib
import hashlib
import json
import os
import shutil
import sqlite3
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.errors import InputError
from monitor.storage import database
from monitor.storage.backup import write_backup
from monitor.storage.history_file import Batch, HistoryFile
from monitor.storage.restore import restore_backup

CONFIG = '[defaults]\nacoustic.model = "models/pump.npz"\n[mqtt]\npassword_file = "secret"\n'


def box(folder, config=CONFIG, mark=b"old"):
    for name in ("state", "models"):
        (folder / name).mkdir(parents=True)
    (folder / "config.toml").write_text(config)
    (folder / "models/pump.npz").write_bytes(mark)
    database.write_records(folder / "state/state.db", {("state", "pump"): mark})
    HistoryFile(folder / "state").write(Batch())
    return folder / "config.toml"


def mark_of(state_db):
    database.read_records(state_db, records := {})
    return records["state", "pump"]


def tree(folder):
    return {it: it.is_file() and it.read_bytes() for it in folder.rglob("*")}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    write_backup(box(folder), folder / "box.zip")
    return folder / "box.zip"


def altered(saved, path, members=None, *, sums=True, **fields):
    with zipfile.ZipFile(saved) as archive:
        contents = {name: archive.read(name) for name in archive.namelist()} | (members or {})
    manifest = json.loads(contents.pop("manifest.json")) | fields
    if sums:
        manifest["sha256"] = {name: hashlib.sha256(it).hexdigest() for name, it in contents.items()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (contents | {"manifest.json": json.dumps(manifest)}).items():
            archive.writestr(name, content)
    return path


def test_an_empty_folder_gets_all_and_is_told_of_the_secrets(saved, tmp_path):
    restored = restore_backup(saved, tmp_path / "new/config.toml")
    assert (tmp_path / "new/config.toml").read_text() == CONFIG
    assert (tmp_path / "new/models/pump.npz").read_bytes() == b"old"
    assert mark_of(tmp_path / "new/state/state.db") == b"old"
    assert restored.missing == [tmp_path / "new/secret"]
    assert {it.stat().st_mode & 0o777 for it in restored.written} == {0o640}


def test_a_config_stays_and_all_that_is_replaced_is_kept_each_time(saved, tmp_path):
    config = box(tmp_path, CONFIG + "port = 1\n", b"new")
    (tmp_path / "state/state.db-journal").touch()
    for _ in range(2):
        restored = restore_backup(saved, config)
    assert config.read_text() != restored.other_config.read_text() == CONFIG
    assert mark_of(tmp_path / "state/state.db") == b"old"
    assert not (tmp_path / "state/state.db-journal").exists()
    assert mark_of(tmp_path / "state/before-restore-1/state.db") == b"new"
    assert (tmp_path / "models/before-restore-1/pump.npz").read_bytes() == b"new"


@pytest.mark.skipif(os.geteuid(), reason="only root can give files away")
def test_state_that_root_restores_through_the_link_is_the_daemon_s(saved, tmp_path):
    for name in ("etc", "var"):
        (tmp_path / name).mkdir()
    os.chown(tmp_path / "var", 4321, 4321)
    (tmp_path / "etc/state").symlink_to("../var")
    restore_backup(saved, tmp_path / "etc/config.toml")
    assert [it.stat().st_uid for it in (tmp_path / "var").iterdir()] == [4321, 4321]


def test_history_that_is_only_in_the_log_is_saved(tmp_path):
    config = box(tmp_path / "old")
    HistoryFile(tmp_path / "old/state").append([("pump", 300, {})])
    assert (tmp_path / "old/state/history.log").stat().st_size
    write_backup(config, tmp_path / "box.zip")
    restore_backup(tmp_path / "box.zip", tmp_path / "new/config.toml")
    assert HistoryFile(tmp_path / "new/state").assets() == ["pump"]


@given(st.data())
def test_a_cut_or_a_changed_byte_is_refused_untouched_or_harmless(saved, tmp_path_factory, data):
    folder, content = tmp_path_factory.mktemp("bytes"), bytearray(saved.read_bytes())
    place = data.draw(st.integers(0, len(content) - 1))
    content[place:] = data.draw(
        st.sampled_from([b"", bytes([content[place] ^ 0x0E]) + content[place + 1 :]])
    )
    (folder / "box.zip").write_bytes(content)
    try:
        restore_backup(folder / "box.zip", folder / "new/config.toml")
    except InputError:
        assert not (folder / "new").exists()
    else:
        assert mark_of(folder / "new/state/state.db") == b"old"


def test_an_altered_or_newer_backup_changes_nothing(saved, tmp_path):
    shutil.copy(saved.with_name("state") / "state.db", newer := tmp_path / "newer.db")
    with contextlib.closing(sqlite3.connect(newer)) as it:
        it.execute("PRAGMA user_version = 99")
    config, path = box(tmp_path / "box", mark=b"new"), tmp_path / "box.zip"
    before = tree(config.parent)
    for cause, change in [
        ("damaged", {"members": {"model-1.npz": b"other"}, "sums": False}),
        ("damaged", {"members": {"state.db": b"text"}}),
        ("damaged", {"models": {}}),
        ("newer", {"formats": {"backup": 2}}),
        ("newer", {"members": {"state.db": newer.read_bytes()}}),
    ]:
        with pytest.raises(InputError, match=cause):
            restore_backup(altered(saved, path, **change), config)
    assert tree(config.parent) == before


@pytest.mark.parametrize("has_config", [False, True])
@pytest.mark.parametrize("model", ["../out/a.npz", "{out}/a.npz", "secret", "link/a.npz"])
def test_a_backup_cannot_name_a_place_of_its_own(saved, tmp_path, model, has_config):
    (out := tmp_path / "out").mkdir()
    (new := tmp_path / "new").mkdir()
    (new / "link").symlink_to(out)
    if has_config:
        box(new)
    model = model.format(out=out)
    config = f'monitor.state_dir = "{out}"\nassets.a.acoustic.model = "{model}"'
    members = {"config.toml": config.encode(), "../out/b": b"", f"{out}/c": b""}
    path = altered(saved, tmp_path / "box.zip", members, models={model: "model-1.npz"})
    assert new / model in restore_backup(path, new / "config.toml").refused
    assert not [*out.iterdir(), *new.glob("secret")]


def test_places_elsewhere_are_filled_once_the_config_is_on_the_box(tmp_path):
    old = tmp_path / "old"
    config = box(
        old, f'monitor.state_dir = "{old}/state"\ndefaults.thermal.model = "{old}/models/pump.npz"'
    )
    write_backup(config, path := tmp_path / "box.zip")
    shutil.rmtree(old)
    assert len(restore_backup(path, tmp_path / "new/config.toml").refused) == 2
    assert not restore_backup(path, tmp_path / "new/config.toml").refused
    assert mark_of(old / "state/state.db") == (old / "models/pump.npz").read_bytes() == b"old"


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (lambda it: (it / "state/state.db").write_bytes(b"x" * 9000), "cannot be copied"),
        (lambda it: (it / "state/state.db").unlink(), "holds no state"),
        (lambda it: (it / "models/pump.npz").unlink(), "model"),
        (lambda it: (it / "box.zip").write_text("a letter"), "is no backup"),
    ],
)
def test_a_file_is_replaced_only_if_it_is_a_backup_and_by_a_whole_one(tmp_path, harm, cause):
    write_backup(config := box(tmp_path), tmp_path / "box.zip")
    harm(tmp_path)
    before = tree(tmp_path)
    with pytest.raises(InputError, match=cause):
        write_backup(config, tmp_path / "box.zip")
    assert tree(tmp_path) == before
