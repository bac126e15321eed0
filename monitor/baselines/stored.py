"""Matching stored baselines to a config that may have changed since."""

import json
from typing import Any

import numpy as np

from monitor.config.assets import Asset
from monitor.errors import InputError
from monitor.learning.model import Arrays
from monitor.records import Sensor

BASELINE_VERSION = 2
_FORMER = "-former"


def placement(config: Asset, sensor: Sensor) -> dict[str, Any]:
    """The settings that decide what a sensor takes in. A baseline holds only under them."""
    keys = {"source", "channel", "roi", "reference_roi"}
    return getattr(config, sensor).model_dump(mode="json", include=keys)


class StoredBaselines:
    """Keeps one displaced baseline for each sensor, so a slip in the config can be undone."""

    def __init__(self, name: str, config: Asset, stored: dict[str, Arrays]) -> None:
        if any(int(arrays["version"]) > BASELINE_VERSION for arrays in stored.values()):
            raise InputError(f"The stored baselines of {name} are from a newer release. Upgrade.")
        self._config = config
        self._kept = dict(stored)

    def take(self, sensor: Sensor) -> Arrays | None:
        """The baseline that suits the sensor as it is configured now."""
        wanted = placement(self._config, sensor)
        last = self._kept.pop(sensor, None)
        if last is not None and json.loads(str(last["placement"])) == wanted:
            return last
        former = self._kept.get(sensor + _FORMER)
        if former is not None and json.loads(str(former["placement"])) == wanted:
            del self._kept[sensor + _FORMER]
        else:
            former = None
        if last is not None and (sensor + _FORMER not in self._kept or "rows" not in last):
            self._kept[sensor + _FORMER] = last
        return former

    def swap(self, sensor: Sensor, displaced: Arrays, signal: str) -> Arrays | None:
        """Keep a baseline whose kind of data has gone, and give back one for the new kind."""
        former, stamped = self._kept.get(sensor + _FORMER), self._stamped(sensor, displaced)
        suits = former is not None and (
            (str(former.get("signal")), former["placement"]) == (signal, stamped["placement"])
        )
        if suits or former is None or "rows" not in displaced:
            self._kept[sensor + _FORMER] = stamped
        return former if suits else None

    def discard_all(self) -> None:
        self._kept.clear()

    def export(self, live: dict[Sensor, Arrays]) -> dict[str, Arrays]:
        return self._kept | {name: self._stamped(name, arrays) for name, arrays in live.items()}

    def _stamped(self, sensor: Sensor, arrays: Arrays) -> Arrays:
        return arrays | {
            "version": np.array(BASELINE_VERSION),
            "placement": np.array(json.dumps(placement(self._config, sensor), sort_keys=True)),
        }
