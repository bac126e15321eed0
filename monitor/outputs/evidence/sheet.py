"""The picture that goes with an alert: the spectrum against its baseline, and the fault lines."""

from collections.abc import Sequence

import cv2
import numpy as np

from monitor.alarms.messages import clock_time
from monitor.alarms.records import Alert, SpectrumView
from monitor.detectors.fault_lines import FaultLine
from monitor.outputs.evidence.drawing import (
    FAINT,
    INK,
    MARGIN,
    WIDTH,
    Chart,
    Colour,
    Sheet,
    round_ticks,
)
from monitor.outputs.pictures import Picture

_LEFT = 80
_CHART_HEIGHT = 220
_ROW = 26
_SHORTEST_LABEL = 24
_MOST_LINES = 8
"""Two bearings' worth. More would hide the spectrum."""
_BLUE: Colour = (200, 105, 25)
_RED: Colour = (50, 45, 205)
_PALE_RED: Colour = (218, 218, 253)
_GREY: Colour = (175, 165, 158)
_STATE_COLOURS = {"alarm": _RED, "warning": (0, 105, 185), "ok": (80, 140, 30)}
_DECADE_TICKS_HZ = (20, 50, 200, 500, 2000, 5000)


def draw_sheet(asset: str, alert: Alert, view: SpectrumView) -> Picture:
    sheet = Sheet(" ".join([asset, alert.message, *(it.bearing or "" for it in view.lines)]), 2000)
    colour = _STATE_COLOURS.get(alert.state, FAINT)
    sheet.picture[:10] = colour
    sheet.paragraph(asset, size=34, bold=True)
    sheet.paragraph(f"{alert.state.upper()}, {clock_time(alert.at.wall_s)}", colour, bold=True)
    sheet.y += 8
    sheet.paragraph(alert.message.removeprefix(f"{asset}: ").replace("`", ""), most_lines=10)
    _draw_spectrum(sheet, view)
    _draw_envelope(sheet, view)
    return sheet.finished()


def _heading(sheet: Sheet, words: str) -> None:
    sheet.y += 20
    sheet.paragraph(words, size=26, bold=True)


def _box(sheet: Sheet) -> tuple[int, int, int, int]:
    """The place for the next chart."""
    top = sheet.y + 12
    sheet.y = top + _CHART_HEIGHT + 30
    return _LEFT, top, WIDTH - MARGIN - 16, top + _CHART_HEIGHT


def _draw_spectrum(sheet: Sheet, view: SpectrumView) -> None:
    hz, now, healthy = view.bands_hz, view.levels_db, view.baseline_db
    _heading(sheet, "Spectrum, in dBFS for each band")
    legend = [("now", _BLUE)]
    if healthy is not None:
        legend += [("healthy", _GREY), ("louder than healthy", _PALE_RED)]
    x, sheet.y = MARGIN, sheet.y + _ROW
    for label, colour in legend:
        cv2.rectangle(sheet.picture, (x, sheet.y - 16), (x + 22, sheet.y - 6), colour, cv2.FILLED)
        x = sheet.text(label, x + 30, sheet.y - 4, FAINT) + 28
    levels = now if healthy is None else np.concatenate([now, healthy])
    high = float(np.nanmax(levels)) + 4
    span_db = max(float(np.nanmin(levels)) - 4, high - 100), high
    chart = Chart(sheet, _box(sheet), (float(hz[0]), float(hz[-1])), span_db, logarithmic=True)
    if healthy is not None:
        chart.fill(hz, healthy, np.maximum(now, healthy), _PALE_RED)
    chart.grid(tick for tick in _DECADE_TICKS_HZ if hz[0] <= tick <= hz[-1])
    if healthy is not None:
        chart.line(hz, healthy, _GREY, 2)
    chart.line(hz, now, _BLUE, 2)


def _draw_envelope(sheet: Sheet, view: SpectrumView) -> None:
    _heading(sheet, "Envelope spectrum, in dB over its floor")
    hz, db = view.envelope_hz, view.envelope_db
    if len(hz) < 2 or not db.any():
        sheet.paragraph("It needs a longer stretch of running than has been heard.", FAINT)
        return
    found = next((line for line in view.lines if line.found), None)
    lines = [line for line in view.lines if not found or line.bearing == found.bearing]
    lines = sorted((it for it in lines[:_MOST_LINES] if 0 < it.hz <= hz[-1]), key=lambda it: it.hz)
    if found:
        where = f" of bearing {found.bearing}" if found.bearing else ""
        sheet.paragraph(f"Red: the damaged part{where}, and its multiples.", FAINT)
    elif lines:
        sheet.paragraph("A damaged part would knock at its marked rate.", FAINT)
    else:
        sheet.paragraph("No fault line is marked, as that needs the bearing and its speed.", FAINT)
    top_hz = min(float(hz[-1]), 3.5 * lines[-1].hz if lines else np.inf)
    shown, labels_top = hz <= top_hz, sheet.y + 6
    sheet.y += _ROW * len(lines)
    chart = Chart(sheet, _box(sheet), (0, top_hz), (0, max(20, float(db[shown].max()) + 3)))
    chart.grid(round_ticks(0, top_hz, 6))
    for multiple in np.arange(2 * found.hz, top_hz, found.hz) if found else ():
        chart.line([multiple] * 2, chart.span_db, _PALE_RED, 5)
    _mark_lines(chart, lines, labels_top)
    chart.line(hz[shown], db[shown], _BLUE, 2)


def _mark_lines(chart: Chart, lines: Sequence[FaultLine], top: int) -> None:
    """Each label has a row of its own, the lowest rate at the top, so that none covers another."""
    sheet, several = chart.sheet, len({line.bearing for line in lines}) > 1
    places = [(it, round(float(chart.x(it.hz))), top + _ROW * row) for row, it in enumerate(lines)]
    for line, x, y in places:
        cv2.line(sheet.picture, (x, y), (x, chart.box[3]), _RED if line.found else _GREY, 2)
    for line, x, y in places:
        label = f"{line.fault.replace('_', ' ')} {line.hz:.1f} Hz"
        label += f" ({line.bearing})" if several else ""
        while sheet.width_of(label, 20) > WIDTH - x - 12 and len(label) > _SHORTEST_LABEL:
            label = f"{label.removesuffix('...')[:-1]}..."
        colour = _RED if line.found else INK
        sheet.text(label, x + 6, y + 18, colour, size=20, bold=line.found)
