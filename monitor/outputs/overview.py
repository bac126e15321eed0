"""The daemon's state at one moment, as outputs read it. Nothing in it changes afterwards."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from prometheus_client.samples import Sample

from monitor.alarms.records import AssetStatus, SpectrumView
from monitor.config.assets import Asset
from monitor.contract import Kind
from monitor.detectors.contract import Diagnosis
from monitor.outputs.payloads import Payload


@dataclass(frozen=True, slots=True)
class AssetOverview:
    config: Asset
    status: AssetStatus
    latest: Mapping[Kind, Diagnosis] = field(default_factory=dict)
    """The newest diagnosis of each sensor. A failed sensor has none."""
    counts: Mapping[tuple[Kind, str], int] = field(default_factory=dict)
    """Diagnoses so far, by sensor and label."""
    view: SpectrumView | None = None


@dataclass(frozen=True, slots=True)
class Overview:
    node: str
    assets: Mapping[str, AssetOverview]
    alerts: tuple[Payload, ...] = ()
    """The latest alerts, oldest first, from earlier runs too."""
    alert_counts: Mapping[tuple[str, str], int] = field(default_factory=dict)
    """Alerts in this run, by asset and kind."""
    problems: Mapping[str, str] = field(default_factory=dict)
    dropped: Mapping[str, int] = field(default_factory=dict)
    broker_connected: bool | None = None
    """None without an [mqtt] table."""
    outbox_size: int = 0
    latency: tuple[Sample, ...] = ()
    former_nodes: tuple[str, ...] = ()
    """Earlier names of this box."""
    stuck: bool = False
    """The analysis has stopped making progress."""
