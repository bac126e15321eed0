import numpy as np
import pytest

from monitor.contract import Frame
from monitor.outputs.pictures import MAX_WIDTH, show_frame, spectrogram
from monitor.records import RATE_HZ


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
