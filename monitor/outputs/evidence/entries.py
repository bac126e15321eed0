"""Reading the evidence folder, in which each entry is a subfolder with a record."""

import contextlib
import json
import os
import re
import wave
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2

from monitor.contract import Frame, Kind, Samples
from monitor.outputs.evidence.sound import read_listening_copy
from monitor.times import parse_time

RECORD = "alert.json"
FILES = {
    "audio.wav": "audio",
    "listen.wav": "listen",
    "spectrum.png": "spectrum",
    "frame.png": "frame",
    "raw.tiff": "raw_frame",
    "raw.png": "raw_frame",
}
"""Every file beside the record, with its key in an alert's `evidence`."""
FOLDER_PATTERN = r"[0-9]{8}T[0-9]{6}Z_[A-Za-z0-9_-]+"
ALERTS = ("machine", "worsening")
BLOCK_BYTES = 4096


@dataclass(frozen=True, slots=True)
class Entry:
    """One alert, one sensor's healthy or daily clip, or a note of work.

    One whose record a power failure has cut off has only its path and size.
    """

    path: Path
    size: int
    record: Mapping[str, Any] = field(default_factory=dict)
    files: Mapping[str, str] = field(default_factory=dict)
    """The name of each file, by its key."""
    sequence: int = 0
    """The order of writing. The wall clock may step, so it cannot give that."""
    asset: str | None = None
    kind: str | None = None
    """One of ALERTS, `healthy`, `daily` or `work`."""
    wall_s: float = 0
    episode: int | None = None
    """The sequence of the first entry of its warning or alarm, or None outside one."""
    day: int = 0
    """A daily clip's number among those of its sensor."""

    @classmethod
    def of(cls, path: Path, size: int, record: Mapping[str, Any], names: Sequence[str]) -> "Entry":
        return cls(
            path,
            size,
            record,
            {FILES[name]: name for name in names if name in FILES},
            int(record["sequence"]),
            str(record["asset"]),
            str(record["kind"]),
            parse_time(record["time"]),
            record["episode"] and int(record["episode"]),
            int(record.get("day", 0)),
        )

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def sensor(self) -> Kind | None:
        """A clip's. An alert holds all that worked."""
        return self.record.get("sensor")

    @property
    def ends_life(self) -> bool:
        return self.record.get("work") == "replaced"

    def sound(self) -> Samples | None:
        """At its true level. None if there is none, or it cannot be read."""
        with contextlib.suppress(OSError, EOFError, LookupError, RuntimeError, wave.Error):
            if "audio" not in self.files:
                gain = 10 ** (self.record["gain_db"] / 20)
                return read_listening_copy(self.path / self.files["listen"], gain)
            import soundfile  # only `export` reads an alert's sound

            return soundfile.read(self.path / self.files["audio"], dtype="float32")[0]
        return None

    def frame(self) -> Frame | None:
        """As the camera gave it. None if there is none, or it cannot be read."""
        name = self.files.get("raw_frame")
        pixels: Any = name and cv2.imread(str(self.path / name), cv2.IMREAD_UNCHANGED)
        return None if pixels is None else Frame(pixels, self.record.get("kelvin_per_count"))


def on_disk(size: int) -> int:
    return -(-size // BLOCK_BYTES) * BLOCK_BYTES


def entry_names(folder: Path) -> list[str]:
    """The subfolders that are named like entries."""
    if not folder.is_dir():
        return []
    with os.scandir(folder) as found:
        names = [it.name for it in found if it.is_dir(follow_symlinks=False)]
    return list(filter(re.compile(FOLDER_PATTERN).fullmatch, names))


def read_entry(path: Path) -> Entry:
    size = BLOCK_BYTES
    try:
        sizes = {file.name: on_disk(file.lstat().st_size) for file in path.iterdir()}
        size += sum(sizes.values())
        return Entry.of(path, size, json.loads((path / RECORD).read_bytes()), list(sizes))
    except (OSError, ValueError, LookupError, TypeError):
        return Entry(path, size)


def kept(folder: Path, asset: str) -> list[Entry]:
    """An asset's entries, oldest first, and under its earlier names too. This reads the disk."""
    every = (read_entry(folder / name) for name in entry_names(folder))
    own = (entry for entry in every if entry.asset == asset)
    return sorted(own, key=lambda entry: entry.sequence)


def healthy(entries: Sequence[Entry], sensor: Kind) -> Entry | None:
    """Of one asset's entries, the sensor's healthy clip of the bearing that is in it now."""
    for entry in reversed(entries):
        if entry.ends_life:
            break
        if (entry.kind, entry.sensor) == ("healthy", sensor) and entry.files:
            return entry
    return None
