"""The start of a bearing's life: running in, and then the comparison with the old one."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from monitor.baselines.baseline import Baseline
from monitor.baselines.levels import SpeedLevels, expected_db
from monitor.baselines.sound import SoundBaseline
from monitor.detectors.level_rise import LevelRise
from monitor.dsp.bands import BROAD_CENTRES_HZ
from monitor.learning.model import Arrays

_CHECK = "Check its fit, alignment and grease, and whether the sensor was moved."


@dataclass(frozen=True, slots=True)
class NewBearingThresholds:
    running_in_share: float = 0.25
    """Nothing is learned for this share of `learn_s`, six hours, while fresh grease spreads."""
    warmer_k: float = 5
    """A new bearing that runs this much warmer is worse. A camera drifts by less than 3 K."""


class NewBearing:
    """For one sensor. A new bearing's sound is worse if it would have been stage 1 in the old."""

    thresholds = NewBearingThresholds()

    def __init__(self, baseline: Baseline, arrays: Arrays) -> None:
        """Takes an earlier export, or nothing."""
        self._baseline = baseline
        self.running_in_s = float(arrays.get("running_in_s", 0))
        self.note = str(arrays.get("note", ""))
        """How it is worse than the old one, if it is."""
        self._old: dict[str, Any] = {it: arrays[it] for it in ("rpms", "old") if it in arrays}

    def begin(self, learn_s: float) -> None:
        """Call this while the baseline is still the old bearing's."""
        self.running_in_s, self.note = self.thresholds.running_in_share * learn_s, ""
        if not (old := self._baseline).ready:
            return
        if isinstance(old, SoundBaseline):
            rpms, levels_db = zip(*((it.rpm, it.loudest_db) for it in old.levels), strict=True)
            self._old = {"rpms": np.array(rpms), "old": np.array(levels_db)}
        elif not old.signal.endswith("video"):
            self._old = {"old": old.ceilings["rise_k"]}

    def follow(self, running_s: float) -> str | None:
        """Gives a notice when the new baseline is finished."""
        if not self._baseline.ready:
            self.running_in_s = max(self.running_in_s - running_s, 0)
            return None
        # A baseline that is there before the running-in has ended was put back by a person.
        old, put_back, self._old, self.running_in_s = self._old, self.running_in_s > 0, {}, 0.0
        if put_back or not old:
            return None
        if isinstance(self._baseline, SoundBaseline):
            worse, same = _louder(self._baseline, old["rpms"], old["old"]), "no louder"
        else:
            rise_k, same = float((self._baseline.ceilings["rise_k"] - old["old"])[0]), "no warmer"
            worse = f"{rise_k:.0f} K warmer" if rise_k >= self.thresholds.warmer_k else None
        text = f"new bearing is {worse or same} than the old one was when healthy"
        self.note = f"the {text}" if worse else ""
        return f"The {text}. {_CHECK}" if worse else f"The {text}."

    def export(self) -> Arrays:
        if not (self.running_in_s or self.note or self._old):
            return {}
        return self._old | {
            "running_in_s": np.array(self.running_in_s),
            "note": np.array(self.note),
        }


def _louder(new: SoundBaseline, rpms: Any, levels_db: Any) -> str | None:
    old = [SpeedLevels(rpm, it, it) for rpm, it in zip(rpms, levels_db, strict=True)]
    rises_db = np.fmax.reduce(
        [
            it.loudest_db - expected_db(old, it.rpm if it.rpm > 0 else None, new.thresholds)
            for it in new.levels
        ]
    )
    band = int(np.fmax(rises_db[:-1], 0).argmax())
    if not rises_db[band] >= LevelRise.thresholds.watch_db:
        return None
    return f"{rises_db[band]:.0f} dB louder near {BROAD_CENTRES_HZ[band]:.0f} Hz"
