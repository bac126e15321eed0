"""When each item of a recording would have arrived, had it been live."""

from collections.abc import Iterable, Iterator

from monitor.contract import AudioBlock, Frame, Item


def timed(items: Iterable[Item]) -> Iterator[tuple[float, Item]]:
    """Times count from the start, and never fall."""
    time_s = heard_s = next_snapshot_s = 0.0
    for item in items:
        if isinstance(item, AudioBlock):
            if item.interval_s:
                heard_s = max(heard_s, next_snapshot_s)
                next_snapshot_s = heard_s + item.interval_s
            heard_s += len(item.samples) / item.rate_hz
        time_s = max(time_s, item.offset_s if isinstance(item, Frame) else heard_s)
        yield time_s, item
