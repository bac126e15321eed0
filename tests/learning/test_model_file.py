import json
import pickle
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.errors import InputError
from monitor.learning import model_file
from monitor.learning.model_file import load_model, save_model
from rigs.training_data import housing, housing_model


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.npz"
    save_model(housing_model(preset="paper"), path)
    return path


def edited(saved, path, *, header=None, **arrays):
    with np.load(saved) as archive:
        members = dict(archive) | arrays
    members["header"] = json.dumps(json.loads(members["header"].item()) | (header or {}))
    np.savez(path, **members)
    return path


def test_a_loaded_model_predicts_and_saves_the_same(tmp_path):
    model = housing_model(roi=(80, 60, 160, 140), reference_roi=(0, 0, 40, 40))
    save_model(model, tmp_path / "new folder/one")
    loaded = load_model(tmp_path / "new folder/one")
    save_model(loaded, tmp_path / "two")
    assert loaded.view == model.view
    assert loaded.predict(housing("inner_race")) == model.predict(housing("inner_race"))
    assert (tmp_path / "two").read_bytes() == (tmp_path / "new folder/one").read_bytes()
    with zipfile.ZipFile(tmp_path / "two") as archive:
        assert {member.date_time[0] for member in archive.infolist()} == {1980}


def test_a_failed_write_keeps_the_old_model(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    (tmp_path / "model.npz").write_text("old")
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(InputError, match=r"model\.npz: .*No space left"):
        save_model(housing_model(preset="paper"), tmp_path / "model.npz")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_newer_format_is_refused_by_name(saved, tmp_path):
    path = edited(saved, tmp_path / "next.npz", header={"version": 7, "kind": "future"})
    with pytest.raises(InputError, match=r"next\.npz: has model format 7.*Upgrade"):
        load_model(path)


@given(st.floats(0, 1, exclude_max=True), st.integers(1, 255), st.booleans())
def test_damage_is_refused_or_harmless(saved, place, flip, cut):
    content = bytearray(saved.read_bytes())
    index = int(place * len(content))
    content[index] ^= flip
    path = saved.with_name("hurt.npz")
    path.write_bytes(content[:index] if cut else content)
    frame = housing("healthy")
    try:
        outcome = load_model(path).predict(frame)
    except InputError as error:
        outcome = str(error).partition(": ")[0]
    assert outcome in (str(path), housing_model(preset="paper").predict(frame))


@pytest.mark.parametrize(
    "change",
    [
        {"header": {"settings": {}}},
        {"header": {"kind": "smell"}},
        {"projection.offset": np.array([np.nan])},
        {"projection.matrix": np.ones((3, 3))},
    ],
)
def test_an_archive_that_is_no_sound_model_is_refused(saved, tmp_path, change):
    with pytest.raises(InputError, match=r"odd\.npz: is damaged"):
        load_model(edited(saved, tmp_path / "odd.npz", **change))


def test_nothing_is_unpickled(saved, tmp_path):
    class Marker:
        def __reduce__(self):
            return Path.touch, (tmp_path / "unpickled",)

    (tmp_path / "plain.npz").write_bytes(pickle.dumps(Marker()))
    edited(saved, tmp_path / "inside.npz", extra=np.array([Marker()]))
    for name in ("plain.npz", "inside.npz"):
        with pytest.raises(InputError, match="is not a model"):
            load_model(tmp_path / name)
    assert not (tmp_path / "unpickled").exists()


def test_an_oversized_archive_is_refused_before_it_is_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(model_file, "MAX_BYTES", 2**20)
    np.savez_compressed(tmp_path / "big.npz", header=np.zeros(2**22, np.uint8))
    with pytest.raises(InputError, match=r"big\.npz: unpacks to 4 MB"):
        load_model(tmp_path / "big.npz")


def test_loading_imports_no_training_or_plotting_library(saved):
    code = (
        "import sys, pathlib; from monitor.learning.model_file import load_model;"
        "load_model(pathlib.Path(sys.argv[1])); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", code, saved], text=True).split()
    assert not {"sklearn", "matplotlib", "scipy", "rich"} & set(modules)
