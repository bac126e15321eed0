"""A frame beside the healthy one, on one scale and with the hot spot marked."""

from collections.abc import Sequence

import cv2
import numpy as np

from monitor.alarms.messages import clock_time
from monitor.config.assets import Thermal
from monitor.contract import Frame
from monitor.outputs.evidence.drawing import FAINT, MARGIN, WIDTH, Sheet
from monitor.outputs.pictures import (
    Picture,
    Span,
    false_colour,
    mark_regions,
    shared_span,
    show_frame,
)
from monitor.thermal.preprocessing import crop
from monitor.thermal.temperature import measure

_GAP = 12
_MOST_HEIGHT = 540


def draw_frames(
    asset: str, thermal: Thermal | None, frames: Sequence[tuple[float, Frame]]
) -> Picture:
    """Each frame comes with its time. Of two, the first is the healthy one."""
    sheet = Sheet(asset, 1000)
    sheet.paragraph(asset, size=34, bold=True)
    span_c = shared_span((frame for _, frame in frames), thermal)
    width = (WIDTH - 2 * MARGIN + _GAP) // len(frames) - _GAP
    top = sheet.y + 70
    for index, (wall_s, frame) in enumerate(frames):
        left = MARGIN + index * (width + _GAP)
        words = ["Healthy"] if index < len(frames) - 1 else []
        words += _hot_spot(frame, thermal)
        sheet.text(", ".join(words) or "This frame", left, top - 40, bold=True)
        sheet.text(clock_time(wall_s), left, top - 12, FAINT)
        picture = _marked(frame, thermal, span_c, width)
        sheet.picture[top : top + len(picture), left : left + picture.shape[1]] = picture
        sheet.y = max(sheet.y, top + len(picture) + 10)
    if span_c:
        _draw_scale(sheet, *span_c)
    shows = {
        "Green: the bearing.": thermal and thermal.roi,
        "Blue: the reference.": thermal and thermal.reference_roi,
        "Ring: the hot spot.": frames[-1][1].pixels.ndim == 2,
        "The camera gives no degrees, and each frame has its own scale.": not span_c,
    }
    sheet.paragraph(" ".join(words for words, shown in shows.items() if shown), FAINT)
    return sheet.finished()


def _hot_spot(frame: Frame, thermal: Thermal | None) -> list[str]:
    """As the alerts measure it."""
    roi = thermal.roi if thermal else None
    if not frame.kelvin_per_count or min(crop(frame.pixels, roi).shape) < 3:
        return []
    return [f"{measure(frame.pixels, frame.kelvin_per_count, roi, None).hot_spot_c:.1f} °C"]


def _marked(frame: Frame, thermal: Thermal | None, span_c: Span | None, width: int) -> Picture:
    shown, (rows, columns) = show_frame(frame, thermal, span_c), frame.pixels.shape[:2]
    zoom = min(width / columns, _MOST_HEIGHT / rows)
    size = max(round(columns * zoom), 1), max(round(rows * zoom), 1)
    picture = np.asarray(cv2.resize(shown.picture, size, interpolation=cv2.INTER_AREA), np.uint8)
    if thermal:
        mark_regions(picture, frame, thermal)
    if shown.hot_spot:
        centre = [round((value + 0.5) * zoom) for value in shown.hot_spot]
        for colour, thickness in (((0, 0, 0), 5), ((255, 255, 255), 2)):
            cv2.circle(picture, centre, 12, colour, thickness, cv2.LINE_AA)
    return picture


def _draw_scale(sheet: Sheet, low_c: float, high_c: float) -> None:
    """Whatever is hotter than the region, such as a pipe, has the brightest colour too."""
    y = sheet.y + 22
    left = sheet.text(f"{low_c:.0f} °C", MARGIN, y) + 12
    label = f"{high_c:.0f} °C or more"
    right = sheet.text(label, WIDTH - MARGIN, y, align=1) - sheet.width_of(label) - 12
    sheet.picture[y - 18 : y + 2, left:right] = false_colour(np.linspace(0, 1, right - left)[None])
    sheet.y = y + 14
