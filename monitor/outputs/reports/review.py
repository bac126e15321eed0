"""The figures of `report`, drawn from what is stored."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from monitor.alarms.findings import Finding, Key, stage_of
from monitor.alarms.records import STAGE_STATES
from monitor.config.assets import Asset
from monitor.outputs.reports.charts import Period
from monitor.records import HEALTHY
from monitor.storage.events import Event, event_time
from monitor.storage.history import WRITE_S
from monitor.storage.history_offline import StoredPast
from monitor.storage.history_series import Interval

_POINTS = 200


@dataclass(frozen=True, slots=True, kw_only=True)
class Review:
    """One asset now, and over the period."""

    name: str
    config: Asset
    series: list[Interval]
    findings: dict[Key, Finding]
    acknowledged_by: str | None
    state: str
    failed_sensors: list[str]
    rise_db: float | None
    growth_db_per_day: float | None
    unwatched_s: float
    """The daemon did not run, since the asset was first watched."""
    blind_s: float
    failed_s: dict[str, float]

    @property
    def stage(self) -> int:
        return stage_of(self.findings)

    @property
    def is_unseen(self) -> bool:
        return self.state in ("unknown", "not watched")

    @property
    def urgency(self) -> tuple[float, ...]:
        growth, rise = self.growth_db_per_day or 0, self.rise_db or 0
        return self.stage, self.is_unseen, len(self.failed_sensors), growth, rise


def review(
    name: str, config: Asset, past: StoredPast, actions: Sequence[Event], period: Period
) -> Review:
    """`actions` are the asset's own."""
    series = past.file.series(name, period.since_s, period.until_s, _POINTS)
    lately = past.file.series(name, period.until_s - WRITE_S, period.until_s)
    findings, acknowledged_by = past.findings(name, config)
    state: str | None = STAGE_STATES.get(stage_of(findings))
    if not state and lately:
        # The newest interval may hold the end of a finding.
        calm = {it: s for it, s in lately[-1].state_s.items() if it not in ("warning", "alarm")}
        state = max(calm, key=calm.__getitem__, default="unknown")
    # A rise over a baseline that has since been given up says nothing of the present.
    anew = (it for it in actions if it.get("command", "").startswith(("log replaced", "baseline")))
    anew_s = max(map(event_time, anew), default=0)
    risen = (
        it.values["acoustic"]
        for it in reversed(series + lately)
        if it.start_wall_s >= anew_s and it.value("acoustic", "rise_db") is not None
    )
    latest = next(risen, {})
    since_s = period.since_s
    if series and not past.file.has_before(name, series[0].start_wall_s):
        first = series[0]
        since_s = max(since_s, min(first.end_wall_s, period.until_s) - sum(first.state_s.values()))
    watched_s = blind_s = 0.0
    failed_s: dict[str, float] = {}
    for it in series:
        own_s = sum(it.state_s.values())
        share = min(1, (it.end_wall_s - since_s) / own_s) if own_s else 0
        watched_s, blind_s = watched_s + share * own_s, blind_s + share * it.blind_s
        for sensor, seconds in it.health_s.items():
            failed_s[sensor] = failed_s.get(sensor, 0) + share * seconds.get("failed", 0)
    return Review(
        name=name,
        config=config,
        series=series,
        findings=findings,
        acknowledged_by=acknowledged_by,
        state=state or "not watched",
        failed_sensors=[
            sensor for it in lately[-1:] for sensor, how in it.sensors.items() if how == "failed"
        ],
        rise_db=latest.get("rise_db"),
        growth_db_per_day=latest.get("growth_db_per_day"),
        unwatched_s=max(period.until_s - since_s - watched_s, 0),
        blind_s=blind_s,
        failed_s=failed_s,
    )


def agreement(action: Event) -> str | None:
    """How what was found compares with what the monitor had said. None if neither saw damage."""
    label, named = action.get("label"), action.get("faults")
    if not label:
        return None
    if label == HEALTHY:
        return (
            ("named, none found" if named else "unnamed, none found") if _alerted(action) else None
        )
    if named:
        return "same" if label in named else "other"
    return "unnamed" if _alerted(action) else "missed"


def _alerted(action: Event) -> bool:
    return action.get("stage", 0) >= 2


def agreements(actions: Sequence[Event]) -> Counter[str]:
    """`actions` are newest first. A finding that was inspected and then repaired counts once."""
    last = {
        (it["asset"], it.get("findings_since") or it["id"]): it
        for it in reversed(actions)
        if it.get("label")
    }
    return Counter(filter(None, map(agreement, last.values())))
