import numpy as np
import pytest
import soundfile

from monitor.capture.audio_files import read_windows
from monitor.errors import InputError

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


def test_a_header_that_was_never_finished_is_named(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", SOUND, 20_000)
    path.write_bytes(path.read_bytes()[:40] + bytes(4) + path.read_bytes()[44:])
    with pytest.raises(InputError, match="recorder is cut off"):
        list(read_windows(path))
