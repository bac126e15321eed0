"""Ordinary files give the verdict of clean ones, and bad files a message."""

import json
import struct
import tracemalloc
import zlib

import cv2
import numpy as np
import pytest
import soundfile
import soxr

from rigs.processes import cli
from rigs.training_data import (
    FAULTS,
    Outcome,
    sound,
    succeed,
    video_picture,
    write_pictures,
    write_sounds,
)

RATE = 48_000


@pytest.fixture(scope="module")
def listener(tmp_path_factory):
    folder = write_sounds(tmp_path_factory.mktemp("sounds"), seconds=8)
    succeed("train", "acoustic", folder, "--out", folder / "model.npz")
    return folder / "model.npz"


@pytest.fixture(scope="module")
def viewer(tmp_path_factory):
    folder = write_pictures(tmp_path_factory.mktemp("pictures"))
    succeed("train", "thermal", folder, "--out", folder / "model.npz")
    return folder / "model.npz"


def verdicts(model, *arguments):
    """For each file's name, its offsets, labels and familiarity."""
    result = {}
    for line in succeed("diagnose", model, *arguments, "--json").lines:
        name = line["file"].rpartition("/")[2]
        result.setdefault(name, []).append((line["offset_s"], line["label"], line["familiar"]))
    return result


def test_every_ordinary_sound_file_gives_the_same_verdicts(listener, tmp_path):
    for seed, fault in enumerate(FAULTS, 1):
        folder, samples = tmp_path / fault, sound(fault, 10.2, seed)[8 * RATE :]
        folder.mkdir()
        for depth in ("PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE"):
            for form in ("WAV", "WAVEX", "RF64"):
                soundfile.write(folder / f"{form} {depth}.wav", samples, RATE, depth, format=form)
        for name in ("a.flac", "a.ogg", "PUMP.WAV", "prise n° 1 été.wav"):
            soundfile.write(folder / name, samples, RATE)
        for rate in (22_050, 44_100, 96_000, 192_000):
            soundfile.write(folder / f"{rate}.wav", soxr.resample(samples, RATE, rate), rate)
        soundfile.write(folder / "offset.wav", samples / 2 + 0.3, RATE)
        soundfile.write(folder / "right only.wav", np.c_[samples * 0, samples], RATE)
        (folder / "cut off.wav").write_bytes((folder / "PUMP.WAV").read_bytes()[:-4001])
        names = [path.name for path in folder.iterdir()]
        for junk in (".DS_Store", "._PUMP.WAV", "Thumbs.db", "notes.txt"):
            (folder / junk).write_text("junk")
        found = verdicts(listener, folder)
        clean = found["WAV FLOAT.wav"]
        assert [verdict[:2] for verdict in clean] == [(0, fault), (0.5, fault), (1, fault)]
        assert found == dict.fromkeys(names, clean)


def test_every_ordinary_picture_gives_the_same_verdict(viewer, tmp_path):
    for fault in FAULTS:
        folder, grey = tmp_path / fault, video_picture(fault)
        folder.mkdir()
        forms = {"grey": [grey], "colour": [grey] * 3, "alpha": [grey] * 3 + [grey * 0 + 255]}
        for name, channels in forms.items():
            for suffix in ("png", "bmp", "jpg", "tiff", "PNG"):
                assert cv2.imwrite(str(folder / f"{name} été.{suffix}"), cv2.merge(channels))
        names = [path.name for path in folder.iterdir()]
        assert verdicts(viewer, folder) == {name: [(0, fault, True)] for name in names}


def test_each_bad_sound_is_named_and_the_good_one_is_diagnosed(listener, tmp_path):
    samples = sound("healthy", 2)
    soundfile.write(tmp_path / "z good.wav", samples, RATE)
    soundfile.write(tmp_path / "silent.wav", samples * 0, RATE)
    soundfile.write(tmp_path / "short.wav", samples[:9000], RATE)
    soundfile.write(tmp_path / "phone.wav", samples, 8000)
    soundfile.write(tmp_path / "nan.wav", np.r_[samples[:99], np.nan, samples], RATE, "FLOAT")
    (tmp_path / "empty.wav").touch()
    (tmp_path / "corrupt.wav").write_bytes(b"RIFF" + bytes(range(256)))
    result = cli("diagnose", listener, tmp_path / "absent.wav", tmp_path, "--json", check=False)
    assert result.returncode == 1
    lines = [json.loads(line) for line in result.stdout.splitlines()]
    assert [line["file"] for line in lines] == [str(tmp_path / "z good.wav")] * 3
    assert set(lines[0]) == {"file", "offset_s", "label", "confidence", "familiar", "layer"}
    causes = {
        "absent": "no such file",
        "corrupt": "not readable",
        "empty": "is empty",
        "nan": "NaN",
        "phone": "8000 Hz",
        "short": "too short",
        "silent": "is silent",
    }
    for (name, cause), message in zip(causes.items(), result.stderr.splitlines(), strict=True):
        assert message.startswith(f"error: {tmp_path / name}.wav: ")
        assert cause in message


def test_each_bad_picture_is_named_and_the_good_one_is_diagnosed(viewer, tmp_path):
    grey = video_picture("healthy")
    cv2.imwrite(str(tmp_path / "z good.png"), grey)
    cv2.imwrite(str(tmp_path / "deep.png"), grey.astype(np.uint16))
    cv2.imwrite(str(tmp_path / "small.png"), grey[:30])
    png = (tmp_path / "z good.png").read_bytes()
    header = b"IHDR" + struct.pack(">II", 30_000, 30_000) + png[24:29]
    (tmp_path / "huge.png").write_bytes(
        png[:12] + header + zlib.crc32(header).to_bytes(4) + png[33:]
    )
    (tmp_path / "cut.png").write_bytes(png[:200])
    (tmp_path / "empty.png").touch()
    (tmp_path / "film.mp4").write_text("no video")
    outcome = Outcome("diagnose", viewer, tmp_path)
    assert outcome.stdout.startswith(f"{tmp_path}/z good.png: healthy (confidence")
    causes = {
        "cut.png": "not readable",
        "deep.png": "16-bit",
        "empty.png": "is empty",
        "film.mp4": "not readable",
        "huge.png": "million pixels",
        "small.png": "80 x 30",
    }
    for (name, cause), message in zip(causes.items(), outcome.error.splitlines(), strict=True):
        assert f"{tmp_path / name}: " in message
        assert cause in message


def test_a_damaged_model_or_an_empty_folder_is_named(viewer, tmp_path):
    (tmp_path / "cut.npz").write_bytes(viewer.read_bytes()[:5000])
    assert "cut.npz: is damaged" in Outcome("diagnose", tmp_path / "cut.npz", tmp_path).error
    assert "holds no recordings" in Outcome("diagnose", viewer, tmp_path).error


def test_a_dropout_is_never_familiar(listener, tmp_path):
    samples = sound("healthy", 5, seed=1)
    samples[RATE + 9000 : 4 * RATE - 9000] = 0
    soundfile.write(tmp_path / "gap.wav", samples, RATE)
    lines = verdicts(listener, tmp_path, "--hop-s", 2)["gap.wav"]
    assert [(at, familiar) for at, _, familiar in lines] == [(0, True), (2, False), (4, True)]
    assert "unfamiliar" in succeed("diagnose", listener, tmp_path).stdout


def test_channel_picks_the_microphone(listener, tmp_path):
    both = np.c_[sound("healthy", 1), sound("outer_race", 1, seed=3)]
    soundfile.write(tmp_path / "two.wav", both, RATE)
    assert verdicts(listener, tmp_path, "--channel", 2)["two.wav"] == [(0, "outer_race", True)]
    assert "no channel 3" in Outcome("diagnose", listener, tmp_path, "--channel", 3).error


def test_memory_does_not_grow_with_the_file(listener, tmp_path):
    peaks = []
    for repeats in (6, 30):  # both fill several batches
        soundfile.write(tmp_path / "long.wav", np.tile(sound("healthy", 4), repeats), RATE)
        tracemalloc.start()
        succeed("diagnose", listener, tmp_path / "long.wav")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + 500_000
