"""History as lines for a terminal, and as CSV for a spreadsheet."""

import csv
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any, TextIO, get_args

from monitor.contract import Kind
from monitor.detectors.registry import measurements
from monitor.outputs.payloads import interval_payload
from monitor.outputs.spreadsheet import as_text
from monitor.stages import STAGE_WORDS
from monitor.storage.events import Event, event_time
from monitor.storage.history_series import Interval
from monitor.text import one_line
from monitor.times import local_minute

_FIRST_COLUMNS = ("time", "span_s", "stage", "state", "rpm", "blind_s")


def write_csv(series: Sequence[Interval], out: TextIO) -> None:
    """The columns are the keys of the JSON form, joined with dots."""
    rows = [dict(_flattened(interval_payload(it))) for it in series]
    columns = [*_FIRST_COLUMNS, *sorted({key for row in rows for key in row} - {*_FIRST_COLUMNS})]
    writer = csv.writer(out)
    writer.writerow(map(_cell, columns))
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)


def _flattened(payload: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in payload.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return as_text(value)
    return round(value, 4) if isinstance(value, float) else value


def event_words(event: Event) -> str:
    if event["kind"] != "action":
        return str(event.get("message"))
    found, note = event.get("found"), event.get("note")
    details = f", found {found}" * bool(found) + f" ({note})" * bool(note)
    return f"{event.get('who')}: {event.get('command')}{details}"


def lines(series: Sequence[Interval], events: Sequence[Event]) -> Iterator[str]:
    """A table in local time, with each event under the interval in which it happened."""
    shown = [
        (sensor, it)
        for sensor in get_args(Kind)
        for it in measurements(sensor)
        if it.title and any(isinstance(each.value(sensor, it.name), float) for each in series)
    ]
    names = [it.name for _, it in shown]
    head = [
        ["from", "state", "stage", "speed", *(str(it.title).lower() for _, it in shown), ""],
        [datetime.now().astimezone().tzname() or "", "", "", "rpm"]
        + [sensor if names.count(it.name) > 1 else it.unit for sensor, it in shown]
        + [""],
    ]
    rows = [
        [
            local_minute(each.start_wall_s),
            each.state,
            f"{each.stage} {STAGE_WORDS[each.stage]}" if each.stage else "-",
            _number(each.rpm, 0),
            *(_number(each.value(sensor, it.name), it.digits) for sensor, it in shown),
            ", ".join(f"{name} {it}" for name, it in each.sensors.items() if it != "ok"),
        ]
        for each in series
    ]
    widths = [max(map(len, column)) for column in zip(*head, *rows, strict=True)]

    def aligned(row: list[str]) -> str:
        cells = enumerate(zip(row[:-1], widths, strict=False))
        padded = [it.ljust(width) if at < 3 else it.rjust(width) for at, (it, width) in cells]
        return "  ".join([*padded, row[-1]]).rstrip()

    timed = [(float(it.start_wall_s), aligned(row)) for it, row in zip(series, rows, strict=True)]
    for event in reversed(events):
        words = one_line(event_words(event))
        timed.append(
            (time_s := event_time(event), f"  {local_minute(time_s)} {event['kind']}: {words}")
        )
    yield from map(aligned, head if rows else [])
    yield from (line for _, line in sorted(timed, key=lambda it: it[0]))


def _number(value: float | None, digits: int) -> str:
    return "-" if value is None else f"{value:z.{digits}f}"
