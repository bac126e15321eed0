"""The daemon's current state, as the metrics and the page read it on the event loop."""

import logging
from collections import Counter, deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from prometheus_client import Histogram

from monitor.alarms.records import AssetStatus, Diagnosis, SpectrumView
from monitor.config.assets import Asset
from monitor.contract import Kind

_log = logging.getLogger(__name__)

QUEUES = ("windows", "frames", "diagnoses", "outbox", "evidence", "taps", "speed")
RECENT_ALERTS = 200
_LATENCY_BUCKETS_S = (0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5)


@dataclass(slots=True)
class AssetEntry:
    config: Asset
    status: AssetStatus
    latest: dict[Kind, Diagnosis] = field(default_factory=dict)
    """The newest diagnosis of each sensor. A failed sensor has none."""
    counts: Counter[tuple[Kind, str]] = field(default_factory=Counter)
    """Diagnoses so far, by sensor and label."""


@dataclass(slots=True)
class Board:
    node: str
    spectrum: Callable[[str], Awaitable[SpectrumView | None]]
    """Ask the analysis for an asset's latest spectra."""
    assets: dict[str, AssetEntry] = field(default_factory=dict)
    alerts: deque[dict[str, Any]] = field(default_factory=lambda: deque(maxlen=RECENT_ALERTS))
    """The payloads of the latest alerts, oldest first, from earlier runs too."""
    alert_counts: Counter[tuple[str, str]] = field(default_factory=Counter)
    """Alerts in this run, by asset and kind."""
    problems: dict[str, str] = field(default_factory=dict)
    """What is wrong with the daemon itself, by part: broker, storage, config and so on."""
    dropped: Counter[str] = field(default_factory=lambda: Counter(dict.fromkeys(QUEUES, 0)))
    broker_connected: bool | None = None
    """None without an [mqtt] table."""
    outbox_size: int = 0
    latency_s: Histogram = field(
        default_factory=lambda: Histogram("latency", "", buckets=_LATENCY_BUCKETS_S, registry=None)
    )

    def report(self, part: str, problem: str | None) -> None:
        """Note that a part has a problem, or has none. Only a change is logged."""
        if problem == self.problems.get(part):
            return
        if problem is None:
            del self.problems[part]
            _log.info("%s: in order again", part)
        else:
            self.problems[part] = problem
            _log.error("%s: %s", part, problem)
