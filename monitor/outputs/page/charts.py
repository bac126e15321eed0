"""An asset's history, as the JSON from which the page's script draws its charts."""

import time
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from numbers import Real
from typing import Any, get_args

from monitor.alarms.messages import clock_time
from monitor.contract import Kind
from monitor.detectors.contract import Measurement
from monitor.detectors.registry import limits, measurements
from monitor.outputs.overview import AssetOverview
from monitor.outputs.page import timeline, views
from monitor.outputs.payloads import Payload
from monitor.stages import STAGE_WORDS
from monitor.storage.events import event_time
from monitor.storage.history import History
from monitor.storage.history_database import DAY_S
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
_LEAST_S = 900
_DAY = 24 * 60
_TICK_MINUTES = (5, 15, 60, 120, 360, _DAY, 7 * _DAY, 31 * _DAY)
_MOST_TICKS = 14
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
    marks = [mark for event in reversed(events) if (mark := _mark(event))]
    # A history that is shorter than the span fills the chart all the same.
    starts_s = [it.start_wall_s for it in series[:1]] + [it["time"] for it in marks[:1]]
    since_s = max(since_s, min([*starts_s, until_s - _LEAST_S]))
    return {
        "span": span,
        "since": since_s,
        "until": until_s,
        "since_text": clock_time(since_s),
        "ticks": _ticks(since_s, until_s),
        "times": [max(start_s, since_s) for start_s, _, _ in slots],
        "ends": [min(end_s, until_s) for _, end_s, _ in slots],
        "labels": [clock_time(start_s) for start_s, _, _ in slots],
        "looks": [it and _look(it) for _, _, it in slots],
        "charts": list(_charts([it for _, _, it in slots], entry)),
        "marks": marks,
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


def _charts(slots: Sequence[Interval | None], entry: AssetOverview) -> Iterator[Payload]:
    """One for each number that people are shown. Each sensor's with the most limits is `main`."""
    config = entry.config
    for sensor in get_args(Kind):
        own = limits(sensor, config) if getattr(config, sensor) else {}
        now = entry.latest[sensor].values if sensor in entry.latest else {}
        charts = [
            _chart(sensor, it, curves, own.get(it.name, {}), now.get(it.name))
            for it in measurements(sensor)
            if it.title
            and (curves := _curves([slot and slot.value(sensor, it.name) for slot in slots], it))
        ]
        main = max(charts, key=lambda chart: len(chart["limits"]), default=None)
        yield from (chart | {"main": chart is main} for chart in charts)
    if config.speed and (curves := _curves([slot and slot.rpm for slot in slots], _SPEED)):
        yield _chart("speed", _SPEED, curves, {}, None)


def _chart(
    sensor: str, it: Measurement, curves: list[Payload], own: dict[int, float], now: object
) -> Payload:
    """It has the present value too, since the last mean may span a day and hide what is new."""
    return {
        "name": f"{sensor}/{it.name}",
        "title": f"{_SENSES[sensor]}: {it.title}" if sensor in _SENSES else it.title,
        "meaning": it.meaning,
        "unit": it.unit,
        "digits": it.digits,
        "curves": curves,
        "now": float(now) if isinstance(now, Real) else None,
        "limits": [
            {"value": value, "look": STAGE_WORDS[stage]}
            for stage, value in sorted(own.items())
            if all(value < own[higher] for higher in own if higher > stage)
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


def _ticks(since_s: float, until_s: float) -> list[tuple[float, str]]:
    """Round local times, since the page is in the plant's time zone and not in the phone's."""
    minutes = next(it for it in _TICK_MINUTES if it * 60 * _MOST_TICKS >= until_s - since_s)
    at = datetime.fromtimestamp(since_s).replace(hour=0, minute=0, second=0, microsecond=0)
    ticks = {}
    while (wall_s := at.timestamp()) <= until_s:
        if wall_s >= since_s and (label := _tick_label(at, minutes)):
            ticks[wall_s] = label  # an hour that summer time skips has the next one's time
        at += timedelta(minutes=min(minutes, _DAY))
    return sorted(ticks.items())


def _tick_label(at: datetime, minutes: int) -> str | None:
    if minutes < _DAY:
        return f"{at:%a %H:%M}" if minutes > 120 else f"{at:%H:%M}"
    if minutes <= 7 * _DAY:
        return f"{at.day} {at:%b}" if minutes == _DAY or at.weekday() == 0 else None
    return None if at.day > 1 else f"{at:%Y}" if at.month == 1 else f"{at:%b}"
