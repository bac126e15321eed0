"""Made-up sounds of a machine's surroundings: hiss, hum, engines, calls, knocks and crackle."""

import numpy as np
from numpy.random import Generator
from scipy import fft

from monitor.contract import Samples
from monitor.dsp.spectrum import unit
from monitor.records import RATE_HZ

_TIME_S = np.arange(RATE_HZ, dtype=np.float32) / RATE_HZ
_OCTAVES = np.log2(np.maximum(np.arange(RATE_HZ // 2 + 1), 20) / 1000).astype(np.float32)


def made_up_noise(rng: Generator) -> Samples:
    """One second of some sound, with a mean square of 1."""
    kind = rng.choice(6, p=[0.12, 0.23, 0.15, 0.2, 0.15, 0.15])
    hiss = rng.standard_normal(RATE_HZ, np.float32)
    if kind == 0:
        return unit(hiss)
    if kind == 1:  # fans, air and water
        sound = hiss * np.exp(_wander(rng, rng.integers(2, 12), rng.uniform(0, 0.7)))
    elif kind == 2:  # engines and pumps: a steady pitch, and hiss that pulses with it
        pulses = _harmonics(rng, _between(rng, 8, 250), rng.uniform(0, 0.1) ** 2 * 10)
        sound = pulses + rng.uniform(0, 1) * hiss * (rng.uniform(0, 1) + np.abs(pulses))
    elif kind == 3:  # voices, horns and squeals
        voice = _harmonics(rng, _between(rng, 120, 1500), rng.uniform(0, 0.2))
        sound = (voice + _between(rng, 0.01, 0.5) * hiss) * _bursts(rng)
    elif kind == 4:
        sound = hiss * _bursts(rng)
    else:
        sound = hiss * _knocks(rng)
    gain_db = gain_curve(rng, tilt_db=rng.uniform(-7, 3), bumps_db=rng.uniform(2, 10))
    # Most sources fall away on both sides of some band.
    gain_db -= rng.uniform(0, 6) * np.abs(_OCTAVES - rng.uniform(-3, 2.5))
    return unit(filtered(sound, gain_db))


def gain_curve(rng: Generator, *, tilt_db: float, bumps_db: float) -> Samples:
    """A gain in dB for each hertz: a slope per octave, with random hills of about this height."""
    knots = np.linspace(-5, 3.4, rng.integers(6, 40))
    hills = np.interp(_OCTAVES, knots, rng.normal(0, bumps_db, len(knots)))
    return (tilt_db * np.maximum(_OCTAVES, -4) + hills).astype(np.float32)


def filtered(samples: Samples, gain_db: Samples) -> Samples:
    spectrum = fft.rfft(samples) * np.exp(gain_db * np.float32(np.log(10) / 20))
    spectrum[0] = 0
    return fft.irfft(spectrum)


def _between(rng: Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def _wander(rng: Generator, turns: int | np.integer, spread: float) -> Samples:
    path = np.interp(_TIME_S, np.linspace(0, 1, turns), rng.normal(0, spread, turns))
    return path.astype(np.float32)


def _harmonics(rng: Generator, pitch_hz: float, glide: float) -> Samples:
    """A tone with overtones of random strength, read from a table of one cycle."""
    count = max(1, min(500, int(8000 / pitch_hz)))
    strengths = rng.lognormal(0, 0.8, count) * np.arange(1, count + 1) ** -rng.uniform(0, 1)
    phases = rng.uniform(0, 2 * np.pi, count) * rng.random()
    cycle = unit(fft.irfft(np.r_[0, strengths * np.exp(1j * phases)], 4096))
    turns = np.cumsum(pitch_hz / RATE_HZ * np.exp(_wander(rng, rng.integers(2, 9), glide)))
    return cycle[(turns * 4096).astype(np.intp) % 4096]


def _bursts(rng: Generator) -> Samples:
    loudness = np.full(RATE_HZ, _between(rng, 0.002, 0.2), np.float32)
    for centre_s in rng.random(rng.integers(1, 4)):
        away = np.minimum(np.abs(_TIME_S - centre_s) / _between(rng, 0.02, 0.5), 2)
        loudness += rng.uniform(0.3, 1) * np.exp(-np.square(np.square(away)))
    return loudness


def _knocks(rng: Generator) -> Samples:
    loudness = np.full(RATE_HZ, _between(rng, 0.002, 0.1), np.float32)
    decay = np.exp(-np.minimum(_TIME_S / _between(rng, 0.0005, 0.05), 20))
    for start in rng.integers(0, RATE_HZ, int(_between(rng, 1, 30))):
        loudness[start:] += rng.lognormal(0, 0.7) * decay[: RATE_HZ - start]
    return loudness
