"""How deeply a sound's loudness beats at each frequency, over a stretch of some seconds."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from monitor.contract import Samples
from monitor.dsp.spectrum import Spectrum, band_envelopes, decibels, padded, real_fft
from monitor.records import Window

BANDS_HZ = ((500, 2500), (2000, 4000), (3500, 5500), (5200, 7200), (7000, 9000))
"""Impacts ring a resonance somewhere. Each line is read in the band that shows it best."""
TOP_HZ = 1024

_RATE_HZ = 3 * TOP_HZ
_JOIN = 12
"""A window's transform joins its ends, which makes a click of about this many points."""
_SEGMENT_TURNS = 64
"""Enough to part an 8-ball bearing's lines from the shaft's, and too few for slip to smear them."""
_ORDERS = 64
_PADDING = 4
_FLOOR_BINS = 48
_MOST_SWEEP = 0.15
_SHARPER = 1.5
_IMPULSIVE = 1.1
"""The variance of a squared envelope over its mean is 1 for plain noise."""


def taper(length: int, share: float) -> Samples:
    """A Tukey window. SciPy's own would bring in all of scipy.signal."""
    edge = np.minimum(np.arange(length), np.arange(length)[::-1]) + 0.5
    return np.square(np.sin(np.pi / 2 * np.minimum(2 * edge / (share * length), 1)), dtype="f4")


_BAND_TAPER = taper(BANDS_HZ[0][1] - BANDS_HZ[0][0], 0.2)


@dataclass(frozen=True)
class Modulation:
    """A row for each band's squared envelope over its mean, and last one for the sound itself."""

    power: Samples
    """The square of each frequency's amplitude."""
    floor: Samples
    step_hz: float
    resolution_hz: float
    segments: float
    """About how many independent spectra were averaged."""
    sweep: float
    """The share by which the speed changed during the stretch. That has been taken out."""
    band_powers: Samples
    """Each band's mean square."""

    @cached_property
    def excess(self) -> Samples:
        """Each band's amplitudes, less all that chance could have given."""
        chance = 1 + 4 / math.sqrt(self.segments)
        return np.sqrt(np.maximum(self.power[:-1] - chance * self.floor[:-1], 0))

    @cached_property
    def heights(self) -> Samples:
        return self.power / self.floor

    @cached_property
    def outline_db(self) -> Samples:
        """The greatest height of any band, in steps of 1 Hz."""
        heights = self.highest(self.heights[:-1], np.maximum(np.arange(TOP_HZ) - 0.5, 0))
        return decibels(np.maximum(heights.max(axis=0), 1))

    @property
    def frequencies_hz(self) -> Samples:
        return np.arange(self.power.shape[1], dtype=np.float32) * np.float32(self.step_hz)

    def highest(self, values: Samples, starts_hz: ArrayLike) -> Samples:
        """For each row of values, the highest from each of these frequencies to the next."""
        return np.maximum.reduceat(values, self.bins(starts_hz), axis=1)

    def bins(self, frequencies_hz: ArrayLike) -> NDArray[np.intp]:
        """Whatever is too high goes to the last bin, which is empty."""
        found = (np.abs(frequencies_hz) * (1 / self.step_hz) + 0.5).astype(np.intp)
        return np.minimum(found, self.power.shape[1] - 1)


class Stretch:
    """Collects windows' envelopes. Those that follow without a gap are joined."""

    def __init__(self, shaft_hz: float) -> None:
        """The shaft's rough speed sets the resolution, and for a slow one the top frequency."""
        self.shaft_hz, self.heard_s = shaft_hz, 0.0
        self._pooled = 2 ** min(max(int(math.log2(TOP_HZ / (_ORDERS * shaft_hz))), 0), 4)
        self._rate_hz = _RATE_HZ // self._pooled
        self._runs: list[list[Samples]] = []
        self._start_s = self._end_s = -math.inf
        self._heard_bands = np.ones(len(BANDS_HZ), np.bool_)
        self._powers, self._windows = np.zeros(len(BANDS_HZ), np.float32), 0

    @property
    def turns(self) -> float:
        return self.heard_s * self.shaft_hz

    def add(self, window: Window, spectrum: Spectrum, hop_s: float) -> None:
        start_s, before_s, self._start_s = window.offset_s, self._start_s, window.offset_s
        follows = 0 < start_s - before_s < min(hop_s, 1) + 1e-3
        if follows and start_s + hop_s < self._end_s + 1e-3:
            return  # the next window still reaches back far enough
        overlap = round((self._end_s - start_s) * self._rate_hz) if follows else 0
        if not follows:
            self._runs.append([])
        self._runs[-1].append(self._rows(spectrum)[:, max(overlap, 0) :])
        self._end_s = start_s + 1
        self._heard_bands = np.mean(BANDS_HZ, axis=1) <= window.source_rate_hz / 2
        self.heard_s += self._runs[-1][-1].shape[1] / self._rate_hz

    def export(self) -> dict[str, NDArray[Any]]:
        runs = {f"run{it}": np.concatenate(run, axis=1) for it, run in enumerate(self._runs)}
        numbers = self.shaft_hz, self.heard_s, self._start_s, self._end_s, self._windows
        bands = {"powers": self._powers, "heard_bands": self._heard_bands}
        return runs | bands | {"numbers": np.array(numbers)}

    @classmethod
    def restored(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        shaft_hz, *times_s, windows = arrays["numbers"].tolist()
        it = cls(shaft_hz)
        (it.heard_s, it._start_s, it._end_s), it._windows = times_s, int(windows)
        it._powers, it._heard_bands = arrays["powers"], arrays["heard_bands"]
        it._runs = [[run] for name, run in arrays.items() if name.startswith("run")]
        return it

    def modulation(self) -> Modulation:
        runs = [np.concatenate(run, axis=1) for run in self._runs]
        longest = max(range(len(runs)), key=lambda index: runs[index].shape[1])
        runs[longest][:-1] *= self._heard_bands[:, None]
        if sweep := self._sweep(runs[longest]):
            runs = [_unswept(runs[longest], np.array([sweep]))[:, 0]]
            longest = 0
        length = round(self._rate_hz * max(1, _SEGMENT_TURNS / self.shaft_hz))
        length = min(length, runs[longest].shape[1])
        segments = [
            run[:, start : start + length]
            for run in runs
            if (spare := run.shape[1] - length) >= 0
            for start in np.linspace(0, spare, 1 + math.ceil(1.5 * spare / length), dtype=int)
        ]
        weights = taper(length, 0.25)
        rows = padded(np.array(segments) * weights, _PADDING * length)
        spectra, size = real_fft(rows, 2 / float(weights.sum())), rows.shape[-1]
        power = np.square(np.abs(spectra[..., : size // 3])).mean(axis=0)
        power[:-1] *= self._heard_bands[:, None]
        power[:, -1] = 0
        count = sum(run.shape[1] / length for run in runs if run.shape[1] >= length)
        step_hz, resolution_hz = self._rate_hz / size, self._rate_hz / length
        return Modulation(
            power,
            _floor(power),
            step_hz,
            resolution_hz,
            count,
            sweep,
            self._powers / np.float32(self._windows),
        )

    def _rows(self, spectrum: Spectrum) -> Samples:
        rows = np.empty((len(BANDS_HZ) + 1, _RATE_HZ), np.float32)
        squares = np.square(band_envelopes(spectrum, BANDS_HZ, _RATE_HZ, _BAND_TAPER))
        means = squares[:, _JOIN:-_JOIN].mean(axis=1, keepdims=True)
        self._powers, self._windows = self._powers + means[:, 0], self._windows + 1
        rows[:-1] = (squares - means) / (means + np.float32(1e-30))
        rows[:-1, :_JOIN] = rows[:-1, -_JOIN:] = 0
        rows[-1] = np.fft.irfft(spectrum[: TOP_HZ // self._pooled], _RATE_HZ) * _RATE_HZ
        if self._pooled == 1:
            return rows
        return rows.reshape(len(rows), -1, self._pooled).mean(axis=2)

    def _sweep(self, run: Samples) -> float:
        """The steady change of speed that makes the lines sharpest, if it clearly helps."""
        length = run.shape[1]
        variances = run[:-1].var(axis=1)
        if length < 2 * self._rate_hz or variances.max() * self._pooled < _IMPULSIVE:
            return 0.0
        row, above = run[variances.argmax()], 1.5 * self.shaft_hz / self._rate_hz

        def sharpness(part: Samples, sweeps: NDArray[np.float64]) -> Samples:
            spectra = real_fft(padded(_unswept(part[None], sweeps)[0], 2 * len(part)))
            power = np.square(np.abs(spectra[:, round(2 * above * len(part)) :]))
            return np.vecdot(power, power)

        sweeps = np.linspace(-_MOST_SWEEP, _MOST_SWEEP, 13)
        rough = sweeps[sharpness(row[length // 3 : -length // 3], sweeps / 3).argmax()]
        sweeps = np.append(rough + np.linspace(-0.016, 0.016, 9), 0)
        found = sharpness(row, sweeps)
        return float(sweeps[found.argmax()]) if found.max() > _SHARPER * found[-1] else 0.0


def _unswept(rows: Samples, sweeps: NDArray[np.float64]) -> Samples:
    """For each row and sweep, the points at equal angles of a shaft whose speed so changes."""
    length = rows.shape[1]
    angles = np.linspace(-0.5, 0.5, length, dtype=np.float32)
    rates = sweeps.astype(np.float32)[:, None]
    times = 2 * angles / (1 + np.sqrt(1 + 2 * rates * angles))
    return rows.take(((times + 0.5) * (length - 1) + 0.5).astype(np.intp), axis=1, mode="clip")


def _floor(power: Samples) -> Samples:
    """A running median."""
    points = power[:, ::_PADDING]
    blocks = points[:, : points.shape[1] // _FLOOR_BINS * _FLOOR_BINS]
    medians = np.sort(blocks.reshape(len(power), -1, _FLOOR_BINS))[..., _FLOOR_BINS // 2]
    places = np.arange(power.shape[1], dtype=np.float32) / (_FLOOR_BINS * _PADDING) - 0.5
    below = np.clip(places, 0, medians.shape[1] - 1).astype(np.intp)
    slopes = np.diff(medians, append=medians[:, -1:])
    shares = np.maximum(places - below, 0, dtype=np.float32)
    return medians.take(below, axis=1) + slopes.take(below, axis=1) * shares + np.float32(1e-30)
