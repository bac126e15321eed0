"""Telling from its sound whether a machine runs."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np
from numpy.typing import NDArray

from monitor.contract import Samples
from monitor.dsp.spectrum import Spectrum
from monitor.records import Window

_GONE_DB = 25.0
"""A drop this deep is a stop, whatever is left. A third of the speed is about 12 dB quieter."""
_FADED_DB = 10.0
"""A drop this deep is a stop if nothing that turns can be heard."""
_DWARFED_DB = 15.0
_EVEN_KURTOSIS = 4.0
_QUIET_DBFS = -55.0
_QUIET_DB_SPL = 45.0

_TONE = 10 ** (15 / 10)
_BLOCK = 40
_TONES_HZ = np.arange(20, 4020)
_NOT_MAINS = (_TONES_HZ > 1300) | (((_TONES_HZ + 1) % 50 > 2) & ((_TONES_HZ + 1) % 60 > 2))

_STOP_S = 3.0
_START_S = 8.0
_DOUBTFUL_START_S = 120.0


class Loudness(Enum):
    SILENT = auto()
    PARTIAL = auto()
    """Not silent, but some of the machine's bands are missing: perhaps just a noise in the room."""
    FULL = auto()


def has_tones(spectrum: Spectrum) -> bool:
    """Whether a tone stands out that is not the hum of the mains."""
    power = np.square(np.abs(spectrum[_TONES_HZ[0] : _TONES_HZ[-1] + 1]))
    peaks = (power * _NOT_MAINS).reshape(-1, _BLOCK).max(axis=1)
    floors = np.sort(power.reshape(-1, _BLOCK))[:, _BLOCK // 2]
    return bool((peaks > _TONE * floors).any())


def is_quiet(window: Window) -> bool:
    """Whether the sound is fainter than any machine would be at a microphone set up for it."""
    if window.level_db_spl is not None:
        return window.level_db_spl < _QUIET_DB_SPL
    return window.level_dbfs < _QUIET_DBFS


@dataclass(frozen=True, slots=True)
class RunningSound:
    """What is known so far of the machine when it runs."""

    levels_db: Samples | None = None
    """One row for each mode or, while learning, the loudest lasting sound."""
    turns: bool = False
    established: bool = False
    """Otherwise it may be a long racket, beside which the machine itself would seem stopped."""
    learned: bool = False

    def compare(self, levels_db: Samples, quiet: bool, turning: Callable[[], bool]) -> Loudness:
        """Judge a window that fits no mode. `turning` is asked only when it matters."""
        if self.levels_db is None:
            return Loudness.SILENT if quiet and not turning() else Loudness.FULL
        gone, faded = self._fallen(np.asarray(_drop_db(levels_db, self.levels_db).min()), quiet)
        if gone or ((faded or (quiet and not self.learned)) and not turning()):
            return Loudness.SILENT
        missing = np.mean(self.levels_db - levels_db > _GONE_DB - _FADED_DB, axis=-1).min()
        return Loudness.FULL if missing < 0.1 else Loudness.PARTIAL

    def stood(self, rows_db: Samples, turning: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Which of these earlier windows would now count as silent."""
        assert self.levels_db is not None
        quiet = _total_db(rows_db) < _QUIET_DBFS
        gone, faded = self._fallen(_drop_db(rows_db, self.levels_db), quiet)
        return gone | (faded & ~turning)

    def is_dwarfed_by(self, levels_db: Samples, samples: Samples) -> bool:
        """Whether this holds nothing that turns, and is a mere background to a new, even sound.

        Wear is gradual and knocks, so it cannot pass for that.
        """
        if self.turns or self.levels_db is None:
            return False
        squares = np.square(samples, dtype=np.float64)
        even = np.mean(squares**2) < _EVEN_KURTOSIS * np.mean(squares) ** 2
        return bool(even and _drop_db(self.levels_db, levels_db).min() >= _DWARFED_DB)

    def _fallen(
        self, drop_db: Samples, quiet: NDArray[np.bool_] | bool
    ) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        return (
            (drop_db >= _GONE_DB) & (quiet | self.established),
            (drop_db >= _FADED_DB) & (quiet | self.turns),
        )


def share_as_loud(rows_db: Samples, levels_db: Samples) -> float:
    """How many of these windows are about as loud as this sound."""
    return float(np.mean(_total_db(rows_db) > _total_db(levels_db) - _FADED_DB))


def _drop_db(levels_db: Samples, running_db: Samples) -> Samples:
    """How far the machine's own bands have fallen. Either argument may hold several rows.

    A room's rumble hides much of a stop from the total level, so this looks at the quarter of the
    bands that fell most. But sound that has only moved to other bands, as with a fault, is no drop.
    """
    drops = np.sort(running_db - levels_db, axis=-1)[..., 3 * levels_db.shape[-1] // 4]
    return np.where(_total_db(running_db) - _total_db(levels_db) > 6, drops, 0)


def _total_db(levels_db: Samples) -> Samples:
    return 10 * np.log10(np.exp(levels_db * np.float32(np.log(10) / 10)).sum(axis=-1))


class RunState:
    """Follows the windows, without taking a lull for a stop or a noise in the night for a start."""

    def __init__(self, step_s: float, raise_s: float) -> None:
        self.stopped: bool | None = None
        self._step_s = step_s
        self._doubtful_s = min(max(raise_s, _START_S), _DOUBTFUL_START_S)
        self._against_s = 0.0

    def follow(self, loudness: Loudness, *, known: bool) -> bool:
        """Say whether to judge this window. `known` sound is surely the machine's."""
        silent = loudness is Loudness.SILENT
        self._against_s = 0.0 if silent == self.stopped else self._against_s + self._step_s
        if silent or known:
            needed_s = _STOP_S
        else:
            # With a long hop, one odd window is still only one second of sound.
            needed_s = _START_S if loudness is Loudness.FULL else self._doubtful_s
            needed_s = max(needed_s, 2 * self._step_s)
        if self.stopped is None or self._against_s >= needed_s:
            self.stopped, self._against_s = silent, 0.0
        return not silent and not self.stopped

    def forget(self) -> None:
        self.stopped = None
