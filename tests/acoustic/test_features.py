import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from monitor.acoustic.augment import Augmenter, Copy, mixed
from monitor.acoustic.discriminant import fit_vote
from monitor.acoustic.features import ALL_LAYERS, LINE_HEIGHTS, WIDTHS, measure
from monitor.acoustic.noises import made_up_noise
from monitor.acoustic.rhythm import line_ratios, rhythm
from monitor.acoustic.timbre import steady_spectrum, timbre
from monitor.dsp.spectrum import band_envelopes, transform, unit

TIME_S = np.arange(20_000) / 20_000


def hiss(seed=0):
    return np.random.default_rng(seed).standard_normal(20_000, np.float32)


def test_the_transform_agrees_with_numpy():
    samples = hiss() + 0.5
    assert np.allclose(transform(samples), np.fft.rfft(samples) * 2**0.5 / 20_000, atol=1e-6)


def test_band_envelopes_agree_with_the_hilbert_transform():
    spectrum = np.fft.rfft(hiss())
    spectrum[:1000] = spectrum[1600:] = 0
    expected = np.abs(signal.hilbert(np.fft.irfft(spectrum)))[::10] / 2**0.5
    (envelope,) = band_envelopes(transform(hiss()), [(1000, 1600)], 2000)
    assert np.allclose(envelope, expected, atol=1e-5)


def test_the_steady_spectrum_agrees_with_scipy():
    taper = np.hanning(1024)
    frames = signal.stft(hiss(), window=taper, nperseg=1024, boundary=None, padded=False)[2]
    expected = np.log(np.abs(frames[2:482]) * taper.sum() + 0.01).reshape(160, -1).mean(axis=1)
    assert np.allclose(steady_spectrum(hiss(), 1), expected, atol=1e-4)


def test_a_resonance_stays_the_highest_under_a_far_louder_beep():
    ringing = signal.lfilter(*signal.iirpeak(2990, 40, fs=20_000), hiss())
    beep = 30 * np.sin(2 * np.pi * 1000 * TIME_S) * (TIME_S < 0.1)
    resonance, _ = timbre([unit(ringing + 0.1 * hiss(1) + beep)], np.ones(1, np.float32))
    assert resonance.argmax() == 50  # 2,970 to 3,030 Hz


@given(st.integers(15, 100), st.floats(1.5, 5.5))
def test_line_ratios_peak_at_the_ratio_whatever_the_speed(shaft_hz, order):
    lines = np.zeros(640, np.float32)
    fault_hz = round(order * shaft_hz)
    lines[[shaft_hz, fault_hz]] = 1
    steps = 12 + line_ratios(lines)[10:].argmax()
    assert 150 ** (steps / 335) == pytest.approx(fault_hz / shaft_hz, rel=0.035)


def test_a_beat_raises_the_lines_of_its_own_band_alone():
    carrier = signal.sosfilt(
        signal.butter(8, (2700, 3800), "band", fs=20_000, output="sos"), hiss()
    )
    beating = unit(hiss(1) + 6 * carrier * (TIME_S * 87 % 1 < 0.2))
    (rise,) = np.diff(measure([hiss(1), beating])[:, LINE_HEIGHTS], axis=0)
    assert rise[4] > 2
    assert np.delete(rise, 4).max() < 0.6


@settings(max_examples=15)
@given(st.integers(0, 999), st.floats(-80, 20))
def test_measures_ignore_the_gain(seed, gain_db):
    samples = made_up_noise(np.random.default_rng(seed))
    louder = samples * np.float32(10 ** (gain_db / 20))
    assert np.allclose(*measure([louder, samples]), atol=0.02)


@pytest.mark.parametrize(
    "samples", [0 * TIME_S, TIME_S == 0.5, np.sin(2000 * np.pi * TIME_S), 1e-25 * hiss()]
)
def test_measures_are_finite_and_laid_out_as_declared(samples):
    samples = samples.astype(np.float32)
    (measures,), gains = measure([samples]), np.ones(1, np.float32)
    assert np.isfinite(measures).all()
    parts = (*timbre([samples], gains), *rhythm(transform(samples[None]), gains))
    assert [part.size for part in parts] == [*WIDTHS.values(), len(measures[LINE_HEIGHTS])]


@given(st.floats(-10, 40))
def test_mixing_reaches_the_ratio(snr_db):
    added = mixed(0.01 * hiss(), 7 * hiss(1), snr_db) - 0.01 * hiss()
    assert 10 * np.log10(np.var(0.01 * hiss()) / np.var(added)) == pytest.approx(snr_db, abs=0.01)


def test_copies_are_whole_windows_and_leave_the_original_alone():
    augmenter, samples = Augmenter(np.random.default_rng(0)), hiss()
    for kind in list(Copy) * 10:
        copy = augmenter.copy(samples, kind)
        assert (copy.shape, copy.dtype) == ((20_000,), np.float32)
        assert np.isfinite(copy).all()
        assert (copy == samples).all() == (kind == Copy.CLEAN)
    assert (samples == hiss()).all()


def test_rows_without_weight_take_no_part_in_the_vote():
    rng = np.random.default_rng(0)
    features, truth, used = rng.normal(size=(2500, 14)), np.arange(2500) % 3, rng.random(2500) < 0.3
    votes = [
        fit_vote(features[rows], truth[rows], 1.0 * used[rows], [2] * 7, ALL_LAYERS)
        for rows in (used, slice(None))
    ]
    assert np.allclose(*(vote.scores(features) for vote in votes))


def test_the_vote_agrees_with_scikit_learn_and_its_layers_add_up():
    rng = np.random.default_rng(0)
    truth = np.arange(900) % 3
    features = rng.normal(size=(900, 14)) @ rng.normal(size=(14, 14)) + rng.random((3, 14))[truth]
    vote = fit_vote(features, truth, np.ones(900), [2] * 7, ALL_LAYERS)
    spread = np.sqrt(np.mean([features[truth == index].var(axis=0) for index in range(3)], axis=0))
    peer = LinearDiscriminantAnalysis("lsqr", shrinkage=0.15 + 0.85 * 14 / 914)
    whole, without = (
        peer.fit(rows, truth).decision_function(rows)
        for rows in (features / spread, (features / spread)[:, :8])
    )
    expected = 0.2 * whole + 0.8 * without
    assert np.allclose(np.diff(vote.scores(features)), np.diff(expected), atol=1e-3)
    assert np.allclose(vote.by_layer(features).sum(axis=-1), vote.scores(features), atol=1e-5)
