import numpy as np
import pytest

from monitor.capture.validation import validated
from monitor.contract import AudioBlock, Demand, Frame, SourceError

SOUND = np.zeros((2400, 4))
PIXELS = np.zeros((8, 8), np.uint16)


@pytest.mark.parametrize(
    ("item", "named"),
    [
        (AudioBlock(SOUND.astype(np.int16), 48_000), "int16"),
        (AudioBlock(SOUND[:, 0], 48_000), r"shaped \(2400,\)"),
        (AudioBlock(SOUND.T, 48_000), r"shaped \(4, 2400\)"),
        (AudioBlock([0.0], 48_000), "type list"),
        (AudioBlock(SOUND, 48), "48 Hz"),
        (AudioBlock(SOUND, 48_000, float("nan")), "full_scale_pa"),
        (Frame(PIXELS.astype(float)), "float64"),
        (Frame(PIXELS.astype(">u2")), ">u2"),
        (Frame(np.zeros((8, 8, 4), np.uint8)), r"\(8, 8, 4\)"),
        (Frame(np.zeros((6000, 6000), np.uint8)), "6000 x 6000"),
        (Frame(PIXELS, 0), "kelvin_per_count"),
        (Frame(PIXELS, None, -1), "offset_s"),
    ],
)
def test_plugins_mistake_is_named(item, named):
    with pytest.raises(SourceError, match=named):
        validated(item, Demand())


def test_sound_is_cut_to_the_channels_in_use_and_given_plain_types():
    block = validated(AudioBlock(SOUND, np.float64(48_000), np.float32(2)), Demand(channels=2))
    assert (block.samples.shape, block.samples.dtype) == ((2400, 2), np.float32)
    assert (type(block.rate_hz), type(block.full_scale_pa)) == (int, float)
