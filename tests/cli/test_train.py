import json
import subprocess

import cv2
import numpy as np
import pytest

from monitor.learning.model_file import load_model
from rigs.processes import program
from rigs.training_data import (
    FAULTS,
    Outcome,
    housing,
    succeed,
    write_pictures,
    write_sounds,
)


@pytest.mark.parametrize(
    ("kind", "write"), [("thermal", write_pictures), ("acoustic", write_sounds)]
)
def test_the_seed_alone_decides_the_bytes_whatever_junk_lies_about(tmp_path, kind, write):
    folder = write(tmp_path / "données 1")
    first = succeed("train", kind, folder, "--out", tmp_path / "a")
    assert "Held-out balanced accuracy: " in first.stdout
    assert "Reading" in first.stderr
    (folder / "healthy").rename(folder / "Healthy")
    for name in (".DS_Store", "._take.wav", "._0.png", "Thumbs.db", "notes.txt"):
        (folder / name).write_text("junk")
        (folder / "Healthy" / name).write_text("junk")
    succeed("train", kind, folder, "--out", tmp_path / "b")
    succeed("train", kind, folder, "--out", tmp_path / "c", "--seed", 1)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    one, other = (load_model(tmp_path / name).export()[1] for name in "ac")
    assert not all(np.array_equal(one[name], other.get(name)) for name in one)
    with np.load(tmp_path / "a") as archive:
        header = json.loads(archive["header"].item())
    assert (header["kind"], header["preset"], header["version"]) == (kind, "default", 1)
    assert header["labels"] == list(header["training"]["examples"]) == list(FAULTS)


def test_radiometric_video_trains_and_the_model_remembers_its_scale(tmp_path):
    for fault in FAULTS:
        (tmp_path / "set" / fault).mkdir(parents=True)
        raw = b"".join(housing(fault, n).pixels[::4, ::4].tobytes() for n in range(1, 13))
        options = "-v error -f rawvideo -pix_fmt gray16le -s 80x64 -r 1 -i - -c:v ffv1"
        video = tmp_path / "set" / fault / "run.mkv"
        subprocess.run([program("ffmpeg"), *options.split(), video], input=raw, check=True)
    options = ["--kelvin-per-count", 0.04, "--period-s", 2, "--roi", "[20, 15, 40, 35]"]
    trained = succeed("train", "thermal", tmp_path / "set", "--out", tmp_path / "m", *options)
    assert "from 18 frames" in trained.stdout
    view = load_model(tmp_path / "m").view
    assert (view.scale, view.roi) == ("kelvin", (20, 15, 40, 35))
    cv2.imwrite(str(tmp_path / "summer.tiff"), housing("healthy", room_c=38).pixels[::4, ::4])
    [line] = succeed("diagnose", tmp_path / "m", tmp_path / "summer.tiff", "--json").lines
    assert (line["label"], line["familiar"]) == ("healthy", True)


def test_every_bad_file_is_named_and_the_old_model_stays(tmp_path):
    folder = write_pictures(tmp_path / "set")
    (folder / "healthy/1.png").write_bytes(b"")
    cv2.imwrite(str(folder / "outer_race/2.png"), np.zeros((64, 80), np.uint8))
    (tmp_path / "m").write_text("old")
    error = Outcome("train", "thermal", folder, "--out", tmp_path / "m").error
    assert "1.png: the file is empty" in error
    assert "2.png: is blank" in error
    assert (tmp_path / "m").read_text() == "old"


def test_a_missing_healthy_and_an_unused_folder_get_warnings(tmp_path):
    folder = write_pictures(tmp_path / "set")
    (folder / "healthy").rename(folder / "good")
    (folder / "ball").mkdir()
    (folder / "ball/1.heic").touch()
    outcome = succeed("train", "thermal", folder, "--out", tmp_path / "m", "--preset", "paper")
    assert "`run` will refuse" in outcome.stderr
    assert "ball: holds no thermal recordings" in outcome.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["thermal", "--roi", "1,2,3"], "not a region"),
        (["acoustic", "--roi", "0,0,9,9"], "for thermal models"),
        (["thermal", "--period-s", "nan"], "above 0"),
        (["thermal", "--out", "."], "is a folder"),
    ],
)
def test_bad_options_are_refused_before_any_reading(tmp_path, arguments, message):
    kind, *options = arguments
    assert message in Outcome("train", kind, "absent", "--out", tmp_path / "m", *options).error
