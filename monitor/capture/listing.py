"""Finding recordings in folders, in time order."""

import re
from pathlib import Path

from monitor.contract import Kind
from monitor.errors import InputError

AUDIO = frozenset({".wav", ".wave", ".rf64", ".w64", ".flac", ".ogg", ".oga", ".opus", ".mp3"})
IMAGES = frozenset({".png", ".bmp", ".jpg", ".jpeg", ".tif", ".tiff", ".pgm", ".webp"})
VIDEO = frozenset({".mp4", ".m4v", ".mkv", ".avi", ".mov", ".webm", ".wmv", ".mpg", ".ts"})
HIDDEN = (".", "__MACOSX", "@eaDir")
SUFFIXES: dict[Kind, frozenset[str]] = {"acoustic": AUDIO, "thermal": IMAGES | VIDEO}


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
    """A file itself, or every recording of this kind below a folder."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder. Check the path.")
    if not path.is_dir():
        return [path]
    return [
        found
        for entry in entries(path)
        if entry.is_dir() or entry.suffix.lower() in SUFFIXES[kind]
        for found in recordings_in(entry, kind)
    ]
