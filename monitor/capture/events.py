"""What capture tells the analysis, and for whom."""

from dataclasses import dataclass

from monitor.capture.windows import Tap
from monitor.config.assets import Thermal
from monitor.contract import Frame
from monitor.records import Health, Moment, Sensor, Window


@dataclass(frozen=True, slots=True)
class Observation:
    """A window or frame to analyse."""

    asset: str
    sensor: Sensor
    data: Window | Frame
    at: Moment
    arrived_s: float
    """When the block with its last sample arrived, which can be before it could be resampled."""
    duration_s: float | None = None
    """The capture time that it stands for, if that is not the hop or the period."""


@dataclass(frozen=True, slots=True)
class HealthChange:
    asset: str
    sensor: Sensor
    health: Health
    reason: str
    at: Moment


Event = Observation | HealthChange


@dataclass(frozen=True, slots=True)
class Listener:
    asset: str
    sensor: Sensor
    tap: Tap
    full_scale_pa: float | None


@dataclass(frozen=True, slots=True)
class Viewer:
    asset: str
    table: Thermal
