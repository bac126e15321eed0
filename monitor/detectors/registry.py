"""The installed detectors, and all that they declare."""

from collections import ChainMap
from collections.abc import Iterator
from functools import cache
from typing import Any

from monitor.config.assets import Asset
from monitor.contract import Kind
from monitor.detectors.contract import Detector, Diagnosis, Limits, Measurement
from monitor.registry import registered


@cache
def detector_classes(sensor: Kind) -> dict[str, type[Detector[Any]]]:
    classes = {name: entry.load() for name, entry in registered("detectors").items()}
    return {name: kind for name, kind in classes.items() if sensor in kind.sensors}


@cache
def measurements(sensor: Kind) -> tuple[Measurement, ...]:
    """Two detectors may declare the same one, if only one gives it at a time."""
    classes = detector_classes(sensor).values()
    return tuple({it.name: it for kind in classes for it in kind.measurements(sensor)}.values())


def limits(sensor: Kind, config: Asset) -> Limits:
    every = (kind.limits(config) for kind in detector_classes(sensor).values())
    # Where two detectors declare one measurement, the first one's limits are shown.
    return dict(ChainMap(*every))


def readings(diagnosis: Diagnosis) -> Iterator[tuple[str, str, str]]:
    """The title, the value in words and the unit of each measurement that people are shown."""
    for it in measurements(diagnosis.sensor):
        if it.title and (value := diagnosis.values.get(it.name)) is not None:
            for key, each in value.items() if it.per else [("", value)]:
                text = each if isinstance(each, str) else f"{each:.{it.digits}f}"
                yield f"{it.title} {key.replace('_', ' ')}".strip(), text, it.unit
