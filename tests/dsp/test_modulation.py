import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.dsp.lines import ImpactThresholds, Lines
from monitor.dsp.modulation import Stretch
from monitor.dsp.spectrum import transform
from monitor.records import RATE_HZ, Window
from rigs.sounds import hiss


def modulation(stream, hop_s=1.0, shaft_hz=25):
    stretch = Stretch(shaft_hz)
    for start in range(0, len(stream) - RATE_HZ + 1, round(hop_s * RATE_HZ)):
        samples = stream[start : start + RATE_HZ].astype(np.float32)
        stretch.add(Window(samples, start / RATE_HZ, RATE_HZ), transform(samples), hop_s)
    return stretch.modulation()


@given(st.floats(20, 800), st.floats(0.4, 0.9), st.sampled_from([0.25, 0.3, 0.5, 0.7, 1, 1.5]))
def test_a_beat_has_its_own_rate_and_depth_at_any_hop(rate_hz, depth, hop_s):
    time_s = np.arange(6 * RATE_HZ) / RATE_HZ
    power = 1 + depth * np.cos(2 * np.pi * rate_hz * time_s)
    found = modulation(np.sqrt(power) * np.sin(2 * np.pi * 4500 * time_s), hop_s)
    peak = found.power[2].argmax()
    assert peak * found.step_hz == pytest.approx(rate_hz, abs=found.resolution_hz / 2)
    assert np.sqrt(found.power[2, peak]) == pytest.approx(depth, rel=0.2)


@given(st.integers(0, 1000), st.sampled_from([1e-6, 1]), st.sampled_from([1, 25]))
def test_noise_under_a_loud_tone_has_no_lines_at_any_gain(seed, gain, shaft_hz):
    tone = 300 * np.sin(2 * np.pi * 47.3 * np.arange(5 * RATE_HZ) / RATE_HZ)
    found = modulation(gain * (hiss(5, 1, seed).ravel() + tone), shaft_hz=shaft_hz)
    assert not len(Lines(found, ImpactThresholds(), None).rates_hz())
