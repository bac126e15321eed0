"""An asset's history as inline SVG, which fits any width and prints sharply."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from html import escape
from itertools import groupby, pairwise
from typing import get_args

from monitor.config.assets import Asset
from monitor.contract import Kind
from monitor.detectors.registry import limits, measurements
from monitor.outputs.history_tables import event_words
from monitor.stages import STAGE_WORDS
from monitor.storage.events import Event
from monitor.storage.history_series import Interval

STYLE = """
.charts { display: grid; grid-template-columns: repeat(auto-fill, minmax(13.5em, 1fr));
          gap: .3em 1.1em; align-items: end }
.charts figure { padding: 0 .3em 1.4em 2.4em; break-inside: avoid }
.charts figcaption { font-size: .8em; margin: 0 0 .45em -3em }
.charts figcaption span { font-weight: 400; color: #556 }
svg { display: block; width: 100%; overflow: visible; font-size: .7em; fill: #445 }
.charts figure > svg { height: 7.6em } .strip { height: 1.5em; background: none }
.timeline { padding: 1.3em .3em 1.7em 2.4em }
svg line { stroke: #d5dae1 } svg .limit { stroke: #1c2430; stroke-dasharray: 4 3 }
svg .word { paint-order: stroke; stroke: #fff; stroke-width: 3px; stroke-opacity: .7 }
svg .work { stroke: #0a6b5d; stroke-width: 1.5 }
svg .tint rect { opacity: .2 } svg .tint .urgent { opacity: .35 }
svg path { fill: none; stroke: #1f5fa8; stroke-width: 1.6; stroke-linecap: round;
           stroke-linejoin: round; vector-effect: non-scaling-stroke }
svg rect { fill: var(--colour); shape-rendering: crispEdges }
.ok { --colour: #a9d6b4 } .learning { --colour: #a9c7ec } .stopped { --colour: #c9ced6 }
.blind { --colour: #8d76b8 } .watch { --colour: #f0d24f } .plan { --colour: #f09a37 }
.repair { --colour: #dd4a34 } .urgent { --colour: #8e1616 } .unwatched { --colour: #fff }
.legend { font-size: .8em; max-width: none } .legend span { white-space: nowrap }
.legend i, .key { display: inline-block; width: .9em; height: .9em; margin-right: .3em;
                  vertical-align: -.1em; background: var(--colour); outline: 1px solid #0003 }
"""
SENSOR_WORDS = {
    "acoustic": "microphone",
    "thermal": "camera",
    "ambient": "ambient microphone",
    "speed": "speed signal",
}
SIGNS = {"alert": "▼", "notice": "▽", "work": "◆"}

_BAD_NEWS = ("warning", "alarm", "failed")
_WORD_PERCENT = 13
"""The height of a word, in a panel."""
_DAY_S = 86_400
_TICKS_S = (
    *(1, 2, 5, 10, 20, 60, 120, 300, 600, 1200, 3600, 7200, 10_800, 21_600, 43_200),
    *(days * _DAY_S for days in (1, 2, 4, 7, 14, 28, 56, 91, 182)),
)
_UNITS_S = {"d": _DAY_S, "h": 3600, "min": 60, "s": 1}
_SHADES = {
    "ok": "ok",
    "learning": "learning",
    "stopped": "stopped",
    "blind": "blind",
    "unwatched": "not watched",
    **{word: f"stage {stage}, {word}" for stage, word in enumerate(STAGE_WORDS) if stage},
}


@dataclass(frozen=True, slots=True)
class Period:
    since_s: float
    until_s: float
    elapsed: bool = False
    """Times count from the start of a recording, and are no dates."""

    def percent(self, time_s: float) -> float:
        share = (time_s - self.since_s) / max(self.until_s - self.since_s, 1e-9)
        return round(100 * min(max(share, 0), 1), 2)

    def ticks(self, most: int) -> Iterator[tuple[float, str]]:
        least_s = (self.until_s - self.since_s) / most
        years = math.ceil(least_s / (365 * _DAY_S))
        step_s = next((it for it in _TICKS_S if it >= least_s), years * 365 * _DAY_S)
        offset = datetime.fromtimestamp(self.until_s).astimezone().utcoffset()
        zone_s = 0 if self.elapsed or not offset else offset.total_seconds()
        first_s = math.ceil((self.since_s + zone_s) / step_s) * step_s - zone_s
        for time_s in range(int(first_s), int(self.until_s) + 1, step_s):
            yield self.percent(time_s), self._label(time_s, step_s)

    def _label(self, time_s: int, step_s: int) -> str:
        if self.elapsed:
            unit = next(it for it in _UNITS_S if step_s % _UNITS_S[it] == 0)
            return f"{time_s // _UNITS_S[unit]} {unit}"
        if step_s < _DAY_S:
            return f"{datetime.fromtimestamp(time_s):{'%a ' * (step_s > 21_600)}%H:%M}"
        noon = datetime.fromtimestamp(time_s + _DAY_S / 2)  # summer time moves midnight
        return f"{noon.day} {noon:%b}" + f" {noon:%y}" * (step_s > 56 * _DAY_S)


@dataclass(frozen=True, slots=True)
class Mark:
    time_s: float
    kind: str
    """One of SIGNS."""
    words: str


def mark_of(event: Event, time_s: float) -> Mark | None:
    """Good news, tests and mere commands get none."""
    kind = "work" if event.get("work") else "notice" if event["kind"] == "notice" else "alert"
    bad = event["kind"] not in ("action", "test") and event.get("state") in _BAD_NEWS
    return Mark(time_s, kind, event_words(event)) if bad or kind != "alert" else None


def legend(signs: Collection[str] = SIGNS) -> str:
    shades = [f'<i class="{shade}"></i>{word}' for shade, word in _SHADES.items()]
    shades += [f"{SIGNS[word]} {word}" for word in signs]
    return f'<p class="legend">{" &ensp;".join(f"<span>{it}</span>" for it in shades)}</p>'


def strip(series: Sequence[Interval], period: Period, more: str = "") -> str:
    """The stage, or else the state, as a band of colours."""
    frame = '<rect class="unwatched" width="100%" height="100%" stroke="#0003"/>'
    shades = _shades(series, period, tuple(_SHADES))
    return f'<svg class="strip" role="img" aria-label="Stage and state">{frame}{shades}{more}</svg>'


def charts(series: Sequence[Interval], marks: Sequence[Mark], config: Asset, period: Period) -> str:
    """The strip, and a panel for each measurement that people are shown, and for the speed."""
    marks = [it for it in marks if period.since_s <= it.time_s <= period.until_s]
    signs = "".join(
        f'<text x="{period.percent(it.time_s)}%" y="-4" text-anchor="middle">{SIGNS[it.kind]}'
        f"<title>{escape(it.words)}</title></text>"
        for it in marks
    )
    behind = f'<g class="tint">{_shades(series, period, STAGE_WORDS)}</g>'
    behind += _time_axis(period, 4, "0")
    for x in (period.percent(it.time_s) for it in marks if it.kind == "work"):
        behind += f'<line class="work" x1="{x}%" x2="{x}%" y2="100%"/>'
    panels = []
    for sensor in get_args(Kind):
        for it in measurements(sensor):
            values = [each.value(sensor, it.name) for each in series]
            title = f"{escape(it.title or '')} <span>{escape(it.unit)}</span>"
            if config.acoustic and config.thermal:
                title += f"<span> · {SENSOR_WORDS[sensor]}</span>"
            if it.title and any(isinstance(value, float) for value in values):
                least_range = 50 * 10.0**-it.digits
                lines = limits(sensor, config).get(it.name, {}) if getattr(config, sensor) else {}
                curve = _curve(series, values, period, lines, least_range)
                panels.append(_figure(title, behind + curve))
    speeds = [it.rpm for it in series]
    if len({round(it) for it in speeds if it}) > 1:
        curve = _curve(series, speeds, period, {}, 50)
        panels.append(_figure("Speed <span>rpm</span>", behind + curve))
    timeline = strip(series, period, signs + _time_axis(period, 6, "100%"))
    return f'<div class="timeline">{timeline}</div><div class="charts">{"".join(panels)}</div>'


def _shade(interval: Interval) -> str:
    if interval.stage:
        return STAGE_WORDS[interval.stage]
    # Good news needs proof, so a quarter of blindness is enough to show.
    blind = interval.blind_s >= sum(interval.state_s.values()) / 4
    return "blind" if blind or interval.state == "unknown" else interval.state


def _runs(series: Sequence[Interval], kinds: Sequence[object]) -> Iterator[list[int]]:
    """The places of intervals that are of one kind, with no gap between them."""
    gaps = 0
    keys = [(kind, gaps) for kind in kinds[:1]]
    for (before, it), kind in zip(pairwise(series), kinds[1:], strict=True):
        gaps += it.start_wall_s > before.end_wall_s
        keys.append((kind, gaps))
    return (list(run) for _, run in groupby(range(len(series)), keys.__getitem__))


def _shades(series: Sequence[Interval], period: Period, shown: Sequence[str]) -> str:
    shades, boxes = [_shade(it) for it in series], []
    for run in _runs(series, shades):
        left = period.percent(series[run[0]].start_wall_s)
        width = max(period.percent(series[run[-1]].end_wall_s) - left, 0.3)
        if (shade := shades[run[0]]) in shown:
            boxes.append(f'<rect class="{shade}" x="{left}%" width="{width:.2f}%" height="100%"/>')
    return "".join(boxes)


def _time_axis(period: Period, most: int, top: str) -> str:
    return "".join(
        f'<line x1="{x}%" x2="{x}%" y1="{top}" y2="100%"/>'
        f'<text x="{x}%" y="100%" dy="1.2em" text-anchor="{"end" if x > 94 else "middle"}">'
        f"{label}</text>"
        for x, label in period.ticks(most)
    )


def _figure(title: str, drawing: str) -> str:
    return f'<figure><figcaption>{title}</figcaption><svg role="img">{drawing}</svg></figure>'


def _curve(
    series: Sequence[Interval],
    values: Sequence[float | None],
    period: Period,
    lines: Mapping[int, float],
    least_range: float,
) -> str:
    """With its scale, and the limits up to the first that was not reached.

    The scale spans at least `least_range`, so that mere scatter does not look like a change.
    """
    known = [it for it in values if it is not None]
    reached = sum(limit <= max(known) for limit in lines.values())
    lines = dict(sorted(lines.items(), key=lambda it: it[1])[: reached + 1])
    low, high = min(*known, *lines.values(), math.inf), max(*known, *lines.values(), -math.inf)
    if (lacking := least_range - (high - low)) > 0:
        low = max(low - lacking / 2, 0) if low >= 0 else low - lacking / 2
        high = low + least_range
    power = 10.0 ** math.floor(math.log10((high - low) / 3))
    step = next(it * power for it in (1, 2, 5, 10) if it * power >= (high - low) / 3)
    first, last = math.floor(low / step), math.ceil(high / step)

    def y(value: float) -> float:
        return round(100 * (last - value / step) / (last - first), 1)

    def across(value: float, kind: str) -> str:
        return f'<line class="{kind}" x2="100%" y1="{y(value)}%" y2="{y(value)}%"/>'

    parts = [
        f'{across(it, "grid")}<text x="-4" y="{y(it)}%" dy=".35em" text-anchor="end">{it:g}</text>'
        for it in (tick * step for tick in range(first, last + 1))
    ]
    path = ""
    for run in _runs(series, [it is None for it in values]):
        points = [
            f"{period.percent(series[at].start_wall_s + series[at].span_s / 2)} {y(value)}"
            for at in run
            if (value := values[at]) is not None
        ]
        path += f"M{' '.join(points)}h0" if points else ""
    box = 'viewBox="0 0 100 100" preserveAspectRatio="none"'
    parts.append(f'<svg {box}><path d="{path}"/></svg>')
    free = 0.0
    for stage, limit in reversed(lines.items()):
        place = max(y(limit) - 3, _WORD_PERCENT)
        if place - _WORD_PERCENT >= free:  # a limit whose word has no room is left out
            word = (
                f'<text class="word" x="3" y="{(free := place):.1f}%">{STAGE_WORDS[stage]}</text>'
            )
            parts.append(across(limit, "limit") + word)
    return "".join(parts)
