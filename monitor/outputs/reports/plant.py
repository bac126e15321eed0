"""The report of `report`: one page for the weekly meeting."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from html import escape

from monitor.alarms import messages
from monitor.config.load import Config
from monitor.outputs.reports import charts
from monitor.outputs.reports.charts import SENSOR_WORDS, Period, mark_of
from monitor.outputs.reports.page import PRINTED, Markup, alert_words, page, table
from monitor.outputs.reports.review import Review, agreement, agreements, review
from monitor.stages import STAGE_WORDS
from monitor.storage.events import Event, event_time
from monitor.storage.history_database import DAY_S
from monitor.storage.history_offline import StoredPast
from monitor.times import local_minute

_CHARTED, _FASTEST, _MOST_NAMES, _MOST_ROWS = 6, 5, 16, 40
_GROWING_DB_PER_DAY = 0.1
"""As in alerts, which mention no slower growth."""
_SHOWN_S = 360
"""The least that shows as a tenth of an hour."""
_AGREEMENTS = {
    "same": "the named fault was found",
    "other": "another fault was found",
    "named, none found": "a fault was named, but none was found",
    "unnamed": "damage was found that an alert had not named",
    "unnamed, none found": "an alert named no fault, and none was found",
    "missed": "damage was found that had raised no alert",
}


def render(config: Config, past: StoredPast, period: Period, problem: str | None = None) -> str:
    actions = past.events(kinds=["action"])
    own = defaultdict(list)
    for action in actions:
        own[action["asset"]].append(action)
    reviews = [review(name, it, past, own[name], period) for name, it in config.assets.items()]
    reviews.sort(key=lambda it: it.urgency, reverse=True)
    events = [it for it in past.events(None, period.since_s) if event_time(it) <= period.until_s]
    work = [it for it in events if it.get("work")]
    span = f"{messages.clock_time(period.since_s)} to {messages.clock_time(period.until_s)}"
    sections = {
        "Open findings, worst first": _findings(reviews),
        "Fastest growing": _growing(reviews),
        "Notices": _notices([it for it in events if it["kind"] == "notice"]),
        "Hours blind": _blind(reviews),
        "Work done": _work(work),
        "Was the named fault the one found?": _agreement(agreements(work), agreements(actions)),
        "The worst in detail": charts.legend() + "".join(_details(reviews, past, period)),
        "All assets": _all(reviews, events, period),
    }
    body = f"<p>{span} · {len(reviews)} asset{'s' * (len(reviews) != 1)}</p>"
    if problem:
        body += f'<div class="verdict bad"><p>{escape(problem)}</p></div>'
    body += _tiles(reviews, work, agreements(actions))
    body += "".join(f"<h2>{title}</h2>{text}" for title, text in sections.items())
    return page(f"Bearing report: {config.monitor.node}", body, PRINTED + charts.STYLE)


def _tiles(reviews: Sequence[Review], work: Sequence[Event], ever: Counter[str]) -> str:
    states = Counter(it.state for it in reviews)
    right, named = _score(ever)
    tiles = {
        "in alarm": states["alarm"],
        "in warning": states["warning"],
        "to watch": sum(it.stage == 1 for it in reviews),
        "hours blind, all assets": _hours(sum(it.blind_s + it.unwatched_s for it in reviews)),
        "jobs done": len(work),
        "named faults found so far": f"{right} of {named}" if named else "-",
    }
    cells = "".join(f"<div><b>{value}</b>{words}</div>" for words, value in tiles.items())
    return f'<div class="measures">{cells}</div>'


def _findings(reviews: Sequence[Review]) -> str:
    rows = []
    for it in (it for it in reviews if it.findings):
        seen = f" Acknowledged by {it.acknowledged_by}." if it.acknowledged_by else ""
        words = escape(messages.summary(it.findings) + seen)
        what = Markup(f"{words} <b>{messages.HOW_SOON[it.stage]}</b>")
        rows.append([_named(it), _stage(it), what, *_rise(it)])
    unseen = ", ".join(it.name for it in reviews if it.is_unseen)
    none = "None is on record." if unseen else "None."
    text = table(["Asset", "Stage", "What was found", *_RISE], rows, none)
    if unseen:
        text += f"<p><b>Nothing is known now of:</b> {escape(unseen)}.</p>"
    return text


def _growing(reviews: Sequence[Review]) -> str:
    growing = [it for it in reviews if (it.growth_db_per_day or 0) >= _GROWING_DB_PER_DAY]
    growing.sort(key=lambda it: -(it.growth_db_per_day or 0))
    rows = [[_named(it), _stage(it), *_rise(it)] for it in growing[:_FASTEST]]
    known = sum(it.growth_db_per_day is not None for it in reviews)
    none = f"None grows by {_GROWING_DB_PER_DAY} dB a day or more."
    if known < len(reviews):
        none = f"{none} " * bool(known) + (
            f"Growth is not known for {len(reviews) - known} of {len(reviews)}. "
            "It needs a microphone, a baseline and a day after that."
        )
    return table(["Asset", "Stage", *_RISE], rows, none)


def _notices(notices: Sequence[Event]) -> str:
    rows = [[_when(it), it["asset"], alert_words(it)] for it in notices[:_MOST_ROWS]]
    older = len(notices) - len(rows)
    more = f"<p>And {older} older ones, which <code>history</code> lists.</p>" * bool(older)
    return table(["When", "Asset", "Notice"], rows, "None.") + more


def _blind(reviews: Sequence[Review]) -> str:
    """Assets with the same figures share a row, as after a power cut."""
    groups = defaultdict(list)
    for it in sorted(reviews, key=lambda it: -round((it.blind_s + it.unwatched_s) / _SHOWN_S)):
        failed = ", ".join(
            f"{SENSOR_WORDS.get(sensor, sensor)} {_hours(seconds)}"
            for sensor, seconds in it.failed_s.items()
            if seconds >= _SHOWN_S
        )
        if failed or it.blind_s + it.unwatched_s >= _SHOWN_S:
            hours = map(_hours, (it.blind_s + it.unwatched_s, it.unwatched_s, it.blind_s))
            groups[*hours, failed].append(it.name)
    rows = [
        [", ".join(names) if len(names) <= _MOST_NAMES else f"{len(names)} assets", *figures]
        for figures, names in groups.items()
    ]
    head = ["Assets", ">Hours, each", ">Monitor off", ">No valid data", "Hours of failed sensors"]
    return table(head, rows, "None, or only a few minutes.")


def _work(work: Sequence[Event]) -> str:
    rows = [
        [
            _when(it),
            it["asset"],
            it["work"],
            it.get("who"),
            ", ".join(it.get("faults", ())).replace("_", " "),
            f"{it.get('found') or ''}{' ✓' * (agreement(it) == 'same')}".replace("_", " "),
            it.get("note"),
        ]
        for it in work
    ]
    return table(
        ["When", "Asset", "Work", "By", "Named", "Found", "Note"], rows, "None was logged."
    )


def _score(counts: Counter[str]) -> tuple[int, int]:
    return counts["same"], counts["same"] + counts["other"] + counts["named, none found"]


def _agreement(lately: Counter[str], ever: Counter[str]) -> str:
    rows = [[words.capitalize(), lately[it], ever[it]] for it, words in _AGREEMENTS.items()]
    none = "No teardown has been recorded. Use <code>log ASSET replaced --found LABEL</code>."
    text = table(["Teardowns", ">This period", ">So far"], [it for it in rows if it[2]], none)
    right, named = _score(ever)
    return (
        f"<p>{right} of {named} so far, counting teardowns after a fault was named.</p>"
        * bool(named)
        + text
    )


def _all(reviews: Sequence[Review], events: Sequence[Event], period: Period) -> str:
    alerts = Counter(
        it["asset"]
        for it in events
        if it["kind"] in ("machine", "worsening") and it.get("state") in ("warning", "alarm")
    )
    rows = [
        [
            it.name,
            it.state + "".join(f", {SENSOR_WORDS.get(s, s)} failed" for s in it.failed_sensors),
            Markup(charts.strip(it.series, period)),
            alerts[it.name] or "",
            *_rise(it),
        ]
        for it in reviews
    ]
    head = ["Asset", "Now", "The period, from left to right", ">Alerts", *_RISE]
    return charts.legend(signs=()) + f'<div class="strips">{table(head, rows, "")}</div>'


def _details(reviews: Sequence[Review], past: StoredPast, period: Period) -> Iterator[str]:
    """Each chart reaches back to before its oldest open finding began."""
    troubled = [it for it in reviews if it.findings or any(each.stage for each in it.series)]
    for it in (troubled or reviews)[:_CHARTED]:
        began_s = min((each.since_wall_s for each in it.findings.values()), default=period.until_s)
        since_s = min(period.since_s, began_s - min(period.until_s - began_s, 14 * DAY_S))
        series = past.file.series(it.name, since_s, period.until_s, 400)
        shown = Period(max(since_s, series[0].start_wall_s) if series else since_s, period.until_s)
        events = past.events(it.name, since_s)
        marks = [mark for each in events if (mark := mark_of(each, event_time(each)))]
        drawn = charts.charts(series, marks, it.config, shown) if series else "<p>No history.</p>"
        yield f"<section><h3>{_named(it)} &ensp;{_stage(it)}</h3>{drawn}</section>"


_RISE = ">Rise, dB", ">Growth, dB a day"


def _rise(it: Review) -> list[str]:
    return ["-" if each is None else f"{each:z.1f}" for each in (it.rise_db, it.growth_db_per_day)]


def _named(it: Review) -> Markup:
    return Markup(f"<b>{escape(it.name)}</b> <small>{escape(it.config.location or '')}</small>")


def _stage(it: Review) -> Markup:
    if not it.stage:
        return Markup(f"<small>{it.state}</small>")
    word = STAGE_WORDS[it.stage]
    return Markup(f'<span class="whole"><i class="key {word}"></i>{it.stage} {word}</span>')


def _when(event: Event) -> Markup:
    return Markup(f'<span class="whole">{local_minute(event_time(event))}</span>')


def _hours(seconds: float) -> str:
    return f"{seconds / 3600:.1f}"
