"""An asset's monitor as stored records, and back."""

import contextlib
import json
from collections.abc import Mapping

from monitor.assets.monitor import AssetMonitor
from monitor.config.assets import Asset
from monitor.daemon.models import Models
from monitor.errors import InputError
from monitor.records import Moment
from monitor.storage.arrays import pack, unpack
from monitor.storage.migrations import upgrade_baselines, upgrade_state

Saved = Mapping[str, bytes]
"""An asset's stored records, by kind."""
RECORD_KINDS = ("state", "detectors", "baselines")


def records_of(
    monitor: AssetMonitor, *, state: bool = True, baselines: bool = True, unfinished: bool = True
) -> Saved:
    saved = {}
    if state:
        saved["state"] = json.dumps(monitor.export_state()).encode()
        saved["detectors"] = pack(monitor.export_detectors(unfinished=unfinished), compress=True)
    if baselines:
        saved["baselines"] = pack(monitor.export_baselines())
    return saved


def restore(
    name: str, config: Asset, models: Models, saved: Saved, at: Moment
) -> tuple[AssetMonitor, tuple[str, ...]]:
    """A monitor from as many of its records as can be read, and the kinds that could not."""

    def build(kinds: set[str]) -> AssetMonitor:
        return AssetMonitor(
            name,
            config,
            at,
            acoustic_model=models.get((name, "acoustic")),
            thermal_model=models.get((name, "thermal")),
            detectors=unpack(saved["detectors"]) if "detectors" in kinds else None,
            state=upgrade_state(json.loads(saved["state"])) if "state" in kinds else None,
            baselines=upgrade_baselines(unpack(saved["baselines"]))
            if "baselines" in kinds
            else None,
        )

    with contextlib.suppress(Exception):
        return build(set(saved)), ()
    damaged: list[str] = []
    for kind in sorted(saved):  # detectors are read only beside their baselines
        try:
            build({kind, "baselines"} & (set(saved) - set(damaged)))
        except InputError:
            raise
        except Exception:
            damaged.append(kind)
    return build(set(saved) - set(damaged)), tuple(damaged)
