"""Labelled clips as DIR/<label>/<condition>/<files>, with a table of how each got its label."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import soundfile
import soxr

from monitor.alarms.teardown import label_of
from monitor.capture.image_files import encode_image
from monitor.contract import Frame, Samples
from monitor.outputs.evidence.entries import Entry
from monitor.outputs.evidence.labels import Labelled, labelled
from monitor.outputs.evidence.schedule import SAME_SPEED
from monitor.outputs.recent import PAUSE_SAMPLES
from monitor.outputs.spreadsheet import as_text
from monitor.records import RATE_HZ
from monitor.thermal.training import MIN_FRAMES

TABLE = "labels.csv"
_COLUMNS = "file,label,why,sensor,time,kind,stage,rpm,work,work_time,who,found,note,evidence"
_UNREADABLE = "Its file is damaged, or holds under a second of steady running."


@dataclass(frozen=True, slots=True)
class Exported:
    clip: Labelled
    file: Path | None = None
    """Below the data set's folder. None for a clip that was left out."""


def write_data_set(entries: Sequence[Entry], folder: Path) -> list[Exported]:
    """Of one asset's entries. Raises OSError."""
    clips = list(_trainable(list(labelled(entries))))
    conditions = _conditions(it.entry.record["rpm"] for it in clips if it.label)
    exported = []
    for clip in clips:
        files = []
        if clip.label:
            # A record may have been edited, and must still name one folder.
            place = folder / label_of(clip.label) / conditions[clip.entry.record["rpm"]]
            files = [it.relative_to(folder) for it in _write(clip, place)]
            clip = clip if files else _left_out(clip, _UNREADABLE)
        exported += [Exported(clip, file) for file in files] or [Exported(clip)]
    # The mark makes a spreadsheet read it as UTF-8.
    with (folder / TABLE).open("w", encoding="utf-8-sig", newline="") as table:
        csv.writer(table).writerows([_COLUMNS.split(","), *map(_row, exported)])
    return exported


def _left_out(clip: Labelled, why: str) -> Labelled:
    return replace(clip, label=None, why=why, work=None)


def _trainable(clips: Sequence[Labelled]) -> Iterator[Labelled]:
    """Leave out the frames for which `train` would refuse all the others."""
    thermal = [it for it in clips if it.label and it.sensor == "thermal"]
    settings = {it.entry.name: _setting(it.entry.frame()) for it in thermal}
    newest = next(filter(None, reversed(settings.values())), None)
    counts = Counter(it.label for it in thermal if settings[it.entry.name] == newest)
    for clip in clips:
        if not clip.label or clip.sensor != "thermal":
            yield clip
        elif not (setting := settings[clip.entry.name]):
            yield _left_out(clip, _UNREADABLE)
        elif setting != newest:
            yield _left_out(clip, "The camera or its setting has changed since.")
        elif counts[clip.label] < MIN_FRAMES:
            yield _left_out(clip, f"Its label has fewer than the {MIN_FRAMES} frames to train on.")
        else:
            yield clip


def _setting(frame: Frame | None) -> object:
    return frame and (frame.pixels.shape, frame.pixels.dtype, frame.kelvin_per_count)


def _conditions(rpms: Iterable[float | None]) -> dict[float | None, str]:
    """Each group of nearby speeds is named for its lowest."""
    names: dict[float | None, str] = {None: "unknown_speed"}
    lowest = 0.0
    for rpm in sorted(filter(None, rpms)):
        lowest = lowest if rpm <= lowest * (1 + SAME_SPEED) else rpm
        names[rpm] = f"{lowest:.0f}rpm"
    return names


def _write(clip: Labelled, place: Path) -> Iterator[Path]:
    entry = clip.entry
    stem = f"{entry.name.partition('_')[0]}_{entry.sequence}"
    if clip.sensor == "thermal" and (frame := entry.frame()):
        suffix, content = encode_image(frame)
        place.mkdir(parents=True, exist_ok=True)
        (path := place / f"{stem}{suffix}").write_bytes(content)
        yield path
    if clip.sensor == "acoustic" and (sound := entry.sound()) is not None:
        # A model must know that the microphone heard no higher, or it would refuse that microphone.
        rate_hz = min(entry.record.get("source_rate_hz", RATE_HZ), RATE_HZ)
        running = sound[round(entry.record["running_from_s"] * RATE_HZ) :]
        for number, samples in enumerate(_unbroken(running), 1):
            place.mkdir(parents=True, exist_ok=True)
            if rate_hz < RATE_HZ:
                samples = soxr.resample(samples, RATE_HZ, rate_hz)
            with (path := place / f"{stem}_{number}.wav").open("wb") as file:
                soundfile.write(file, samples, rate_hz, "FLOAT")
            yield path


def _unbroken(sound: Samples) -> Iterator[Samples]:
    """The stretches of a window or more between the pauses that mark missing sound."""
    edges = np.flatnonzero(np.diff(sound == 0, prepend=False, append=False)).reshape(-1, 2)
    start = 0
    for end, until in [*edges[edges[:, 1] - edges[:, 0] >= PAUSE_SAMPLES], (len(sound), 0)]:
        # The samples beside a pause may happen to be zero too.
        if end - start > 0.99 * RATE_HZ:
            yield np.pad(sound[start:end], (0, max(RATE_HZ - (end - start), 0)))
        start = until


def _row(it: Exported) -> list[str]:
    record, work = it.clip.entry.record, it.clip.work.record if it.clip.work else {}
    cells = [it.file, it.clip.label, it.clip.why, it.clip.sensor]
    cells += [record.get(key) for key in ("time", "kind", "stage", "rpm")]
    cells += [work.get(key) for key in ("work", "time", "who", "found", "note")]
    return [as_text("" if cell is None else str(cell)) for cell in (*cells, it.clip.entry.name)]
