"""The label of each clip, and the reason for it. A clip in doubt gets none."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import get_args

from monitor.contract import Kind
from monitor.outputs.evidence.entries import ALERTS, Entry
from monitor.outputs.evidence.teardowns import LATE_S, teardowns
from monitor.records import HEALTHY

MARGIN_S = 7 * 86_400
"""Damage may have begun this long before it was noticed."""
_KEYS: dict[Kind, set[str]] = {"acoustic": {"audio", "listen"}, "thermal": {"raw_frame"}}


@dataclass(frozen=True, slots=True)
class Labelled:
    """One sensor's part of an entry."""

    entry: Entry
    sensor: Kind
    label: str | None
    why: str
    work: Entry | None = None
    """The note that gave the label."""


def labelled(entries: Sequence[Entry]) -> Iterator[Labelled]:
    """All the sound and frames among one asset's entries, oldest first."""
    found = teardowns(entries)
    doubts = dict(_doubts(entries, found))
    for entry in entries:
        for sensor in get_args(Kind):
            if entry.files.keys() & _KEYS[sensor]:
                work = found.get(entry.episode or 0)
                label, why = _label(entry, sensor, work, doubts.get(entry.name))
                yield Labelled(entry, sensor, label, why, work if label else None)


def _label(
    entry: Entry, sensor: Kind, work: Entry | None, doubt: str | None
) -> tuple[str | None, str]:
    record = entry.record
    if "running_sensors" not in record:
        return None, "An earlier release kept it, and did not note how the machine ran."
    if sensor not in record["running_sensors"]:
        return None, "The machine was not running steadily."
    if entry.episode and work is None:
        return None, "It is of a warning or alarm for which no `log --found` says what was found."
    if work and sensor not in record["finding_sensors"]:
        return None, "It is of a warning or alarm that only the other sensor showed."
    if work:
        return work.record["label"], "It is of the warning or alarm that led to this teardown."
    if entry.kind in ALERTS:
        return None, "It is of the end of a warning or alarm."
    if record["stage"]:
        return None, "A change was being watched."
    if doubt:
        return None, doubt
    if entry.kind == "healthy":
        return HEALTHY, "It was taken as the baseline's healthy clip, with no finding open."
    return HEALTHY, "No finding was open, and none has followed within a week."


def _doubts(entries: Sequence[Entry], found: dict[int, Entry]) -> Iterator[tuple[str, str]]:
    """The names of entries that may hold damage although no finding was open, with the reason."""
    for index, entry in enumerate(entries):
        work = entry if entry.kind == "work" else found.get(entry.episode or 0)
        label = work and work.record.get("label")
        if label == HEALTHY or not (entry.episode or label):
            continue
        life = _life_before(entries[:index], entry)
        for it in life:
            if it.kind == "daily" and entry.wall_s - it.wall_s < MARGIN_S:
                yield it.name, "Damage was noticed within the week after it."
        if entry.episode and label:
            for it in takewhile(lambda it: not it.ends_life, entries[index:]):
                yield it.name, "Its bearing had gone quiet, but was found to be damaged."
        elif label and not any(it.episode for it in life):
            for it in life:
                yield (
                    it.name,
                    "Its bearing was found damaged with no alert, so the onset is unknown.",
                )


def _life_before(earlier: Sequence[Entry], entry: Entry) -> list[Entry]:
    """An inspection soon after a replacement that named nothing may be of the old bearing."""

    def is_same_life(it: Entry) -> bool:
        late = entry.record.get("work") == "inspected" and entry.wall_s - it.wall_s < LATE_S
        return not it.ends_life or (late and not it.record.get("label"))

    return list(takewhile(is_same_life, reversed(earlier)))
