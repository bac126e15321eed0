"""Finding recordings in folders, in time order."""

import functools
import logging
import re
from collections.abc import Sequence
from pathlib import Path

from monitor.capture.number_tables import NumberTable
from monitor.contract import Kind
from monitor.errors import InputError

AUDIO = frozenset({".wav", ".wave", ".rf64", ".w64", ".flac", ".ogg", ".oga", ".opus", ".mp3"})
AUDIO |= {".m4a", ".aac", ".aif", ".aiff", ".aifc", ".caf", ".wma", ".amr", ".au", ".mka", ".weba"}
TABLES = frozenset({".csv", ".tsv", ".txt"})
FLIR = frozenset({".fff", ".seq", ".csq"})
IMAGES = frozenset({".png", ".bmp", ".jpg", ".jpeg", ".tif", ".tiff", ".pgm", ".webp"})
VIDEO = frozenset({".mp4", ".m4v", ".mkv", ".avi", ".mov", ".webm", ".wmv", ".mpg", ".ts", ".3gp"})
HIDDEN = (".", "__MACOSX", "@eaDir")
SUFFIXES: dict[Kind, frozenset[str]] = {"acoustic": AUDIO, "thermal": IMAGES | VIDEO | FLIR}
_LEAST_TABLE_BYTES, _MOST_CHANNELS = 8000, 16
_log = logging.getLogger(__name__)


def natural_order(path: Path) -> list[str | int]:
    """A sort key under which `2.png` comes before `10.png`."""
    parts = re.split(r"([0-9]+)", path.name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def entries(folder: Path) -> list[Path]:
    """A folder's content in natural order, without what file managers leave in it."""
    try:
        found = sorted(folder.iterdir())
    except OSError as error:
        raise InputError(f"{folder}: cannot be listed ({error.strerror}).") from None
    kept = [path for path in found if not path.name.startswith(HIDDEN)]
    return sorted(kept, key=natural_order)


def recordings_in(path: Path, kind: Kind) -> list[Path]:
    """A file itself, or every recording of this kind below a folder. The rest is logged."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder. Check the path.")
    if not path.is_dir():
        return [path]
    found: dict[bool, list[Path]] = {True: [], False: []}
    for file in _files_below(path):
        found[_is_recording(file, kind)].append(file)
    if skipped := [str(it.relative_to(path)) for it in found[False]]:
        names = ", ".join(skipped[:5]) + (", ..." if skipped[5:] else "")
        _warn_once(f"{path}: skipped {len(skipped)} file(s) that are no {kind} recordings: {names}")
    return found[True]


def each_recording(paths: Sequence[Path], kind: Kind, problems: list[str]) -> list[Path]:
    """A path that gives none adds to the problems, and the rest go on."""
    files = []
    for path in paths:
        try:
            files += (found := recordings_in(path, kind))
            if not found:
                suffixes = " ".join(sorted(SUFFIXES[kind]))
                problems.append(f"{path}: holds no recordings of this kind, such as {suffixes}.")
        except InputError as error:
            problems.append(str(error))
    return files


def _files_below(folder: Path) -> list[Path]:
    return [
        it
        for entry in entries(folder)
        for it in (_files_below(entry) if entry.is_dir() else [entry])
    ]


def _is_recording(file: Path, kind: Kind) -> bool:
    suffix = file.suffix.lower()
    if suffix in TABLES and file.is_file() and file.stat().st_size >= _LEAST_TABLE_BYTES:
        try:
            table = NumberTable(file)
        except OSError:
            return True  # reading it will name the cause
        if kind == "thermal":
            return table.columns > _MOST_CHANNELS
        is_speed_log = re.fullmatch(r"time_s\W+rpm\s*", table.heading, re.IGNORECASE)
        return 0 < table.columns <= _MOST_CHANNELS and not is_speed_log
    if suffix in VIDEO and kind == "acoustic":
        from monitor.capture.audio_files import is_mute_video

        return not is_mute_video(file)
    return suffix in SUFFIXES[kind]


@functools.lru_cache(maxsize=1024)
def _warn_once(text: str) -> None:
    _log.warning("%s", text)
