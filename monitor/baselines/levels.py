"""How loud the healthy machine is in each broad band, by speed."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from monitor.contract import Samples
from monitor.dsp.bands import BANDS, broad_levels


@dataclass(frozen=True, slots=True)
class LearningThresholds:
    usual_quantile: float = 0.75
    """A stretch counts at this quantile, since a rise counts if it shows a quarter of the time."""
    stretch_share: float = 0.0167
    """A stretch is this share of `learn_s`: 24 minutes, over which an uneven noise has lulls."""
    alike_db: float = 1.5
    """Stretches whose floors are this close (RMS) are one sound. Speeds differ by 3 dB or more."""
    common_share: float = 0.15
    """A sound that fills this share of `learn_s` is the machine's. Three hours fill 0.125."""
    least_share: float = 0.03
    """A rarer sound is the machine's if it fills this share, and is not just a noise added."""
    lost_db: float = 1.5
    """It is more than an added noise if a band is this much lower, as when a tone has moved."""
    same_speed: float = 0.04
    """Speeds within this share of each other are learned as one. It covers a motor's slip."""
    new_speed_share: float = 1 / 8
    """A new speed is learned over this share of `learn_s`."""
    speed_law_db: float = 50
    """The most that the level gains for ten times the speed, as a fan's does."""
    speed_margin_db: float = 2
    """A new speed is learned at most this much louder than the learned ones let one expect."""


class Sound(NamedTuple):
    """A steady sound that was heard while learning."""

    share: float
    usual_db: Samples
    floor_db: Samples
    """In the narrow bands, which show tones."""
    members: NDArray[np.intp]


@dataclass(frozen=True, slots=True)
class SpeedLevels:
    """Broad levels at one speed or, where `rpm` is NaN, at any."""

    rpm: float
    loudest_db: Samples
    quietest_db: Samples
    added: bool = False
    """It was met after learning, or only briefly, so it is no measure for further speeds."""


def steady_sounds(
    levels_db: Samples, top_hz: float, full_count: float, limits: LearningThresholds
) -> list[Sound]:
    """The machine's own sounds in rows of narrow bands, of which `full_count` make `learn_s`."""
    broad_db = broad_levels(levels_db, top_hz)
    length = max(3, round(full_count * limits.stretch_share))
    stretches = np.array_split(np.arange(len(levels_db)), max(1, len(levels_db) // length))
    low = 1 - limits.usual_quantile
    floors, tops = np.stack(
        [np.quantile(broad_db[it], (low, 1 - low), axis=0) for it in stretches], 1
    )
    narrow = np.array([np.quantile(levels_db[it, :BANDS], low, axis=0) for it in stretches])
    alike = np.nanmean(np.square(floors[:, None] - floors), axis=-1) < limits.alike_db**2
    sounds = []
    for group in groups(alike):
        members = np.concatenate([stretches[index] for index in group])
        usual_db, floor_db = _median(tops[group]), _median(narrow[group])
        sounds.append(Sound(len(members) / full_count, usual_db, floor_db, members))
    own = [it for it in sounds if it.share >= limits.common_share] or sounds[:1]
    for sound in sorted(sounds[1:], key=lambda it: it.usual_db[-1]):
        if limits.least_share <= sound.share < limits.common_share and all(
            (sound.floor_db - other.floor_db).min() < -limits.lost_db for other in own
        ):
            own.append(sound)
    return own


def groups(alike: NDArray[np.bool_]) -> list[NDArray[np.intp]]:
    """Take the item that is like the most others together with them, and go on with the rest."""
    free, found = np.ones(len(alike), np.bool_), []
    alike = alike | np.eye(len(alike), dtype=np.bool_)
    while free.any():
        members = alike[((alike & free).sum(axis=1) * free).argmax()] & free
        found.append(np.flatnonzero(members))
        free &= ~members
    return found


def levels_of(rpm: float, sounds: list[Sound]) -> SpeedLevels:
    quietest = min(sounds, key=lambda it: it.usual_db[-1])
    return SpeedLevels(rpm, np.fmax.reduce([it.usual_db for it in sounds]), quietest.usual_db)


def expected_db(known: list[SpeedLevels], rpm: float | None, limits: LearningThresholds) -> Samples:
    """The most that healthy running gives at this speed: between learned ones, or beyond them."""
    by_speed = sorted((it for it in known if it.rpm > 0), key=lambda it: it.rpm)
    if not (rpm and by_speed):
        return np.fmax.reduce([it.loudest_db for it in known])
    below = next((it for it in reversed(by_speed) if it.rpm <= rpm), by_speed[0])
    above = next((it for it in by_speed if it.rpm >= rpm), None)
    if above is None:
        expected = below.loudest_db + np.float32(limits.speed_law_db * np.log10(rpm / below.rpm))
    else:
        share = 0 if above is below else np.log(rpm / below.rpm) / np.log(above.rpm / below.rpm)
        expected = below.loudest_db + np.float32(share) * (above.loudest_db - below.loudest_db)
    if any(abs(rpm / it.rpm - 1) <= 2 * limits.same_speed for it in by_speed):
        return expected
    # What was learned at unknown speeds may have been at this one.
    return np.fmax.reduce([expected, *(it.loudest_db for it in known if not it.rpm > 0)])


def _median(rows: Samples) -> Samples:
    """Of each column's known values. NumPy's own warns of the bands that a source lacks."""
    ordered, known = np.sort(rows, axis=0), np.isfinite(rows).sum(axis=0)
    return np.take_along_axis(ordered, np.stack([(known - 1) // 2, known // 2]), 0).mean(axis=0)
