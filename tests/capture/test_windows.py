import numpy as np
import pytest
import soxr
from hypothesis import given
from hypothesis import strategies as st

from monitor.capture.windows import Tap, Windower, sliding_windows
from monitor.contract import AudioBlock


def noise(seconds, rate_hz, channels=1):
    shape = (round(seconds * rate_hz), channels)
    return np.random.default_rng(0).uniform(-0.5, 0.5, shape).astype(np.float32)


@given(
    rate_hz=st.sampled_from([8000, 20_000, 20_480, 44_100, 48_000]),
    hop_s=st.sampled_from([0.13, 0.5, 1, 2.5]),
    cuts=st.lists(st.floats(0, 1), max_size=30),
)
def test_windows_are_the_same_however_the_stream_is_cut(rate_hz, hop_s, cuts):
    sound = noise(4.7, rate_hz)
    sound[::997] = 1
    pieces = np.split(sound, sorted(int(cut * len(sound)) for cut in cuts))
    whole = list(sliding_windows([AudioBlock(sound, rate_hz)], hop_s=hop_s))
    cut = list(sliding_windows([AudioBlock(piece, rate_hz) for piece in pieces], hop_s=hop_s))
    assert len(whole) == int(3.7 / hop_s) + 1
    assert [(w.offset_s, w.clipped) for w in cut] == [(w.offset_s, w.clipped) for w in whole]
    np.testing.assert_array_equal([w.samples for w in cut], [w.samples for w in whole])


def test_windows_are_slices_of_the_resampled_sound():
    sound = noise(5, 48_000, channels=3)
    expected = soxr.resample(sound[:, 2], 48_000, 20_000)
    for window in list(sliding_windows([AudioBlock(sound, 48_000)], channel=2))[1:-1]:
        part = expected[round(window.offset_s * 20_000) :][:20_000]
        np.testing.assert_allclose(window.samples, part - part.mean(), atol=1e-5)


def test_a_dc_offset_changes_no_window():
    sound = noise(2, 44_100) / 100
    plain, lifted = (list(sliding_windows([AudioBlock(s, 44_100)])) for s in (sound, sound + 0.3))
    np.testing.assert_allclose([w.samples for w in lifted], [w.samples for w in plain], atol=1e-6)


def test_no_window_spans_a_splice():
    blocks = [AudioBlock(noise(1.75, 20_000), 20_000, spliced=True)] * 2
    assert [window.offset_s for window in sliding_windows(blocks)] == [0, 0.5, 1.75, 2.25]


def test_clipping_is_counted_in_the_original_samples_of_its_own_channel():
    sound = noise(3, 48_000, channels=2)
    sound[50_000:50_480, 1] = -1
    windower = Windower([Tap(0, 1), Tap(1, 1)])
    windows = windower.push(AudioBlock(sound, 48_000)) + windower.cut()
    assert [w.clipped for tap, w in windows if tap == 0] == [0, 0, 0]
    assert [w.clipped for tap, w in windows if tap == 1] == [0, pytest.approx(0.01), 0]
