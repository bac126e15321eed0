"""A copy of a sound that any phone plays, and loud enough to hear."""

import io
import wave
from pathlib import Path

import numpy as np

from monitor.contract import Samples
from monitor.records import RATE_HZ

_PEAK = 0.9
_FULL_SCALE = 2**15 - 1


def listening_gain(samples: Samples) -> float:
    """The most that clips nothing, so that dividing by it gives the true sound back."""
    return _PEAK / max(float(np.abs(samples).max()), 1e-7)


def listening_copy(samples: Samples, gain: float) -> bytes:
    """A 16-bit WAV file."""
    content = io.BytesIO()
    with wave.open(content, "wb") as file:
        file.setparams((1, 2, RATE_HZ, len(samples), "NONE", ""))
        file.writeframes(((samples * gain).clip(-1, 1) * _FULL_SCALE).round().astype("h").tobytes())
    return content.getvalue()


def read_listening_copy(path: Path, gain: float) -> Samples:
    with wave.open(str(path), "rb") as file:
        counts = np.frombuffer(file.readframes(file.getnframes()), "h")
    return np.divide(counts, gain * _FULL_SCALE, dtype=np.float32)
