"""Matching stored baselines to a config that may have changed since."""

import json

import numpy as np

from monitor.config.assets import Asset
from monitor.errors import InputError
from monitor.learning.model import Arrays
from monitor.records import Sensor

BASELINE_VERSION = 2
_FORMER, _MOST_FORMER = "-former", 4


def placement_text(config: Asset, sensor: str) -> str:
    """The settings that decide what a sensor takes in. A baseline holds only under them."""
    keys = {"source", "channel", "roi", "reference_roi"}
    return json.dumps(getattr(config, sensor).model_dump(mode="json", include=keys), sort_keys=True)


def placements_in(stored: dict[str, Arrays]) -> set[tuple[str, str]]:
    """Each sensor that was last in use, with its placement."""
    return {(key, str(it["placement"])) for key, it in stored.items() if _FORMER not in key}


class StoredBaselines:
    """Keeps a few displaced baselines for each sensor, so a slip in the config can be undone."""

    def __init__(self, name: str, config: Asset, stored: dict[str, Arrays]) -> None:
        if any(int(arrays["version"]) > BASELINE_VERSION for arrays in stored.values()):
            raise InputError(f"The stored baselines of {name} are from a newer release. Upgrade.")
        self._config = config
        self._kept: dict[str, list[Arrays]] = {}
        """For each sensor, the latest first."""
        for key in sorted(stored):
            self._kept.setdefault(key.partition("-")[0], []).append(stored[key])

    def take(self, sensor: Sensor) -> Arrays | None:
        """The baseline that suits the sensor as it is configured now."""
        kept, learn_s = self._kept.get(sensor, []), self._config.baseline.learn_s
        wanted = placement_text(self._config, sensor)
        if not (suited := [it for it in kept if str(it["placement"]) == wanted]):
            return None
        # A shorter learn_s may have finished it early. Setting that back resumes the learning.
        begun = (it for it in suited if it.get("shortened") and it["learn_s"] == learn_s)
        taken = next(begun, suited[0])
        self._kept[sensor] = [it for it in kept if it is not taken]
        if taken.get("learn_s", 0) > learn_s:
            self._kept[sensor].insert(0, taken | {"shortened": np.array(True)})
        return taken

    def swap(self, sensor: Sensor, displaced: Arrays, signal: str) -> Arrays | None:
        """Keep a baseline whose kind of data has gone, and give back one for the new kind."""
        stamped, kept = self._stamped(sensor, displaced), self._kept.get(sensor, [])
        wanted = signal, stamped["placement"]
        former = next(
            (it for it in kept if (str(it.get("signal")), it["placement"]) == wanted), None
        )
        self._kept[sensor] = [stamped, *(it for it in kept if it is not former)]
        return former

    def discard_all(self) -> None:
        self._kept.clear()

    def export(self, live: dict[Sensor, Arrays]) -> dict[str, Arrays]:
        found: dict[str, Arrays] = {name: self._stamped(name, it) for name, it in live.items()}
        for sensor, kept in self._kept.items():
            # Those that took longest to learn stay longest.
            ranks = sorted(
                range(len(kept)), key=lambda it: -float(kept[it].get("learned_s", np.inf))
            )
            found |= {f"{sensor}{_FORMER}{it}": kept[it] for it in ranks[:_MOST_FORMER]}
        return found

    def _stamped(self, sensor: Sensor, arrays: Arrays) -> Arrays:
        return arrays | {
            "version": np.array(BASELINE_VERSION),
            "placement": np.array(placement_text(self._config, sensor)),
        }
