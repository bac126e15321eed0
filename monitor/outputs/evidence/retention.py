"""Which entries go: daily clips as they age, and more when the quota is reached."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from monitor.outputs.evidence.entries import ALERTS, Entry, healthy
from monitor.outputs.evidence.teardowns import teardowns

GAP_PER_AGE = 0.3
"""A daily clip goes once the gap that it leaves is under this share of its age.

That keeps each day of the last week, and about 40 clips of five years.
"""


class NoRoom(Exception):
    """The files were not written, and nothing was deleted for them."""


def by_asset(entries: Iterable[Entry]) -> dict[str | None, list[Entry]]:
    """Oldest first."""
    groups = defaultdict(list)
    for entry in sorted(entries, key=lambda entry: entry.sequence):
        groups[entry.asset].append(entry)
    return groups


def last_episode(entries: Sequence[Entry]) -> int | None:
    """The warning or alarm with which one asset's entries end."""
    telling = (it for it in reversed(entries) if it.kind != "work" or it.ends_life)
    return next((entry.episode for entry in telling), None)


def surplus(
    entries: Collection[Entry],
    new: Entry,
    quota_bytes: float,
    assets: Collection[str],
    open_assets: Collection[str],
) -> list[Entry]:
    """What must go so that `new`, which is among the entries, can stay.

    First go the daily clips that are missed least, then the rest by age, and last what a teardown
    has labelled. An open finding's alerts and the healthy clips of a watched bearing never go.
    """
    safe, valued = set(), set()
    for asset, own in by_asset(entries).items():
        current = last_episode(own) if asset in open_assets else None
        labelled = {*teardowns(own), current} - {None}
        valued |= {it.name for it in own if it.episode in labelled or it.kind == "work"}
        safe |= {it.name for it in own if it.kind in ALERTS and current and it.episode == current}
        if asset in assets:
            clips = healthy(own, "acoustic"), healthy(own, "thermal")
            safe |= {clip.name for clip in clips if clip}
    left = {entry.name: entry for entry in entries if entry.name not in safe}
    excess = sum(entry.size for entry in entries) - quota_bytes
    doomed: list[Entry] = []
    while True:
        gaps = _gaps_per_age(left.values())
        worths = {
            name: (bool(it.kind), name in valued, gaps.get(name, math.inf), it.sequence)
            for name, it in left.items()
            if excess > 0 or gaps.get(name, math.inf) < GAP_PER_AGE
        }
        if excess <= 0 and not worths:
            return doomed
        if (name := min(worths, key=worths.__getitem__, default=new.name)) == new.name:
            raise NoRoom("the quota leaves no room for it. Raise evidence.quota_mb")
        doomed.append(left.pop(name))
        excess -= doomed[-1].size


def _gaps_per_age(entries: Iterable[Entry]) -> dict[str, float]:
    """For each daily clip but the newest of its series. Each episode is a series of its own.

    Ages are counted in clips, so neither a step of the clock nor a long stop thins anything.
    """
    series = defaultdict(list)
    for entry in sorted(entries, key=lambda entry: entry.day):
        if entry.kind == "daily":
            series[entry.asset, entry.sensor, entry.episode].append(entry)
    gaps = {}
    for clips in series.values():
        days = [-math.inf, *(clip.day for clip in clips)]
        for before, clip, after in zip(days, clips, days[2:], strict=False):
            gaps[clip.name] = (after - before) / max(days[-1] - clip.day, 1)
    return gaps
