"""Whether one window holds the sound of the running machine."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from monitor.assets.run_state import Heard
from monitor.contract import Samples
from monitor.detectors.measures import SoundMeasures
from monitor.dsp.bands import BANDS, WIDTHS_DB
from monitor.dsp.spectrum import Spectrum


@dataclass(frozen=True, slots=True)
class RunThresholds:
    gone_db: float = 25
    """A stop's drop plus twice the bands' scatter about it. Other speeds gave 20, and halls 28."""
    faded_db: float = 7
    """The least drop that can be a stop, and the most by which a band of running may be missing."""
    comparable_db: float = 4
    """Without a speed, only a sound this close to the loudest learned one can end a finding."""
    own_share: float = 0.5
    """A sound that covers the machine's is surely that if this share of bands is within 2 dB."""
    levelled_db: float = 3
    """A toneless sound this close to a learned level, without its peak, is an amplified stop."""
    quiet_dbfs: float = -55
    """Until there is a baseline, a toneless sound under this is a stop."""
    quiet_db_spl: float = 45
    """The same for a calibrated microphone."""
    dead_dbfs: float = -70
    """A stop under this whose spectrum is flat is a dead input, since any room has rumble."""


_TONE = 10 ** (15 / 10)
_BLOCK = 40
_TONES_HZ = np.arange(20, 4020)
_NOT_MAINS = (_TONES_HZ > 1300) | (((_TONES_HZ + 1) % 50 > 2) & ((_TONES_HZ + 1) % 60 > 2))


def has_tones(spectrum: Spectrum, least_dbfs: float = -80) -> bool:
    """Whether a tone stands out that is not the hum of the mains.

    Under the default level, tones also reach a standing machine through its frame and its wiring.
    """
    power = np.square(np.abs(spectrum[_TONES_HZ[0] : _TONES_HZ[-1] + 1]))
    peaks = (power * _NOT_MAINS).reshape(-1, _BLOCK).max(axis=1)
    floors = np.sort(power.reshape(-1, _BLOCK))[:, _BLOCK // 2]
    return bool((peaks > np.maximum(_TONE * floors, 10 ** (least_dbfs / 10))).any())


class RunningSound:
    thresholds = RunThresholds()

    def __init__(self, known_db: Sequence[Samples], centres_db: Sequence[Samples] = ()) -> None:
        """Takes the broad levels of the ways in which the machine is known to run.

        For a machine with tones, `centres_db` are the bands of its baseline's modes.
        """
        self._known_db = np.array(known_db)
        self._totals_db = [float(it[-1]) for it in known_db]
        self._peaks = [(int(it.argmax()), float(it.max())) for it in centres_db]

    def judge(self, measures: SoundMeasures, *, learned: bool, signal: bool) -> Heard:
        """`signal` means that a speed signal says that it runs."""
        limits, broad_db, window = self.thresholds, measures.broad_db, measures.window
        total_db = float(broad_db[-1])
        faded = total_db <= min(self._totals_db, default=-math.inf) - limits.faded_db
        silent = faded and bool(self.stood(broad_db))
        if not learned:
            spl = window.level_db_spl
            quiet = (
                window.level_dbfs < limits.quiet_dbfs if spl is None else spl < limits.quiet_db_spl
            )
            silent = (silent or quiet) and not has_tones(measures.spectrum)
        if silent:
            dead = window.level_dbfs < limits.dead_dbfs and _is_hiss(measures)
            return Heard.DEAD if dead else Heard.SILENT
        if not learned:
            return Heard.FULL
        if not signal and self._is_levelled(measures, total_db):
            return Heard.LEVELLED
        heard = Heard.PARTIAL
        for changes_db in (broad_db - self._known_db)[:, :-1]:
            if np.fmin.reduce(changes_db) > -limits.faded_db:
                near = np.count_nonzero(np.abs(changes_db) < 2)
                if near >= limits.own_share * np.count_nonzero(np.isfinite(changes_db)):
                    return Heard.OWN
                heard = Heard.FULL
        return heard

    def stood(self, broad_db: Samples) -> NDArray[np.bool_]:
        """Whether this row, or each of these, is a stop beside the quietest way of running."""
        limits = self.thresholds
        drops_db = self._known_db[self._known_db[:, -1].argmin()] - broad_db
        total_db, bands_db = drops_db[..., -1], drops_db[..., :-1]
        # Sound that has only moved to other bands, as with a fault at a low speed, is no stop.
        faded = np.fmin.reduce(bands_db, axis=-1) > -limits.faded_db
        scatter_db = np.nanstd(bands_db, axis=-1)
        return (total_db >= limits.faded_db) & (total_db + 2 * faded * scatter_db >= limits.gone_db)

    def _is_levelled(self, measures: SoundMeasures, total_db: float) -> bool:
        """Whether a machine with tones has lost them and its loudest band, but no loudness."""
        limits, levels_db = self.thresholds, measures.levels_db
        return (
            bool(self._peaks)
            and all(levels_db[band] < peak_db - limits.faded_db for band, peak_db in self._peaks)
            and min(abs(total_db - it) for it in self._totals_db) < limits.levelled_db
            and not has_tones(measures.spectrum)
        )


def _is_hiss(measures: SoundMeasures) -> bool:
    """Whether it is as loud for each hertz in all bands but a few, which hold only hum."""
    heard = BANDS if measures.window.source_rate_hz >= 20_000 else BANDS // 2
    low, high = np.quantile((measures.levels_db - WIDTHS_DB)[:heard], (0.1, 0.75))
    return bool(high - low < 3) and not has_tones(measures.spectrum, -math.inf)
