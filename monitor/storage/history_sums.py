"""What history keeps of a stretch of time: weighted sums, which merge in any order."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from monitor.alarms.records import AssetStatus
from monitor.detectors.contract import Diagnosis
from monitor.detectors.registry import measurements

Sums = dict[str, list[float]]
"""For each key, the integral of its value over time, and that time in seconds.

Keys that have only a time: `state/STATE`, `stage/N`, `health/SENSOR/HEALTH`, `blind` and
`text/SENSOR/NAME/TEXT`. Numbers: `running/PATH` and `stopped/PATH`, where the path is `rpm`,
`SENSOR/NAME` or `SENSOR/NAME/KEY`.
"""

_LARGEST = 1e30  # means are stored in 32 bits


def merged(parts: Iterable[Sums]) -> Sums:
    whole: Sums = {}
    for part in parts:
        for key, (total, seconds) in part.items():
            pair = whole.setdefault(key, [0.0, 0.0])
            pair[0] += total
            pair[1] += seconds
    return whole


def watched_s(sums: Sums) -> float:
    return sum(pair[1] for key, pair in sums.items() if key.startswith("state/"))


class Collector:
    """One asset's sums for one interval. It is fed with every window, so it builds no text."""

    def __init__(self) -> None:
        self._seconds: defaultdict[tuple[Any, ...], float] = defaultdict(float)
        self._numbers: defaultdict[tuple[str, bool], defaultdict[Any, list[float]]] = defaultdict(
            lambda: defaultdict(lambda: [0.0, 0.0])
        )
        self._texts: defaultdict[tuple[str, ...], float] = defaultdict(float)

    def hold(self, status: AssetStatus, seconds: float) -> None:
        """Note that a status has held for so long."""
        healths = [(sensor, it.health) for sensor, it in status.sensors.items()]
        self._seconds[status.state, status.damage.stage, *healths] += seconds

    def measure(self, diagnosis: Diagnosis) -> None:
        sensor, values, seconds = diagnosis.sensor, diagnosis.values, diagnosis.duration_s or 1.0
        found: list[tuple[Any, Any]] = [] if diagnosis.rpm is None else [(None, diagnosis.rpm)]
        for it in measurements(sensor):
            if (value := values.get(it.name)) is None:
                continue
            if it.per:
                found += [((it.name, key), each) for key, each in value.items() if each is not None]
            elif not isinstance(value, str):
                found.append((it.name, value))
            elif it.in_payload and diagnosis.running:  # other text only words the numbers
                self._texts[sensor, it.name, value] += seconds
        numbers = self._numbers[sensor, diagnosis.running]
        for name, value in found:
            if -_LARGEST < (number := float(value)) < _LARGEST:
                pair = numbers[name]
                pair[0] += number * seconds
                pair[1] += seconds

    def sums(self) -> Sums:
        parts = [{_key("text", *path): [0.0, seconds]} for path, seconds in self._texts.items()]
        for (state, stage, *healths), seconds in self._seconds.items():
            keys = [_key("state", state), _key("stage", stage)]
            keys += [_key("health", *it) for it in healths]
            own = {health for sensor, health in healths if sensor in ("acoustic", "thermal")}
            if state == "unknown" or own == {"failed"}:
                keys.append("blind")
            parts.append({key: [0.0, seconds] for key in keys})
        for (sensor, running), numbers in self._numbers.items():
            for name, pair in numbers.items():
                path = (sensor, *name) if isinstance(name, tuple) else (sensor, name)
                key = _key("running" if running else "stopped", *(path if name else ["rpm"]))
                parts.append({key: pair})
        return merged(parts)


def _key(*parts: object) -> str:
    """A label may come from a folder whose name is not Unicode."""
    return "/".join(map(str, parts)).encode(errors="backslashreplace").decode()
