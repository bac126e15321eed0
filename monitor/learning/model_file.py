"""A model on disk: one .npz archive of plain arrays, one of which is a JSON header."""

import io
import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from monitor.errors import InputError
from monitor.files import write_atomically
from monitor.learning.model import Arrays, Model
from monitor.registry import registered

FORMAT = "bearing-monitor model"
VERSION = 1
MAX_BYTES = 256 * 2**20

_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, MemoryError),
    *(ValueError, LookupError, TypeError, AttributeError),
)


def save_model(model: Model[Any], path: Path, *, training: dict[str, Any] | None = None) -> None:
    """Write atomically, with a summary of the `training` data. Equal models give equal bytes."""
    settings, arrays = model.export()
    header = {
        "format": FORMAT,
        "version": VERSION,
        "kind": model.kind,
        "preset": model.preset,
        "labels": list(model.labels),
        "settings": settings,
        "training": training or {},
    }
    members: dict[str, Any] = {"header": np.array(json.dumps(header, allow_nan=False)), **arrays}
    np.savez(content := io.BytesIO(), **members)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, content.getvalue())
    except OSError as error:
        raise InputError(
            f"{path}: cannot be written ({error.strerror}). Choose another place."
        ) from None


def load_model(path: Path) -> Model[Any]:
    """The model in a file. Nothing is unpickled."""
    return load_with_header(path)[0]


def load_with_header(path: Path) -> tuple[Model[Any], dict[str, Any]]:
    try:
        header, arrays = _read(path)
        model = registered("models")[header["kind"]].load().restore(header["settings"], arrays)
        # Parts that do not fit together must fail now, and not in a running daemon.
        model.predict(model.sample())
        return model, header
    except OSError as error:
        raise InputError(
            f"{path}: the model cannot be read ({error.strerror}). "
            "Give a file that `bearing-monitor train` wrote."
        ) from None
    except _DAMAGE:
        raise InputError(
            f"{path}: is damaged, or is not a model. Copy it again, "
            "or make one with `bearing-monitor train`."
        ) from None


def _read(path: Path) -> tuple[dict[str, Any], Arrays]:
    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        assert archive.zip is not None
        size = sum(member.file_size for member in archive.zip.infolist())
        if size > MAX_BYTES:
            raise InputError(
                f"{path}: unpacks to {size >> 20} MB, and no model exceeds {MAX_BYTES >> 20} MB. "
                "Give a file that `bearing-monitor train` wrote."
            )
        header = json.loads(archive["header"].item())
        if header["format"] != FORMAT:
            raise ValueError("another format")
        if header["version"] > VERSION:
            raise InputError(
                f"{path}: has model format {header['version']}, newer than the format {VERSION} "
                "that this release reads. Upgrade bearing-monitor, or train the model again."
            )
        arrays = {name: archive[name] for name in archive.files if name != "header"}
    if any(array.dtype.kind == "f" and np.isnan(array).any() for array in arrays.values()):
        raise ValueError("not a number")
    return header, arrays
