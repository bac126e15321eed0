"""Which warning or alarm each teardown speaks of."""

from collections.abc import Sequence

from monitor.outputs.evidence.entries import Entry
from monitor.records import HEALTHY
from monitor.times import parse_time

LATE_S = 14 * 86_400
"""A bearing may be cut open, and the work logged, this long after its finding was last seen."""


def teardowns(entries: Sequence[Entry]) -> dict[int, Entry]:
    """Of one asset's entries, the note of work that says what each episode was.

    A note speaks of the last episode before it, and a later note overrules an earlier one. But once
    the bearing has been replaced, a note may only fill a gap, and only with a fault: anything else
    is about the new bearing.
    """
    found: dict[int, Entry] = {}
    last, replaced = None, False
    for entry in entries:
        if entry.episode:
            last, replaced = entry, False
        elif last and last.episode and (label := entry.record.get("label")):
            since = entry.record.get("findings_since")
            from_s = parse_time(since) if since else entry.wall_s - LATE_S
            fills_gap = label != HEALTHY and last.episode not in found and not entry.ends_life
            if last.wall_s >= from_s and (fills_gap or not replaced):
                found[last.episode] = entry
        replaced |= entry.ends_life
    return found
