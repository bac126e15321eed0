"""Simulated sounds, as rows of one second."""

from functools import cache

import numpy as np

from monitor.records import RATE_HZ
from plugins.simulator.sound import BearingSound

TIME_S = np.arange(RATE_HZ) / RATE_HZ


@cache
def sound(count, rpm=1770, seed=0, **options):
    source = BearingSound(RATE_HZ, count + seed)
    return np.array([source.render(RATE_HZ, rpm=rpm, **options) for _ in range(count)])


def sweep(count, first_rpm, last_rpm, **options):
    source, rpms = BearingSound(RATE_HZ), np.linspace(first_rpm, last_rpm, 50 * count)
    parts = [source.render(RATE_HZ // 50, rpm=rpm, **options) for rpm in rpms]
    return np.reshape(parts, (count, -1))


def hiss(count, level, seed=0):
    return level * np.random.default_rng(seed).standard_normal((count, RATE_HZ), np.float32)


def knocks(count, rate_hz, beat_hz=0):
    """Impacts that ring at 3.4 kHz, locked to one rate. Their size may come and go."""
    time_s = np.arange(count * RATE_HZ) / RATE_HZ
    since_s = time_s % (1 / rate_hz)
    ringing = 0.15 * np.exp(-since_s / 0.0008) * np.sin(2 * np.pi * 3400 * since_s)
    return (ringing * (0.6 + 0.4 * np.cos(2 * np.pi * beat_hz * time_s))).reshape(count, -1)
