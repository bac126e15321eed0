"""An asset's history, as the JSON from which the page's script draws its charts."""

import time
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any, get_args

from monitor.alarms.messages import clock_time
from monitor.config.assets import Asset
from monitor.contract import Kind
from monitor.detectors.contract import Measurement
from monitor.detectors.registry import limits, measurements
from monitor.outputs.overview import AssetOverview
from monitor.outputs.page import timeline, views
from monitor.outputs.payloads import Payload
from monitor.stages import STAGE_WORDS
from monitor.storage.history import History
from monitor.storage.history_file import DAY_S, event_time
from monitor.storage.history_series import Interval

SPANS_S = {
    "hour": 3600,
    "day": DAY_S,
    "week": 7 * DAY_S,
    "month": 31 * DAY_S,
    "quarter": 92 * DAY_S,
    "year": 366 * DAY_S,
}
POINTS = 400
"""About two pixels each on a desktop."""
_SENSES = {"acoustic": "Sound", "thermal": "Heat"}
_SPEED = Measurement("rpm", "The shaft's speed.", "Speed", "rpm", digits=0)


async def history_view(
    history: History, name: str, entry: AssetOverview, span: str | None
) -> Payload:
    until_s = time.time()
    span = span or await _fitting_span(history, name, entry, until_s)
    since_s = until_s - SPANS_S[span]
    series = await history.series(name, since_s, until_s, POINTS)
    events = await history.events(name, since_s, until_s)
    slots = list(_with_gaps(series))
    return {
        "span": span,
        "since": since_s,
        "until": until_s,
        "zone": time.strftime("%Z"),
        "ticks": list(_ticks(span, since_s, until_s)),
        "times": [max(start_s, since_s) for start_s, _, _ in slots],
        "ends": [min(end_s, until_s) for _, end_s, _ in slots],
        "labels": [clock_time(start_s) for start_s, _, _ in slots],
        "looks": [it and _look(it) for _, _, it in slots],
        "charts": list(_charts([it for _, _, it in slots], entry.config)),
        "marks": [mark for event in reversed(events) if (mark := _mark(event))],
    }


async def _fitting_span(history: History, name: str, entry: AssetOverview, now_s: float) -> str:
    """The shortest that shows all of the last quarter's history, and any finding's start."""
    known = await history.series(name, now_s - SPANS_S["quarter"] + DAY_S, now_s, POINTS)
    first_s = min(
        known[0].start_wall_s if known else now_s, entry.status.findings_since_wall_s or now_s
    )
    return next((span for span, length_s in SPANS_S.items() if first_s >= now_s - length_s), "year")


def _with_gaps(series: Sequence[Interval]) -> Iterator[tuple[int, int, Interval | None]]:
    """Time that was not watched has a slot too, so that no line is drawn across it."""
    for index, it in enumerate(series):
        if index and (end_s := series[index - 1].end_wall_s) < it.start_wall_s:
            yield end_s, it.start_wall_s, None
        yield it.start_wall_s, it.end_wall_s, it


def _look(interval: Interval) -> str:
    failed = any(it.get("failed", 0) > sum(it.values()) / 2 for it in interval.health_s.values())
    return views.look(interval.state, interval.stage, partly_blind=failed)


def _charts(slots: Sequence[Interval | None], config: Asset) -> Iterator[Payload]:
    """One for each number that people are shown. Each sensor's with the most limits is `main`."""
    for sensor in get_args(Kind):
        own = limits(sensor, config) if getattr(config, sensor) else {}
        charts = [
            _chart(sensor, it, curves, own.get(it.name, {}))
            for it in measurements(sensor)
            if it.title
            and (curves := _curves([slot and slot.value(sensor, it.name) for slot in slots], it))
        ]
        main = max(charts, key=lambda chart: len(chart["limits"]), default=None)
        yield from (chart | {"main": chart is main} for chart in charts)
    if config.speed and (curves := _curves([slot and slot.rpm for slot in slots], _SPEED)):
        yield _chart("speed", _SPEED, curves, {})


def _chart(sensor: str, it: Measurement, curves: list[Payload], own: dict[int, float]) -> Payload:
    return {
        "name": f"{sensor}/{it.name}",
        "title": f"{_SENSES[sensor]}: {it.title}" if sensor in _SENSES else it.title,
        "meaning": it.meaning,
        "unit": it.unit,
        "digits": it.digits,
        "curves": curves,
        "limits": [
            {"value": value, "look": STAGE_WORDS[stage]}
            for stage, value in sorted(own.items(), key=lambda limit: limit[1])
        ],
    }


def _curves(values: Sequence[Any], measurement: Measurement) -> list[Payload]:
    """One, or one for each key of a mapping. Text has none."""
    rows = [value if isinstance(value, dict) else {"": value} for value in values]
    digits = measurement.digits + 1
    names = {key for row in rows for key, value in row.items() if isinstance(value, float)}
    return [
        {
            "name": name,
            "means": [
                round(it, digits) if isinstance(it := row.get(name), float) else None
                for row in rows
            ],
        }
        for name in sorted(names)
    ]


def _mark(event: Payload) -> Payload | None:
    """What changed the machine, or what counts as its health, and what was said of it."""
    if event["kind"] == "action":
        symbol = "work" if event["command"].startswith(("log", "baseline")) else None
    else:
        symbol = {"machine": "alert", "worsening": "alert", "notice": "notice"}.get(event["kind"])
    if symbol is None:
        return None
    look, title = timeline.heading(event)
    text = f"{title} at {clock_time(wall_s := event_time(event))}"
    return {"time": wall_s, "symbol": symbol, "look": look, "title": title, "text": text}


def _ticks(span: str, since_s: float, until_s: float) -> Iterator[tuple[float, str]]:
    """Round local times, since the page is in the plant's time zone and not in the phone's."""
    minutes = {"hour": 10, "day": 120}.get(span, 24 * 60)
    at = datetime.fromtimestamp(since_s).replace(hour=0, minute=0, second=0, microsecond=0)
    while (wall_s := at.timestamp()) <= until_s:
        label = {
            "week": f"{at:%a} {at.day}",
            "month": at.weekday() == 0 and f"{at.day} {at:%b}",
            "quarter": at.day in (1, 15) and f"{at.day} {at:%b}",
            "year": at.day == 1 and (f"{at:%Y}" if at.month == 1 else f"{at:%b}"),
        }.get(span, f"{at:%H:%M}")
        if label and wall_s >= since_s:
            yield wall_s, label
        at += timedelta(minutes=minutes)
