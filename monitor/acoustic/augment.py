"""Copies of a window as it might have been heard on another day."""

from enum import IntEnum
from functools import cached_property

import numpy as np
import soxr
from numpy.random import Generator
from scipy import fft

from monitor.acoustic.noises import filtered, gain_curve, made_up_noise
from monitor.contract import Samples
from monitor.dsp.spectrum import unit
from monitor.records import RATE_HZ

_NOISES = 300
_ECHO_LENGTH = RATE_HZ // 10


class Copy(IntEnum):
    """What was done to a window."""

    CLEAN = 0
    HISS = 1
    """White noise was added."""
    NOISY = 2
    """The tone and pitch drifted, and some other sound was added."""
    MOVED = 3
    """As NOISY, with other echoes and a wider drift."""


class Augmenter:
    """Makes the same series of copies for the same generator."""

    def __init__(self, rng: Generator) -> None:
        self._rng = rng

    @cached_property
    def noises(self) -> list[Samples]:
        return [made_up_noise(self._rng) for _ in range(_NOISES)]

    def copy(self, samples: Samples, kind: Copy) -> Samples:
        rng = self._rng
        if kind == Copy.CLEAN:
            return samples
        if kind == Copy.HISS:
            snr_db = 4 + 36 * rng.random() ** 2
            return mixed(samples, rng.standard_normal(RATE_HZ, np.float32), snr_db)
        gain = gain_curve(rng, tilt_db=rng.normal(0, 1.5), bumps_db=rng.uniform(0, 3))
        if kind == Copy.MOVED:
            samples = _echoed(samples, rng)
        if rng.random() < 0.4:
            samples = _shifted(samples, rng.normal(0, 0.015 if kind == Copy.MOVED else 0.005))
        noise = np.roll(self.noises[rng.integers(_NOISES)], rng.integers(RATE_HZ))
        snr_db = rng.uniform(0, 15) if rng.random() < 0.75 else rng.uniform(15, 50)
        return mixed(filtered(samples, gain), noise, snr_db)


def mixed(samples: Samples, noise: Samples, snr_db: float) -> Samples:
    """The samples with the noise this far below them."""
    level = np.sqrt(samples @ samples / len(samples)) * 10 ** (-snr_db / 20)
    return samples + unit(noise) * np.float32(level)


def _shifted(samples: Samples, stretch: float) -> Samples:
    """Tones move with a motor's slip, and resonances of air by about 1.7% in 10 K."""
    rate_hz = RATE_HZ * (1 + stretch)
    return np.resize(soxr.resample(samples, RATE_HZ, rate_hz), RATE_HZ)


def _echoed(samples: Samples, rng: Generator) -> Samples:
    """With random reflections that die away in some milliseconds, as strong as the direct sound."""
    decay = np.exp(-np.arange(_ECHO_LENGTH) / rng.uniform(20, 200))
    response = rng.standard_normal(_ECHO_LENGTH) * decay
    response /= np.linalg.norm(response)
    response[0] += 1
    return fft.irfft(fft.rfft(samples) * fft.rfft(response.astype(np.float32), RATE_HZ))
