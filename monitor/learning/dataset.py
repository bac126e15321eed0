"""Reading a data set laid out as DIR/<label>/[<condition>/]<files>."""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from monitor.capture.health import is_one_colour
from monitor.capture.listing import IMAGES, SUFFIXES, TABLES, entries, recordings_in
from monitor.capture.temperature_tables import Unit
from monitor.contract import Frame, Kind
from monitor.errors import InputError
from monitor.learning.example_store import MAX_BYTES, ExampleStore
from monitor.learning.model import Example, Progress
from monitor.records import HEALTHY, Window

HOP_S = 0.5

_LAYOUT = "Lay the data out as DIR/<label>/[<condition>/]<files>."


@dataclass(frozen=True, slots=True)
class FileOptions:
    """How files become windows and frames."""

    hop_s: float = HOP_S
    channel: int | None = None
    """Counted from 1; by default the first that is in use."""
    period_s: float = 1.0
    """The time between the frames taken from a video."""
    kelvin_per_count: float | None = None
    sample_rate: int | None = None
    temperature_unit: Unit | None = None

    def read(self, kind: Kind, path: Path) -> Iterator[Window] | Iterator[Frame]:
        if kind == "acoustic":
            from monitor.capture.audio_files import read_windows

            return read_windows(
                path, hop_s=self.hop_s, channel=self.channel, sample_rate=self.sample_rate
            )
        from monitor.capture.frame_files import read_frames

        return read_frames(
            path,
            period_s=self.period_s,
            kelvin_per_count=self.kelvin_per_count,
            unit=self.temperature_unit,
        )


@dataclass(frozen=True, slots=True)
class LabelledFile:
    path: Path
    label: str
    condition: str


def is_blank(data: Window | Frame) -> bool:
    """Whether this is a flat line or a picture of one colour, which say nothing of a machine."""
    return is_one_colour(data) if isinstance(data, Frame) else data.is_flat


def list_files(kind: Kind, folder: Path) -> list[LabelledFile]:
    """Every recording of this kind with its label and condition, in time order."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder. {_LAYOUT}")
    files = []
    for place in entries(folder):
        if not place.is_dir():
            if place.suffix.lower() in SUFFIXES[kind]:
                raise InputError(f"{place}: has no label, as it is in no label's folder. {_LAYOUT}")
            continue
        name = unicodedata.normalize("NFC", place.name).strip()
        label = HEALTHY if name.casefold() == HEALTHY else name
        for path in recordings_in(place, kind):
            parts = path.relative_to(place).parts
            files.append(LabelledFile(path, label, parts[0] if len(parts) > 1 else ""))
    labels = {file.label for file in files}
    if len(labels) < 2:
        found = f"only the label {labels.pop()!r}" if labels else "no label"
        raise InputError(
            f"{folder}: has {kind} recordings for {found}, and a model needs two labels. {_LAYOUT} "
            "With no recordings of faults, run without a model: the daemon learns a baseline."
        )
    return files


def load_examples(
    kind: Kind,
    folder: Path,
    file_options: FileOptions = FileOptions(),
    *,
    progress: Progress | None = None,
    max_bytes: int | None = None,
) -> list[Example[Any]]:
    """All windows or frames but the blank ones. The error for bad files names every one.

    A sound file or video is one recording, and so are the still images of one folder.
    """
    files = list_files(kind, folder)
    store = ExampleStore(max_bytes or MAX_BYTES[kind])
    problems = []
    for number, file in enumerate(files):
        still = kind == "thermal" and file.path.suffix.lower() in IMAGES | TABLES | {".fff"}
        recording = str(file.path.parent if still else file.path)
        used = False
        try:
            for data in file_options.read(kind, file.path):
                if not is_blank(data):
                    offset_s = float(number) if still else data.offset_s
                    place = file.label, file.condition, recording, offset_s, str(file.path)
                    store.add(Example(data, *place))
                    used = True
            if not used:
                raise InputError(f"{file.path}: is blank. Check the sensor and record it again.")
        except InputError as error:
            problems.append(str(error))
        if progress:
            progress("Reading", number + 1, len(files))
    if problems:
        raise InputError("\n".join([*problems, "Mend or remove these files, then try again."]))
    return store.examples
