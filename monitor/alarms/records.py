"""The immutable records that pass from analysis to the outputs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from monitor.contract import Kind, Samples
from monitor.detectors.contract import Diagnosis
from monitor.detectors.fault_lines import FaultLine
from monitor.records import Health, Moment, Sensor

State = Literal["alarm", "warning", "unknown", "stopped", "learning", "ok"]
STAGE_STATES: dict[int, State] = {2: "warning", 3: "alarm", 4: "alarm"}
Work = Literal["greased", "inspected", "replaced"]
AlertKind = Literal["machine", "worsening", "sensor", "storage", "test", "notice"]


@dataclass(frozen=True, slots=True)
class Damage:
    """How bad it is. These fields go into state and alert payloads as they are."""

    stage: int = 0
    position: str | None = None
    rise_db: float | None = None
    growth_db_per_day: float | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Alert:
    """A change that someone should act on or, as a notice, look at. The outbox gives it its id."""

    kind: AlertKind
    at: Moment
    state: State | Health
    previous: State | Health
    fault: str | None
    message: str
    sensor: Sensor | None = None
    damage: Damage = Damage()


@dataclass(frozen=True, slots=True, kw_only=True)
class Outcome:
    """What one input to an asset brought about."""

    diagnosis: Diagnosis | None = None
    alerts: tuple[Alert, ...] = ()
    save_state: bool = False
    """The stored alarm state is out of date. Rare, and always so when there are alerts."""
    save_baselines: bool = False
    """The stored baselines are out of date. Rare."""
    new_state: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class SensorStatus:
    health: Health
    reason: str = ""


NO_DATA = SensorStatus(health="failed", reason="no data yet")
"""Just after a start, when nothing is known of the sensor."""


@dataclass(frozen=True, slots=True, kw_only=True)
class BaselineStatus:
    progress: float
    """From 0 to 1, when learning is over."""
    modes: int
    notes: tuple[str, ...] = ()
    """Signs of wear that were already there, such as a fault line or clipping."""
    running_in: bool = False
    """The bearing is new, and learning has not begun."""


@dataclass(frozen=True, slots=True, kw_only=True)
class AssetStatus:
    """The persistent verdict on an asset."""

    state: State
    since_wall_s: float
    reason: str
    faults: tuple[str, ...]
    """The named faults, oldest first."""
    sensors: Mapping[Sensor, SensorStatus]
    baselines: Mapping[Kind, BaselineStatus]
    muted_until_wall_s: float | None = None
    acknowledged_by: str | None = None
    damage: Damage = Damage()
    advice: str = ""
    """What to do now, if anything."""
    findings_since_wall_s: float | None = None
    """When the oldest open finding at stage 2 or more first showed."""
    finding_sensors: tuple[Kind, ...] = ()
    """The sensors that have such a finding."""


@dataclass(frozen=True, slots=True, kw_only=True)
class SpectrumView:
    """The latest sound beside its baseline, for pictures."""

    bands_hz: Samples
    levels_db: Samples
    baseline_db: Samples | None
    envelope_db: Samples
    """The envelope spectrum, above its floor and in steps of 1 Hz."""
    lines: tuple[FaultLine, ...]

    @property
    def envelope_hz(self) -> Samples:
        return np.arange(len(self.envelope_db), dtype=np.float32)
