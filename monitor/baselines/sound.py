"""A microphone's baseline: modes of its spectrum, and its levels at each speed."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from monitor.baselines.baseline import FEWEST_ROWS, MOST_ADDED_MODES, Baseline, Marks
from monitor.baselines.levels import (
    LearningThresholds,
    Sound,
    SpeedLevels,
    expected_db,
    groups,
    levels_of,
    steady_sounds,
)
from monitor.baselines.modes import MOST_MODES, Mode, Rows
from monitor.config.assets import Asset
from monitor.contract import Samples
from monitor.dsp.bands import BANDS, BROAD_CENTRES_HZ, CENTRES_HZ, broad_levels
from monitor.learning.model import Arrays

_TOLERANCE_DB = 0.35
_KEPT_SPEEDS = 4
_LEVELS, _TONES, _LOG_RPM = np.s_[:-2], -2, -1
"""A row's columns. Rows are stored as 16-bit floats, which hold only a speed's logarithm."""


def sound_row(levels_db: Samples, rpm: float | None, *, tones: bool = False) -> Rows:
    log_rpm = math.log(rpm / 1000) if rpm else math.nan
    return np.concatenate((levels_db, (tones, log_rpm)), dtype=np.float32)


class SoundBaseline(Baseline):
    modelled = np.s_[:BANDS]
    thresholds = LearningThresholds()

    def __init__(self, config: Asset, step_s: float) -> None:
        super().__init__(config, step_s=step_s, tolerance=_TOLERANCE_DB)
        self.top_hz = math.inf
        """The highest frequency that the source gives."""
        self._expected_for: list[SpeedLevels] | None = None
        self._expected_db: dict[float | None, Samples] = {}
        self._speed_scale = config.speed.scale if config.speed else 1.0

    def clear(self) -> None:
        super().clear()
        self.levels: list[SpeedLevels] = []
        """It is replaced, and never changed in place."""

    def expected_db(self, rpm: float | None) -> Samples:
        if self._expected_for is not self.levels or len(self._expected_db) > _KEPT_SPEEDS:
            self._expected_for, self._expected_db = self.levels, {}
        if rpm not in self._expected_db:
            self._expected_db[rpm] = expected_db(self.levels, rpm, self.thresholds)
        return self._expected_db[rpm]

    def at_speed(self, rpm: float | None) -> SpeedLevels | None:
        """What was learned at about this speed or, without one, at unknown speeds."""
        if rpm is None:
            return next((it for it in self.levels if math.isnan(it.rpm)), None)
        near = (it for it in self.levels if abs(rpm / it.rpm - 1) <= 2 * self.thresholds.same_speed)
        return min(near, key=lambda it: abs(rpm - it.rpm), default=None)

    def covers(self, rpm: float | None) -> bool:
        """Whether the speed lies among the learned ones, so that no guess is needed."""
        rpms = [it.rpm for it in self.levels if it.rpm > 0]
        return bool(rpm and rpms and (min(rpms) < rpm < max(rpms) or self.at_speed(rpm)))

    def lacks(self, rpm: float | None, broad_db: Samples) -> bool:
        """Whether this speed, or a band that the source gives now, has not been learned."""
        if (known := self.at_speed(rpm)) is None:
            return rpm is not None
        return bool(np.count_nonzero(np.isnan(known.loudest_db) > np.isnan(broad_db)))

    def common_sounds(self) -> list[tuple[Sound, bool]]:
        """While learning: each sound that is common already, and whether it has tones."""
        rows, limits = self.rows, self.thresholds
        sounds = steady_sounds(rows[:, _LEVELS], self.top_hz, self._full_count, limits)
        common = [it for it in sounds if it.share >= limits.common_share]
        return [(it, bool(rows[it.members, _TONES].mean() > 0.5)) for it in common]

    def forget_toneless(self, stood: NDArray[np.bool_]) -> None:
        """Drop those of these rows that have no tones, with the time that they stood for."""
        kept = ~stood | (self.rows[:, _TONES] > 0.5)
        if not kept.all():
            self._rows = list(self.rows[kept])
            self._learned_s = self._due_s = self._saved_s = self._learned_s * float(kept.mean())

    @property
    def broad_rows(self) -> Samples:
        return broad_levels(self.rows[:, _LEVELS], self.top_hz)

    def learn_more(self, levels_db: Samples, rpm: float | None, wear_db: Samples) -> bool:
        """Take a window of what it `lacks`, and say whether a new speed is learned by that.

        `wear_db` is the rise that has lasted so far. It is taken off, so that it is still a rise at
        the new speed, and no series of new speeds can absorb it.
        """
        due, self._learned_s = self.wants_row, self._learned_s + self.step_s
        if not due:
            return False
        net_db = levels_db - np.interp(CENTRES_HZ, BROAD_CENTRES_HZ, wear_db).astype(np.float32)
        self._sample(row := sound_row(net_db, rpm))
        rows, limits = self.rows, self.thresholds
        own = np.isnan(rows[:, _LOG_RPM])
        if rpm:
            own = np.abs(rows[:, _LOG_RPM] - row[_LOG_RPM]) <= limits.same_speed
        if own.sum() < max(FEWEST_ROWS, self._full_count * (limits.new_speed_share if rpm else 1)):
            return False
        self._rows, self.unsaved = list(rows[~own]), True
        if known := self.at_speed(rpm):
            new = self._fit_levels(rows[own])
            self._put(known, replace(known, loudest_db=_filled(known.loudest_db, new.loudest_db)))
            return False
        is_news = any(it.rpm > 0 for it in self.levels)
        self._add_capped(rows[own])
        if len(self.modes) < MOST_MODES + MOST_ADDED_MODES:
            self.modes = self.modes + self._fit_modes(rows[own])[:2]
        return is_news

    def accept(self, modes: list[Mode], marks: Marks) -> None:
        rows = np.array(self._recent)
        rows = rows[~(np.abs(rows[:, _LOG_RPM] - rows[-1, _LOG_RPM]) > self.thresholds.same_speed)]
        # The latest rows are what the person has just listened to.
        for part in (rows, rows[-FEWEST_ROWS:]):
            new = self._fit_levels(part)
            known = self.at_speed(new.rpm if new.rpm > 0 else None)
            if known:
                quietest_db = min(known.quietest_db, new.quietest_db, key=lambda it: it[-1])
                new = SpeedLevels(known.rpm, np.fmax(known.loudest_db, new.loudest_db), quietest_db)
            self._put(known, new)
        super().accept(modes, marks)

    def export(self) -> Arrays:
        return super().export() | {
            "speed_scale": np.array(self._speed_scale),
            "rpms": np.array([it.rpm for it in self.levels]),
            "added": np.array([it.added for it in self.levels]),
            "loudest_db": np.array([it.loudest_db for it in self.levels]),
            "quietest_db": np.array([it.quietest_db for it in self.levels]),
        }

    def restore(self, arrays: Arrays) -> None:
        super().restore(arrays)
        # A corrected scale changes what each learned speed is called, and nothing else.
        ratio = self._speed_scale / float(arrays["speed_scale"])
        rpms = (ratio * arrays["rpms"]).tolist()
        self.levels = list(
            map(SpeedLevels, rpms, *(arrays[it] for it in ("loudest_db", "quietest_db", "added")))
        )
        for row in self._rows:
            row[_LOG_RPM] += math.log(ratio)

    def _finish(self) -> None:
        rows, limits = self.rows, self.thresholds
        log_rpms = rows[:, _LOG_RPM]
        unknown = np.isnan(log_rpms)
        alike = (np.abs(log_rpms[:, None] - log_rpms) <= limits.same_speed) | (
            unknown[:, None] & unknown
        )
        for members in groups(alike):
            share = len(members) / len(rows)
            if not self.levels or share >= limits.common_share:
                self._put(None, self._fit_levels(rows[members]))
            elif share >= limits.least_share and not unknown[members[0]]:
                self._add_capped(rows[members])  # one noise may have filled so short a time
        super()._finish()

    @property
    def _full_count(self) -> float:
        return self._learn_s / self._spacing_s

    def _fit_levels(self, rows: Rows) -> SpeedLevels:
        sounds = steady_sounds(rows[:, _LEVELS], self.top_hz, self._full_count, self.thresholds)
        return levels_of(1000 * math.exp(np.median(rows[:, _LOG_RPM])), sounds)

    def _add_capped(self, rows: Rows) -> None:
        new = self._fit_levels(rows)
        trusted = [it for it in self.levels if not it.added]
        most_db = expected_db(trusted, new.rpm, self.thresholds) + self.thresholds.speed_margin_db
        loudest_db, quietest_db = (
            np.where(it > most_db, most_db, it) for it in (new.loudest_db, new.quietest_db)
        )
        self._put(None, SpeedLevels(new.rpm, loudest_db, quietest_db, added=True))

    def _put(self, old: SpeedLevels | None, new: SpeedLevels) -> None:
        self.levels = [it for it in self.levels if it is not old] + [new]


def _filled(known_db: Samples, new_db: Samples) -> Samples:
    return np.where(np.isnan(known_db), new_db, known_db)
