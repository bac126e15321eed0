"""The contract between an asset and a detector.

A detector is a subclass of Detector with an entry point in `bearing_monitor.detectors`. It does no
I/O and reads no clock. Each of an asset's sensors has an instance of its own, used from one thread.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from monitor.baselines.baseline import Baseline, Marks
from monitor.config.assets import Asset
from monitor.contract import Kind
from monitor.detectors.measures import FrameMeasures, SoundMeasures
from monitor.learning.model import Arrays, Model
from monitor.records import Moment

Measures = TypeVar("Measures", SoundMeasures, FrameMeasures, SoundMeasures | FrameMeasures)
Values = dict[str, Any]
"""Measurements by name. One that is not known is left out, or is None."""
Limits = dict[str, dict[int, float]]
"""For each measurement that has any, the value at which each stage begins."""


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


CALM = Measurement("calm", "It shows no sign of damage.", in_payload=False)


@dataclass(frozen=True, slots=True, kw_only=True)
class Diagnosis:
    """All that was measured of one window or frame."""

    sensor: Kind
    at: Moment
    duration_s: float
    """The capture time that it stands for."""
    running: bool = True
    told: bool = False
    """A speed signal vouches for `running`. Otherwise only the sound does, or nothing."""
    settling: bool = False
    """The machine is warming up after a start, so its picture is not yet the usual one."""
    proves: bool = True
    """It surely runs as it did for the baseline. Only then does looking healthy end a finding."""
    may_learn: bool = True
    """No damage has been found."""
    confirmed_by: str | None = None
    """What else shows damage now, in words."""
    rpm: float | None = None
    """The speed in use: the signal's, or else the nameplate's."""
    values: Mapping[str, Any] = field(default_factory=dict)

    @property
    def steady(self) -> bool:
        return self.running and not self.settling


class Symptom(NamedTuple):
    """One diagnosis's word on one cause of findings. A cause that cannot be judged gets none."""

    cause: str
    present: bool
    healthy: bool | None
    """Whether it helps to end a finding; None pauses that count."""
    stage: int = 2
    """From 1, which is only a notice, to 4."""
    fault: str | None = None
    position: str | None = None
    """The name of the bearing that has the fault."""
    detail: str = ""
    """What was measured, in words, when it is present."""
    wait_s: float | None = None
    """How long it must persist, if not `raise_s`. Either way, it takes three diagnoses."""
    step_s: float | None = None
    """The time that it stands for, if not its diagnosis's. With 0, only `confirms` counts."""
    confirms: str | None = None
    """The words for `confirmed_by`, when this makes a rise in level credible."""
    steady: bool = False
    """It must show most of the time. Otherwise a quarter is enough, as under a changing load."""
    lasted: bool | None = None
    """Set by a detector that judges persistence itself."""
    size: float | None = None
    """For a finding that can worsen within its stage: one more is markedly worse."""


class Detector(ABC, Generic[Measures]):
    sensors: ClassVar[tuple[Kind, ...]]
    causes: ClassVar[tuple[str, ...]] = ()
    """What its symptoms may name. Findings are stored under these."""
    thresholds: ClassVar[Any] = None
    """A frozen dataclass. Each field's docstring gives its reason, and goes into the manual."""
    arrays: ClassVar[tuple[str, ...]] = ()
    """The names that `export` may use."""

    def __init__(
        self, sensor: Kind, config: Asset, baseline: Baseline, model: Model[Any] | None
    ) -> None:
        self.sensor, self.config, self.baseline = sensor, config, baseline
        self.model = model
        self.trouble: str | None = None
        """Why it cannot do its work, which makes the sensor `degraded`."""
        self.blind: str | None = None
        """Sentences for an alert, sent once, when that trouble lasts and has a remedy."""
        self.notices: list[str] = []
        """Sentences to send once. The asset empties this."""
        self.reset()

    def reset(self) -> None:
        """Forget all that was gathered. This also sets a new instance up."""

    def ended(self, cause: str) -> None:
        """A finding with this cause has ended."""

    @classmethod
    @abstractmethod
    def measurements(cls, sensor: Kind) -> tuple[Measurement, ...]:
        """All that `measure` may give."""

    @classmethod
    def limits(cls, config: Asset) -> Limits:
        """For charts."""
        return {}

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

    def accepted_marks(self) -> Marks:
        """Ceilings that only `baseline accept` lifts, which it can do while learning too."""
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
        """What it has gathered, to be stored every few hours and at a stop."""
        return {}

    def export_unfinished(self) -> Arrays:
        """Work that is too large to store so often. It joins `export` at a stop or a reload."""
        return {}

    def restore(self, arrays: Arrays) -> None:
        """Take an earlier export, after the baseline. It is not called without one."""
