"""Recordings played as if they were live."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from monitor.capture.recordings import play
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

    def __post_init__(self) -> None:
        if not self.path:
            raise ValueError("path is an empty list")
        if self.kelvin_per_count is not None and not 0 < self.kelvin_per_count <= 1:
            raise ValueError("kelvin_per_count should be above 0 and at most 1, such as 0.04")

    def stream(self, demand: Demand) -> Iterator[Item]:
        paths = [self.path] if isinstance(self.path, Path) else self.path
        start_s = 0.0
        while True:
            item = None
            for item in play(paths, demand, kelvin_per_count=self.kelvin_per_count):
                if isinstance(item, Frame):
                    item = replace(item, offset_s=start_s + item.offset_s)
                yield item
            if item is None:
                raise SourceError(f"{paths[0]}: holds no data.")
            if demand.once or not self.loop:
                return
            if isinstance(item, Frame):
                start_s = item.offset_s + (demand.period_s or 0)
