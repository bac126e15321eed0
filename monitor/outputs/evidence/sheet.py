"""The picture that goes with an alert: the spectrum against its baseline, and the fault lines."""

import textwrap
from collections.abc import Mapping

import cv2
import numpy as np

from monitor.alarms.records import Alert, SpectrumView
from monitor.outputs.evidence.drawing import (
    FAINT,
    INK,
    Chart,
    Colour,
    round_ticks,
    text,
    text_width,
)
from monitor.outputs.payloads import timestamp
from monitor.outputs.pictures import Picture, false_colour

_WIDTH, _MARGIN, _LEFT = 1200, 32, 96
_CHART_HEIGHT = 250
_LABEL_ROWS = 4
_BLUE: Colour = (200, 105, 25)
_RED: Colour = (50, 45, 205)
_PALE_RED: Colour = (218, 218, 253)
_GREY: Colour = (175, 165, 158)
_STATE_COLOURS = {"alarm": _RED, "warning": (0, 125, 205), "ok": (80, 140, 30)}
_DECADE_TICKS_HZ = (20, 50, 100, 200, 500, 1000, 2000, 5000, 10_000)


def draw_sheet(asset: str, alert: Alert, view: SpectrumView) -> Picture:
    lines = textwrap.wrap(alert.message, 135, max_lines=6)
    top = 100 + 24 * len(lines)
    picture = np.full((top + 2 * _CHART_HEIGHT + 250, _WIDTH, 3), 255, np.uint8)
    colour = _STATE_COLOURS.get(alert.state, FAINT)
    picture[:8] = colour
    end = text(picture, alert.state.upper(), _MARGIN, 54, colour, size=0.95, bold=True)
    text(picture, asset[:48], end + 18, 54, size=0.95, bold=True)
    time = timestamp(alert.at.wall_s)[:19].replace("T", " ")
    text(picture, f"{time} UTC", _WIDTH - _MARGIN, 52, FAINT, align=1)
    for row, line in enumerate(lines):
        text(picture, line, _MARGIN, 90 + 24 * row)
    _draw_spectrum(picture, top + 20, view)
    _draw_envelope(picture, top + _CHART_HEIGHT + 110, view, alert.fault)
    return picture


def add_scale(picture: Picture, low_c: float, high_c: float) -> Picture:
    """A false-colour frame with the temperatures of its colours beneath it."""
    width = picture.shape[1]
    strip = np.full((36, width, 3), 255, np.uint8)
    if width > 200:
        strip[11:25, 80:-80] = false_colour(np.linspace(0, 1, width - 160)[np.newaxis])
    text(strip, f"{low_c:.1f} °C", 8, 24)
    text(strip, f"{high_c:.1f} °C", width - 8, 24, align=1)
    return np.vstack([picture, strip])


def _box(top: int) -> tuple[int, int, int, int]:
    return _LEFT, top, _WIDTH - _MARGIN - 16, top + _CHART_HEIGHT


def _draw_spectrum(picture: Picture, top: int, view: SpectrumView) -> None:
    hz, now, healthy = view.bands_hz, view.levels_db, view.baseline_db
    text(picture, "Spectrum", _MARGIN, top, size=0.65, bold=True)
    legend = [("now", _BLUE)]
    if healthy is not None:
        legend += [("healthy baseline", _GREY), ("above the baseline", _PALE_RED)]
    x = 200
    for label, colour in legend:
        cv2.rectangle(picture, (x, top - 9), (x + 18, top - 2), colour, cv2.FILLED)
        x = text(picture, label, x + 26, top, FAINT) + 28
    levels = now if healthy is None else np.concatenate([now, healthy])
    high = float(levels.max()) + 4
    span_db = max(float(levels.min()) - 4, high - 100), high
    chart = Chart(picture, _box(top + 18), (float(hz[0]), float(hz[-1])), span_db, logarithmic=True)
    if healthy is not None:
        chart.fill(hz, healthy, np.maximum(now, healthy), _PALE_RED)
    chart.grid(tick for tick in _DECADE_TICKS_HZ if hz[0] <= tick <= hz[-1])
    if healthy is not None:
        chart.line(hz, healthy, _GREY, 2)
    chart.line(hz, now, _BLUE, 2)


def _draw_envelope(picture: Picture, top: int, view: SpectrumView, fault: str | None) -> None:
    text(picture, "Envelope spectrum", _MARGIN, top, size=0.65, bold=True)
    hz, db = view.envelope_hz, view.envelope_db
    if len(hz) < 2:
        text(picture, "none yet", 240, top, FAINT)
        return
    note = "height above the noise floor; a damaged part repeats at its marked rate"
    if not view.lines_hz:
        note = "height above the noise floor; set rpm and bearing to mark the fault lines"
    text(picture, note, 240, top, FAINT)
    span_hz = 0, float(hz[-1])
    chart = Chart(picture, _box(top + 88), span_hz, (0, max(20, float(db.max()) + 3)))
    chart.grid(round_ticks(*span_hz, 10))
    _mark_lines(chart, view.lines_hz, fault)
    chart.line(hz, db, _BLUE)


def _mark_lines(chart: Chart, lines_hz: Mapping[str, float], fault: str | None) -> None:
    """Labels step up towards the left, so that no line runs through one."""
    top_hz = chart.span_hz[1]
    row, next_x = 0, 2 * _WIDTH
    for name, hz in sorted(lines_hz.items(), key=lambda line: -line[1]):
        if not 0 < hz <= top_hz:
            continue
        named, x = name == fault, round(float(chart.x(hz)))
        label = f"{name.replace('_', ' ')} {hz:.1f} Hz"
        width = text_width(label, 0.5, bold=named) + 12
        row, next_x = (row + 1) % _LABEL_ROWS if x + width > next_x else 0, x
        y = chart.box[1] - 6 - 18 * row
        left = x + 6 - (width if x + width > _WIDTH else 0)
        text(chart.picture, label, left, y, _RED if named else INK, size=0.5, bold=named)
        cv2.line(chart.picture, (x, y - 12), (x, chart.box[3]), _RED if named else _GREY)
        if named:
            for harmonic in np.arange(2 * hz, top_hz, hz):
                chart.line([harmonic] * 2, chart.span_db, _PALE_RED, 3)
