import numpy as np
import pytest

from monitor.contract import Frame
from monitor.outputs.pictures import MAX_WIDTH, loudest_db, show_frame, spectrogram
from monitor.records import RATE_HZ
from rigs.scenes import CONFIG, SOUND, frame


def test_a_tone_appears_at_its_frequency_and_time():
    tone = np.sin(2 * np.pi * 7500 * np.arange(2 * RATE_HZ) / RATE_HZ).astype(np.float32)
    brightness = spectrogram(tone, 8).sum(axis=2)
    height, width = brightness.shape
    assert brightness[:, -1].argmax() / height == pytest.approx(0.25, abs=0.02)
    assert (brightness.max(axis=0) > 300).argmax() / width == pytest.approx(0.75, abs=0.01)


@pytest.mark.parametrize(
    ("shape", "dtype"), [((60, 80), np.uint16), ((60, 80), np.uint8), ((1080, 1920, 3), np.uint8)]
)
def test_any_frame_can_be_shown_and_only_a_radiometric_one_in_degrees(shape, dtype):
    shown = show_frame(Frame(np.zeros(shape, dtype)))
    assert shown.picture.shape[1:] == (min(shape[1], MAX_WIDTH), 3)
    assert shown.span_c is None


def test_a_stopped_machine_is_dark_on_the_running_scale():
    quiet = spectrogram(SOUND / 300, 8, loudest_db(SOUND))
    assert quiet.mean() < 10 < 100 < spectrogram(SOUND, 8, loudest_db(SOUND)).mean()


def test_a_hot_pipe_outside_the_region_sets_neither_the_scale_nor_the_spot():
    beside_pipe = frame()
    beside_pipe.pixels[:, :30] = (160 + 273.15) / 0.04
    beside_pipe.pixels[90, 110] = 60_000  # a dead pixel
    shown = show_frame(beside_pipe, CONFIG.thermal)
    assert shown.span_c[1] == pytest.approx(60, abs=0.2)
    assert shown.hot_spot == pytest.approx((160, 128), abs=2)
