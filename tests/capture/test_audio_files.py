import contextlib
import subprocess

import numpy as np
import pytest
import soundfile

from monitor.capture.audio_files import read_blocks, read_windows
from monitor.capture.listing import recordings_in
from monitor.errors import InputError
from rigs.processes import program

SOUND, OTHER = np.random.default_rng(0).normal(0, 0.1, (2, 20_000))


@pytest.mark.parametrize(
    ("first", "heard"), [(0 * OTHER, SOUND), (OTHER / 300, SOUND), (OTHER / 4, OTHER / 4)]
)
def test_an_empty_input_is_passed_over_and_a_quieter_machine_is_not(tmp_path, first, heard):
    soundfile.write(tmp_path / "a.wav", np.stack([first, SOUND], axis=1), 20_000)
    (window,) = read_windows(tmp_path / "a.wav")
    np.testing.assert_allclose(window.samples, heard - heard.mean(), atol=1e-4)


@pytest.mark.parametrize(
    ("samples", "cause"), [(np.sign(SOUND) / 32768, "silent"), (SOUND * 1e30, "huge")]
)
def test_dither_and_garbage_are_not_taken_for_sound(tmp_path, samples, cause):
    soundfile.write(tmp_path / "a.wav", samples, 20_000, "FLOAT")
    with pytest.raises(InputError, match=cause):
        list(read_windows(tmp_path / "a.wav"))


def test_silence_before_the_sound_keeps_its_windows_and_its_time(tmp_path):
    samples = np.stack([np.zeros(80_000), np.r_[np.zeros(60_000), SOUND]], axis=1)
    soundfile.write(tmp_path / "a.wav", samples, 20_000)
    windows = list(read_windows(tmp_path / "a.wav", hop_s=1))
    assert [(it.offset_s, it.is_flat) for it in windows] == [(n, n < 3) for n in range(4)]
    np.testing.assert_allclose(windows[-1].samples, SOUND - SOUND.mean(), atol=1e-4)


def test_a_header_that_was_never_finished_hides_no_sound(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", SOUND, 20_000)
    path.write_bytes(path.read_bytes()[:40] + bytes(4) + path.read_bytes()[44:])
    assert len(list(read_windows(path))) == 1


def encoded(tmp_path, options, rate_hz=44_100):
    """Thirteen seconds, written to a pipe. The quiet first half takes few bits."""
    samples = np.resize(SOUND, 13 * rate_hz) * np.repeat([0.001, 1], 13 * rate_hz // 2)
    soundfile.write(tmp_path / "in.wav", samples, rate_hz)
    command = [program("ffmpeg"), "-v", "error", "-i", tmp_path / "in.wav", *options.split()]
    return subprocess.run(command, capture_output=True, check=True, cwd=tmp_path).stdout


def length_s(path):
    return sum(len(it.samples) / it.rate_hz for it in read_blocks(path))


@pytest.mark.parametrize(
    "options",
    [
        "-q:a 4 -write_xing 0 a.mp3",
        "-f flac -",
        "-f wav -",
        "a.m4a",
        "a.aac",
        "a.webm",
        "a.aiff",
        "-f lavfi -i color=s=32x32:d=13 a.mp4",
    ],
)
def test_files_from_phones_and_pipes_are_read_whole(tmp_path, options):
    if piped := encoded(tmp_path, options):
        (tmp_path / "a.flac").write_bytes(piped)
    (tmp_path / "in.wav").unlink()
    (path,) = recordings_in(tmp_path, "acoustic")
    assert length_s(path) == pytest.approx(13, abs=0.1)


@pytest.mark.parametrize("codec", ["libvorbis", "libopus"])
def test_ogg_files_joined_end_to_end_are_read_whole(tmp_path, codec):
    parts = [encoded(tmp_path, f"-c:a {codec} -f ogg -", rate_hz) for rate_hz in (44_100, 44_100)]
    (tmp_path / "a.ogg").write_bytes(b"".join(parts))
    assert length_s(tmp_path / "a.ogg") == pytest.approx(26, abs=0.1)


def test_unlike_ogg_files_that_were_joined_are_never_read_in_part(tmp_path):
    parts = [encoded(tmp_path, "-c:a libvorbis -f ogg -", rate_hz) for rate_hz in (44_100, 16_000)]
    (tmp_path / "a.ogg").write_bytes(b"".join(parts))
    with pytest.raises(InputError, match="changes its format after 13 s"):
        length_s(tmp_path / "a.ogg")


def test_each_segment_of_a_flac_recording_is_read(tmp_path):
    encoded(tmp_path, "-f segment -segment_time 5 a%d.flac")
    assert sum(map(length_s, tmp_path.glob("a*.flac"))) == pytest.approx(13, abs=0.01)


def test_a_mute_video_is_skipped_by_name_and_a_playlist_opens_nothing(tmp_path, caplog):
    encoded(tmp_path, "-f lavfi -i color=s=32x32:d=1 -an a.mkv")
    assert recordings_in(tmp_path, "acoustic") == [tmp_path / "in.wav"]
    assert "a.mkv" in caplog.text
    (tmp_path / "b.wav").write_text("ffconcat version 1.0\nfile in.wav\n")
    with contextlib.chdir(tmp_path), pytest.raises(InputError, match="not readable"):
        length_s(tmp_path / "b.wav")


@pytest.mark.parametrize(
    ("heading", "row", "rate"),
    [
        ("", "{x:.6f}", 20_000),
        ("Accel (g)\n", "{comma}", 20_000),
        ("", "{comma}", 20_000),
        ("n,x\n", "{n},{x:.6f}", 20_000),
        ("\ufeffPump 1\r\nRate: high\r\n\r\ntime_s,accel\r\n", "{s:.5f},{x:.6e}\r", None),
        ("Zeit [ms];a [m/s2]\n", "{ms};{comma};", None),
        ("", "{s:.4f}\t{x:.6f}", None),
    ],
)
def test_a_collectors_csv_gives_its_samples(tmp_path, heading, row, rate):
    def cells(n, x):
        comma, ms = (f"{it:.6f}".replace(".", ",") for it in (x, n / 20))
        return {"n": n, "x": x, "s": n / 20_000, "comma": comma, "ms": ms}

    rows = (row.format(**cells(*it)) for it in enumerate(30 * SOUND))
    (tmp_path / "a.csv").write_text(heading + "\n".join(rows))
    (path,) = recordings_in(tmp_path, "acoustic")
    (window,) = read_windows(path, sample_rate=rate)
    np.testing.assert_allclose(window.samples, 30 * (SOUND - SOUND.mean()), atol=1e-4)
    assert window.clipped == 0


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("0.1\n0.2\n0.1\n", "--sample-rate"),
        ("a,b\nc,d\n", "no column of numbers"),
        ("0.0000,1.5\n0.0001,2.5\n0.0002,oops\n", "'0.0002,oops' is not 2 number"),
        ("0.0000,1.5\n0.0001,2.5\n0.0009,1\n", "not evenly spaced"),
    ],
)
def test_a_csv_that_cannot_be_used_names_the_cause(tmp_path, text, words):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match=words):
        length_s(tmp_path / "a.csv")


@pytest.mark.parametrize(
    ("name", "kind", "channels"),
    [("a.wav", it, 3) for it in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE")]
    + [("a.wav", "PCM_16", 384), ("a.flac", "PCM_24", 8), ("a.ogg", "VORBIS", 1)],
)
def test_samples_and_channels_agree_with_libsndfile(tmp_path, name, kind, channels):
    soundfile.write(tmp_path / name, np.resize(SOUND, (8001, channels)), 8000, kind)
    expected = soundfile.read(tmp_path / name, dtype="float32", always_2d=True)[0]
    found = np.concatenate([it.samples for it in read_blocks(tmp_path / name)])
    np.testing.assert_allclose(
        found[:8001], expected, atol=1e-6, strict=True
    )  # Vorbis pads its end
