"""The ambient microphone: a change that it hears as strongly belongs to the neighbours."""

import math

import numpy as np

from monitor.contract import Samples
from monitor.dsp.bands import CENTRES_HZ, powers
from monitor.dsp.spectrum import Spectrum, decibels
from monitor.learning.model import Arrays

_AS_STRONGLY = 2.5
"""A change may be this much stronger (4 dB) at the machine, and still be a neighbour's."""
_LEAST_LEFT = 1e-6


class Room:
    """Compares the room's latest window with its usual sound."""

    def __init__(self, learn_s: float) -> None:
        self.spectrum: Spectrum | None = None
        self.unsaved = False
        self._learn_s, self._learned_s = learn_s, 0.0
        self._usual_db = self._levels_db = np.full(len(CENTRES_HZ), np.nan, np.float32)
        self._heard_s = -math.inf
        self._full_scale_pa: float | None = None

    def hear(
        self, spectrum: Spectrum, levels_db: Samples, full_scale_pa: float | None, time_s: float
    ) -> None:
        self.spectrum, self._levels_db = spectrum, levels_db
        self._full_scale_pa, self._heard_s = full_scale_pa, time_s

    def is_current(self, time_s: float, step_s: float) -> bool:
        return abs(time_s - self._heard_s) <= step_s + 1

    def learn(self, step_s: float) -> None:
        """Take the room as usual now, since the machine's own microphone hears nothing odd."""
        self._usual_db = np.where(np.isnan(self._usual_db), self._levels_db, self._usual_db)
        if self._learned_s < self._learn_s:
            self._learned_s += step_s
            # Limiting each pull makes this mean nearly a median, which passing noises leave alone.
            pull = np.nan_to_num(np.clip(self._levels_db - self._usual_db, -3, 3))
            self._usual_db = self._usual_db + pull * min(1, 3 * step_s / self._learned_s)
            self.unsaved = self._learned_s >= self._learn_s

    def without_change(self, levels_db: Samples, full_scale_pa: float | None) -> Samples:
        """The machine's bands, less the most that the room's change can have added to them."""
        # A room that was too quiet to give any signal has no usual sound.
        change = np.fmax(powers(self._levels_db), 0) - np.fmax(powers(self._usual_db), 0)
        heard = powers(levels_db)
        return decibels(np.maximum(heard - self.reach(full_scale_pa) * change, _LEAST_LEFT * heard))

    def reach(self, full_scale_pa: float | None) -> float:
        """The most power at the machine's microphone for each unit at the room's."""
        own_pa = self._full_scale_pa
        return _AS_STRONGLY * ((own_pa / full_scale_pa) ** 2 if own_pa and full_scale_pa else 1)

    def export(self) -> Arrays:
        return {"usual_db": self._usual_db, "learned_s": np.array(self._learned_s)}

    def restore(self, arrays: Arrays) -> None:
        self._usual_db, self._learned_s = arrays["usual_db"], float(arrays["learned_s"])
