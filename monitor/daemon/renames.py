"""Recognising an asset under a new name by its sensors."""

import contextlib
from collections.abc import Mapping

from monitor.baselines.stored import placement_text, placements_in
from monitor.config.assets import Asset
from monitor.storage.arrays import unpack


def renames(new: Mapping[str, Asset], gone: Mapping[str, Mapping[str, bytes]]) -> dict[str, str]:
    """For assets that have left the config, the new one that shares the most of their sensors."""
    placed = {}
    for name, records in gone.items() if new else ():
        with contextlib.suppress(Exception):  # a damaged record matches nothing
            placed[name] = placements_in(unpack(records["baselines"]))
    pairs = []
    for name, config in new.items():
        sensors = (it for it in ("acoustic", "thermal") if getattr(config, it))
        own = {(sensor, placement_text(config, sensor)) for sensor in sensors}
        pairs += [(len(own & theirs), old, name) for old, theirs in placed.items() if own & theirs]
    found: dict[str, str] = {}
    for _, old, name in sorted(pairs, key=lambda it: -it[0]):
        if old not in found and name not in found.values():
            found[old] = name
    return found
