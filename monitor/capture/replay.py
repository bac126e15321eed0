"""Recordings played as if they were live."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from monitor.capture.recordings import MAX_SNAPSHOT_S, Unstated, play
from monitor.capture.temperature_tables import Unit
from monitor.contract import Demand, Frame, Item, Source, SourceError


@dataclass(frozen=True, kw_only=True)
class Replay(Source):
    kinds = frozenset({"acoustic", "thermal"})
    live = False

    path: Path | tuple[Path, ...]
    """A file, a folder or a list of them. Still images come one `period_s` apart."""
    loop: bool = False
    """Start again at the end, except in `backtest`."""
    kelvin_per_count: float | None = None
    """The temperature scale of 16-bit files that do not state their own."""
    temperature_unit: Unit | None = None
    """The unit of temperatures in CSV or float TIFF files that do not state it."""
    sample_rate: int | None = None
    """The samples per second of CSV files without a time column."""
    snapshot_s: float | None = None
    """The sound is a logger's snapshots of this length, joined. By default each file is one."""
    interval_s: float | None = None
    """The snapshots were taken this far apart, and each stands for that time."""

    def __post_init__(self) -> None:
        if not self.path:
            raise ValueError("path is an empty list")
        if self.kelvin_per_count is not None and not 0 < self.kelvin_per_count <= 1:
            raise ValueError("kelvin_per_count should be above 0 and at most 1, such as 0.04")
        if self.snapshot_s is not None and not 1 <= self.snapshot_s <= MAX_SNAPSHOT_S:
            raise ValueError(f"snapshot_s should be from 1 to {MAX_SNAPSHOT_S}")
        if self.interval_s is not None and not (self.snapshot_s or 1) <= self.interval_s <= 604_800:
            raise ValueError("interval_s should be from a snapshot's length to a week (604800)")

    @property
    def endless(self) -> bool:
        return self.loop

    def stream(self, demand: Demand) -> Iterator[Item]:
        paths = [self.path] if isinstance(self.path, Path) else self.path
        interval_s = self.interval_s or self.snapshot_s
        snapshots = (self.snapshot_s, interval_s) if interval_s else None
        unstated = Unstated(self.kelvin_per_count, self.temperature_unit, self.sample_rate)
        start_s = 0.0
        while True:
            item = None
            for item in play(paths, demand, unstated, snapshots):
                if isinstance(item, Frame):
                    item = replace(item, offset_s=start_s + item.offset_s)
                yield item
            if item is None:
                raise SourceError(f"{paths[0]}: holds no data.")
            if demand.once or not self.loop:
                return
            if isinstance(item, Frame):
                start_s = item.offset_s + (demand.period_s or 0)
