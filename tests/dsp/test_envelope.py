import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import hilbert

from monitor.dsp.envelope import BANDS_HZ, TOP_HZ, Envelope, envelope_power
from monitor.dsp.spectrum import transform
from monitor.records import RATE_HZ

TIME_S = np.arange(RATE_HZ) / RATE_HZ
NOISE = np.random.default_rng(0).standard_normal((4, RATE_HZ))


def beating(rate_hz, noise):
    carrier = (1 + 0.5 * np.cos(2 * np.pi * rate_hz * TIME_S)) * np.sin(2 * np.pi * 4600 * TIME_S)
    return (carrier + 0.2 * noise).astype(np.float32)


def test_the_envelope_spectrum_agrees_with_scipys_hilbert_transform():
    samples, (low, high) = beating(107, NOISE[0]), BANDS_HZ[2]
    spectrum = np.fft.rfft(samples)
    spectrum[:low] = spectrum[high:] = 0
    expected = np.abs(np.fft.rfft(np.abs(hilbert(np.fft.irfft(spectrum)))))[1:TOP_HZ]
    found = np.sqrt(envelope_power(transform(samples))[2, 1:])
    np.testing.assert_allclose(found / found.max(), expected / expected.max(), atol=1e-3)


@given(st.floats(20, 800), st.floats(0.96, 1.04))
def test_a_line_is_found_to_a_fraction_of_a_bin_though_the_speed_is_off(rate_hz, error):
    envelope = Envelope()
    for noise in NOISE:
        envelope.add(transform(beating(rate_hz, noise)))
    line = envelope.line(2, envelope.near(rate_hz * error))
    assert line.frequency_hz == pytest.approx(rate_hz, abs=0.25)
    assert line.height_db > 15


def test_noise_has_no_line_at_any_gain():
    envelope = Envelope()
    for noise, gain in zip(NOISE, (1e-6, 1, 1e-3, 0), strict=True):
        envelope.add(transform((gain * noise).astype(np.float32)))
    assert 0 < envelope.heights_db.max() < 10
