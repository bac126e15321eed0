import numpy as np
import pytest
import soundfile

from monitor.errors import InputError
from monitor.learning.dataset import list_files, load_examples
from rigs.training_data import sound, write_pictures, write_sounds


def test_labels_conditions_and_time_order_come_from_the_folders(tmp_path):
    names = ["HEALTHY/10.wav", "HEALTHY/2.WAV", "re\u0301gle\u0301 mal/900 rpm/monday/1.flac"]
    junk = [".DS_Store", "notes.txt", "HEALTHY/._2.WAV", "HEALTHY/Thumbs.db", "HEALTHY/rig.jpg"]
    for name in [*names, *junk, "__MACOSX/HEALTHY/2.wav", "papers/manual.pdf"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert [(f.label, f.condition, f.path.name) for f in list_files("acoustic", tmp_path)] == [
        ("healthy", "", "2.WAV"),
        ("healthy", "", "10.wav"),
        ("réglé mal", "900 rpm", "1.flac"),
    ]


def test_a_wrong_layout_is_explained(tmp_path):
    with pytest.raises(InputError, match="no such folder"):
        list_files("thermal", tmp_path / "absent")
    write_pictures(tmp_path, count=1)
    with pytest.raises(InputError, match="acoustic recordings for no label"):
        list_files("acoustic", tmp_path)
    with pytest.raises(InputError, match=r"0\.png: has no label"):
        list_files("thermal", tmp_path / "healthy")


def test_flat_windows_are_left_out(tmp_path):
    write_sounds(tmp_path, seconds=1)
    samples = sound("healthy", 7)
    samples[2 * 48_000 - 2000 : 5 * 48_000 + 2000] = 0
    soundfile.write(tmp_path / "healthy/take.wav", samples, 48_000)
    offsets = [e.offset_s for e in load_examples("acoustic", tmp_path) if e.label == "healthy"]
    assert offsets == [0, 0.5, 1, 1.5, 4.5, 5, 5.5, 6]


def test_a_set_beyond_the_memory_limit_is_thinned_evenly_from_its_largest_class(tmp_path):
    write_sounds(tmp_path, seconds=3)
    soundfile.write(tmp_path / "healthy/take.wav", sound("healthy", 40), 48_000)
    examples = load_examples("acoustic", tmp_path, max_bytes=30 * 40_000)
    healthy = [example.offset_s for example in examples if example.label == "healthy"]
    assert len(examples) <= 30
    assert len(examples) - len(healthy) == 10
    assert len(set(np.diff(healthy))) == 1
    assert healthy[-1] > 35


def test_windows_are_packed_before_any_is_dropped(tmp_path):
    write_sounds(tmp_path, seconds=3)
    quiet = 1e-4 * sound("healthy", 3)
    soundfile.write(tmp_path / "healthy/take.wav", quiet, 48_000, "FLOAT")
    whole = load_examples("acoustic", tmp_path)
    packed = load_examples("acoustic", tmp_path, max_bytes=len(whole) * 40_000)
    for one, other in zip(whole, packed, strict=True):
        assert (one.label, one.offset_s, one.file) == (other.label, other.offset_s, other.file)
        assert other.data.samples.dtype == np.float32
        error = np.abs(one.data.samples - other.data.samples).max()
        assert 0 < error < np.abs(one.data.samples).max() / 60_000
