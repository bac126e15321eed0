"""The contract between an asset and a detector.

A detector is a subclass of Detector with an entry point in `bearing_monitor.detectors`. It does no
I/O and reads no clock. Each of an asset's sensors has an instance of its own, used from one thread.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, TypeVar

from monitor.baselines.baseline import Baseline, Marks
from monitor.config.assets import Asset
from monitor.contract import Kind
from monitor.detectors.measures import FrameMeasures, SoundMeasures
from monitor.learning.model import Arrays, Model
from monitor.records import Moment

Measures = TypeVar("Measures", SoundMeasures, FrameMeasures, SoundMeasures | FrameMeasures)
Values = dict[str, Any]
"""Measurements by name. One that is not known is left out, or is None."""


@dataclass(frozen=True, slots=True)
class Measurement:
    """One named value. Payloads, metrics, `status` and the page show it as declared here."""

    name: str
    meaning: str
    title: str | None = None
    """What `status` and the page call it. They leave out one without a title."""
    unit: str = ""
    digits: int = 1
    metric: str | None = None
    """Its series, after `bearing_monitor_`. Text has none."""
    labels: Mapping[str, str] = field(default_factory=dict)
    """Fixed labels, for measurements that share a series."""
    per: str | None = None
    """The value is a mapping with a number for each of these, such as each fault."""
    in_payload: bool = True


@dataclass(frozen=True, slots=True, kw_only=True)
class Diagnosis:
    """All that was measured of one window or frame."""

    sensor: Kind
    at: Moment
    duration_s: float
    """The capture time that it stands for."""
    running: bool = True
    settling: bool = False
    """The machine is warming up after a start, so only temperature limits are judged."""
    rpm: float | None = None
    values: Mapping[str, Any] = field(default_factory=dict)

    @property
    def steady(self) -> bool:
        return self.running and not self.settling


@dataclass(frozen=True, slots=True)
class Symptom:
    """One diagnosis's word on one cause of findings. A cause that cannot be judged gets none."""

    cause: str
    present: bool
    healthy: bool | None
    """Whether it helps to end a finding; None pauses that count."""
    fault: str | None = None
    size: float | None = None
    """How bad it is, on a scale where one more is markedly worse."""
    detail: str = ""
    """What was measured, in words, when it is present."""


class Detector(ABC, Generic[Measures]):
    sensors: ClassVar[tuple[Kind, ...]]
    causes: ClassVar[tuple[str, ...]] = ()
    """What its symptoms may name. Findings are stored under these."""
    arrays: ClassVar[tuple[str, ...]] = ()
    """The names that `export` may use."""

    def __init__(
        self, sensor: Kind, config: Asset, baseline: Baseline, model: Model[Any] | None
    ) -> None:
        self.sensor, self.config, self.baseline = sensor, config, baseline
        self.model = model
        self.trouble: str | None = None
        """Why it cannot do its work, which makes the sensor `degraded`."""

    @classmethod
    @abstractmethod
    def measurements(cls, sensor: Kind) -> tuple[Measurement, ...]:
        """All that `measure` may give."""

    @abstractmethod
    def measure(self, measures: Measures, conditions: Diagnosis) -> Values:
        """Called once for each window or frame, also while the machine stands.

        `conditions` is the diagnosis so far, without values.
        """

    def judge(self, diagnosis: Diagnosis) -> list[Symptom]:
        """Called next, with the values of all the sensor's detectors."""
        return []

    def recognises(self, measures: Measures) -> bool:
        """Whether this is surely the running machine. If asked at all, it is before `measure`."""
        return False

    def marks(self, measures: Measures) -> Marks:
        """Values of which the baseline should keep the highest that lasted, as its `ceilings`."""
        return {}

    def advice(self, cause: str, fault: str | None) -> str:
        """What a technician should check for such a finding."""
        return ""

    def can_end(self, cause: str) -> bool:
        """Whether it can still give the healthy symptoms that end such a finding."""
        return self.baseline.ready

    def notes(self) -> list[str]:
        """What was odd about the machine that the baseline took for healthy."""
        return []

    def export(self) -> Arrays:
        """What to store beside the baseline."""
        return {}

    def restore(self, arrays: Arrays) -> None:
        """Take an earlier export, which is empty if the detector is newer than the baseline."""
