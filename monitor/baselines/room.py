"""The ambient microphone: a change that it hears as strongly belongs to the neighbours."""

import numpy as np

from monitor.contract import Samples
from monitor.dsp.envelope import Line, envelope_power
from monitor.dsp.spectrum import Spectrum
from monitor.learning.model import Arrays

_AS_STRONGLY = 2.5
"""A change may be this much stronger (4 dB) at the machine, and still be a neighbour's."""
_LEAST_LEFT = 1e-6


class Room:
    """Compares the room's latest window with its usual sound."""

    def __init__(self, learn_s: float, step_s: float) -> None:
        self._learn_s, self._step_s = learn_s, step_s
        self._learned_s = 0.0
        self._usual_db: Samples | None = None
        self._latest: tuple[float, Spectrum, Samples, float | None] | None = None
        self.unsaved = False

    def hear(
        self, spectrum: Spectrum, levels_db: Samples, full_scale_pa: float | None, time_s: float
    ) -> None:
        self._latest = time_s, spectrum, levels_db, full_scale_pa

    def learn(self, time_s: float) -> None:
        """Take the room as usual now, since the machine's own microphone hears nothing odd."""
        if self._learned_s < self._learn_s and self._latest and self._is_current(time_s):
            self._learned_s += self._step_s
            levels_db = self._latest[2]
            if self._usual_db is None:
                self._usual_db = levels_db
            # Limiting each pull makes this mean nearly a median, which passing noises leave alone.
            pull = np.clip(levels_db - self._usual_db, -3, 3)
            self._usual_db = self._usual_db + pull * min(1, 3 * self._step_s / self._learned_s)
            self.unsaved = self._learned_s >= self._learn_s

    def discount(
        self, levels_db: Samples, centre_db: Samples, full_scale_pa: float | None, time_s: float
    ) -> Samples:
        """Move each band towards a mode's centre, as far as the room's change can explain."""
        if self._latest is None or not self._is_current(time_s):
            return levels_db
        # A room that was too quiet to give any signal has no usual sound.
        change = _power(self._latest[2]) - (0 if self._usual_db is None else _power(self._usual_db))
        heard = _power(levels_db)
        without = np.maximum(heard - self._reach(full_scale_pa) * change, _LEAST_LEFT * heard)
        without_db = 10 * np.log10(without)
        low, high = np.minimum(levels_db, without_db), np.maximum(levels_db, without_db)
        return np.clip(centre_db, low, high)

    def hears(
        self, line: Line, power: Samples, full_scale_pa: float | None, time_s: float
    ) -> bool | None:
        """Whether the room has this line of the envelope `power` as strongly; None if unheard."""
        if self._latest is None or not self._is_current(time_s):
            return None
        near = np.s_[line.band, int(line.frequency_hz) : int(line.frequency_hz) + 2]
        in_room = envelope_power(self._latest[1])[near].sum()
        return bool(self._reach(full_scale_pa) * in_room >= power[near].sum())

    def export(self) -> Arrays:
        usual: Arrays = {} if self._usual_db is None else {"usual_db": self._usual_db}
        return usual | {"learned_s": np.array(self._learned_s)}

    def restore(self, arrays: Arrays) -> None:
        self._usual_db, self._learned_s = arrays.get("usual_db"), float(arrays["learned_s"])

    def _is_current(self, time_s: float) -> bool:
        return self._latest is not None and abs(time_s - self._latest[0]) <= self._step_s + 1

    def _reach(self, full_scale_pa: float | None) -> float:
        """The most power at the machine's microphone for each unit at the room's."""
        own_pa = self._latest and self._latest[3]
        return _AS_STRONGLY * ((own_pa / full_scale_pa) ** 2 if own_pa and full_scale_pa else 1)


def _power(levels_db: Samples) -> Samples:
    return np.power(10, levels_db / 10)
