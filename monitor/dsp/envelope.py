"""Envelope spectra, and the lines that a bearing's defects put in them."""

import math
from collections import deque
from dataclasses import dataclass
from functools import reduce

import numpy as np

from monitor.contract import Samples
from monitor.dsp.spectrum import Spectrum, band_envelopes, decibels, envelope_spectra

BANDS_HZ = ((500, 2500), (2000, 4000), (3500, 5500), (5200, 7200), (7000, 9000))
"""Impacts ring a resonance somewhere. Each line is read in the band that shows it best."""
TOP_HZ = 1024
SEARCH = 0.045
"""How far a line may lie from its place: a nameplate 3% off, and slip."""

_LENGTH = 2560
_AVERAGED = 4
_BLOCK = 32
_LOWEST_HZ = 4
_RIPPLES_HZ = (100, 120)
"""Anything magnetic hums at twice the mains frequency."""
_HAT = np.array(
    [
        np.interp(np.arange(TOP_HZ), np.arange(_BLOCK / 2, TOP_HZ, _BLOCK), row)
        for row in np.eye(TOP_HZ // _BLOCK)
    ],
    np.float32,
)


@dataclass(frozen=True, slots=True)
class Line:
    frequency_hz: float
    height_db: float
    """Above the floor."""
    band: int


def envelope_power(spectrum: Spectrum) -> Samples:
    """The power spectrum of each band's envelope, in steps of 1 Hz."""
    power = np.square(np.abs(envelope_spectra(band_envelopes(spectrum, BANDS_HZ, _LENGTH), TOP_HZ)))
    power[:, 0] = power[:, _BLOCK]
    return power


class Envelope:
    """The envelope spectrum of the last four seconds, in dB above its own floor."""

    def __init__(self) -> None:
        self._recent: deque[Samples] = deque(maxlen=_AVERAGED)
        self.power = self._heights = np.zeros((len(BANDS_HZ), TOP_HZ), np.float32)
        self.heights_db = self._heights
        """One row for each band, in steps of 1 Hz."""

    @property
    def steady(self) -> bool:
        """Whether enough has been averaged to tell a line from noise."""
        return len(self._recent) == _AVERAGED

    def add(self, spectrum: Spectrum) -> None:
        self.power = envelope_power(spectrum)
        blocks = np.sort(self.power.reshape(len(BANDS_HZ), -1, _BLOCK))
        floor: Samples = blocks[..., _BLOCK // 2] @ _HAT + np.float32(1e-30)
        # Dividing first keeps one loud bang from drowning the other three seconds.
        self._recent.append(np.divide(self.power, floor))
        self._heights = reduce(np.add, self._recent) / np.float32(len(self._recent))
        self._heights[:, :_LOWEST_HZ] = 1
        self.heights_db = np.maximum(decibels(self._heights), 0)

    def clear(self) -> None:
        self._recent.clear()

    def near(self, expected_hz: float) -> slice | None:
        """The bins within reach of where a line is due, if it can be seen at all."""
        low, high = round(expected_hz * (1 - SEARCH)), round(expected_hz * (1 + SEARCH))
        return slice(low, high + 1) if low >= _LOWEST_HZ and high < TOP_HZ - 1 else None

    def line(self, band: int, bins: slice) -> Line:
        """The highest point among these bins."""
        peak = bins.start + int(self.heights_db[band, bins].argmax())
        below, at, above = map(math.sqrt, self._heights[band, peak - 1 : peak + 2].tolist())
        # Without a taper, a tone shares its amplitude between two bins by its distance from each.
        side = max(below, above)
        shift = math.copysign(side / (at + side + 1e-30), above - below)
        return Line(peak + shift, float(self.heights_db[band, peak]), band)

    def is_harmonic(self, line: Line, shaft_hz: float) -> bool:
        """Whether the line could as well come from the shaft, the mains or any slower rhythm."""
        turns = round(line.frequency_hz / shaft_hz)
        for rival_hz in (*_RIPPLES_HZ, turns * shaft_hz):
            if abs(line.frequency_hz - rival_hz) < min(0.5, 0.005 * rival_hz):
                return True
        # The nameplate may be off, but a harmonic also gives itself away by its siblings.
        heights = self._heights[line.band]
        least = 10 ** (max(6, line.height_db - 12) / 10)
        for number in range(2, min(int(line.frequency_hz / _LOWEST_HZ), 2 * turns + 4) + 1):
            others = np.array([n for n in range(max(1, number - 4), number + 3) if n != number])
            places = np.rint(others * (line.frequency_hz / number)).astype(int)
            if np.mean(heights[places[places < TOP_HZ]] >= least) > 0.6:
                return True
        return False
