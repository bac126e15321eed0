"""Finding the sources, models, detectors and outputs that packages register as entry points."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points


@cache
def registered(group: str) -> dict[str, EntryPoint]:
    """The entries of `bearing_monitor.<group>`, in the order of their names."""
    found = {entry.name: entry for entry in entry_points(group=f"bearing_monitor.{group}")}
    return dict(sorted(found.items()))
