"""The immutable records that pass from analysis to the outputs."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from monitor.contract import Kind, Samples
from monitor.records import Health, Moment, Prediction, Sensor

State = Literal["alarm", "warning", "unknown", "stopped", "learning", "ok"]
AlertKind = Literal["machine", "worsening", "sensor", "test"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Diagnosis:
    """The verdict on one window or frame. Every number is finite; None means not known."""

    sensor: Kind
    at: Moment
    duration_s: float
    """The capture time that it stands for: the hop or the period."""
    running: bool = True
    prediction: Prediction | None = None
    anomaly: float | None = None
    """The distance from the baseline, with the threshold at 1."""
    level_dbfs: float | None = None
    level_db_spl: float | None = None
    rpm: float | None = None
    lines_db: Mapping[str, float] = field(default_factory=dict)
    """For each fault, how far its envelope line stands above the floor."""
    line_growth_db: Mapping[str, float] = field(default_factory=dict)
    """For each fault, how far its line has grown over the baseline."""
    line_fault: str | None = None
    """The fault whose line has grown, and is neither a shaft harmonic nor a neighbour's."""
    change_hz: float | None = None
    change_db: float | None = None
    """Where the sound differs most from its baseline, and by how much."""
    masked: bool = False
    """The sound differs from its baseline, but the ambient microphone explains that."""
    settling: bool = False
    """The machine is warming up after a start, so only temperature limits are judged."""
    hot_spot_c: float | None = None
    rise_over_reference_k: float | None = None
    rise_over_baseline_k: float | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Alert:
    """A change that someone should act on. The outbox gives it its id."""

    kind: AlertKind
    at: Moment
    state: State | Health
    previous: State | Health
    fault: str | None
    message: str
    sensor: Sensor | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Outcome:
    """What one input to an asset brought about."""

    diagnosis: Diagnosis | None = None
    alerts: tuple[Alert, ...] = ()
    save_state: bool = False
    """The stored alarm state is out of date. Rare, and always so when there are alerts."""
    save_baselines: bool = False
    """The stored baselines are out of date. Rare."""


@dataclass(frozen=True, slots=True, kw_only=True)
class SensorStatus:
    health: Health
    reason: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class BaselineStatus:
    progress: float
    """From 0 to 1, when learning is over."""
    modes: int
    notes: tuple[str, ...] = ()
    """Signs of wear that were already there, such as a fault line or clipping."""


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


@dataclass(frozen=True, slots=True, kw_only=True)
class SpectrumView:
    """The latest sound beside its baseline, for pictures."""

    bands_hz: Samples
    levels_db: Samples
    baseline_db: Samples | None
    envelope_hz: Samples
    envelope_db: Samples
    """The envelope spectrum, above its floor."""
    lines_hz: Mapping[str, float]
    """Where each fault's line is expected."""
