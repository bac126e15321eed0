"""A backup: one ZIP file with a manifest of checksums, the config, the databases and the models."""

import contextlib
import hashlib
import os
import sqlite3
import tempfile
import tomllib
import zipfile
import zlib
from collections.abc import Iterator
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

from pydantic import AwareDatetime, BaseModel

from monitor.alarms.policy import STATE_VERSION
from monitor.baselines.stored import BASELINE_VERSION
from monitor.config.load import state_dir_of
from monitor.config.section import anchored
from monitor.errors import InputError
from monitor.learning import model_file
from monitor.storage import database, history_database, history_file

MANIFEST, CONFIG, STATE, HISTORY = "manifest.json", "config.toml", "state.db", history_file.FILE
FORMATS = {
    "backup": 1,
    STATE: database.VERSION,
    HISTORY: history_database.VERSION,
    "alarms": STATE_VERSION,
    "baselines": BASELINE_VERSION,
    "models": model_file.VERSION,
}
"""The newest that this release reads."""
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, LookupError, ValueError)


class Manifest(BaseModel):
    formats: dict[str, int]
    release: str
    time: AwareDatetime
    sha256: dict[str, str]
    """Of each other member."""
    models: dict[str, str]
    """The member that holds each model, by its path as the config writes it."""


def texts_in(tables: object, key: str = "") -> Iterator[tuple[str, str]]:
    """Each text in a config's tables, with its dotted key."""
    if isinstance(tables, dict):
        for name, value in tables.items():
            yield from texts_in(value, f"{key}.{name}".lstrip("."))
    elif isinstance(tables, str):
        yield key, tables


def models_in(tables: dict[str, Any]) -> list[str]:
    """As they are written, since a relative path must stay beside the config wherever that goes."""
    keys = (".acoustic.model", ".thermal.model")
    return list(dict.fromkeys(text for key, text in texts_in(tables) if key.endswith(keys)))


def read_config(path: Path) -> tuple[bytes, dict[str, Any]]:
    """Unchecked, so that a box whose plugins or devices are missing can still be saved."""
    try:
        return (text := path.read_bytes()), tomllib.loads(text.decode("utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}).") from None
    except ValueError:
        raise InputError(f"{path}: is not valid TOML. `bearing-monitor check` says why.") from None


def write_backup(config: Path, path: Path) -> Manifest:
    """An earlier backup at the path stays until the new one is whole."""
    state_dir, (text, tables) = state_dir_of(config), read_config(config)
    try:
        _refuse_to_replace(path, state_dir)
        with tempfile.TemporaryDirectory(".partial", ".", path.parent) as name:
            folder = Path(name)
            (folder / CONFIG).write_bytes(text)
            _copy_databases(state_dir, folder)
            models = {it: f"model-{number}.npz" for number, it in enumerate(models_in(tables), 1)}
            for written, member in models.items():
                (folder / member).write_bytes(_read_model(written, config))
            return _pack(folder, models, path)
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror}).") from None


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _refuse_to_replace(path: Path, state_dir: Path) -> None:
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        return
    if not (path.is_file() and zipfile.is_zipfile(path) and zipfile.Path(path, MANIFEST).exists()):
        raise InputError(f"{path}: exists, and is no backup. Name another file.")
    if not (state_dir / STATE).exists():
        raise InputError(
            f"{state_dir}: holds no state, so the backup {path} is not replaced. Name another file."
        )


def _read_model(written: str, config: Path) -> bytes:
    try:
        return anchored(Path(written), config.parent.resolve()).read_bytes()
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise InputError(f"{config}: its model {written} cannot be read ({cause}).") from None


def _copy_databases(state_dir: Path, folder: Path) -> None:
    """The history's log is read first, since the daemon may move it into the database meanwhile."""
    source = state_dir / history_file.LOG
    try:
        log = source.read_bytes() if source.exists() else b""
        for name in (STATE, HISTORY):
            if (source := state_dir / name).exists() and source.stat().st_size:
                _copy_database(source, folder / name)
        if log and (folder / HISTORY).exists():
            (folder / history_file.LOG).write_bytes(log)
            history_file.HistoryFile(folder).write(history_file.Batch())
            (folder / history_file.LOG).unlink()
    except PermissionError:
        raise InputError(f"{source}: permission denied. Use sudo.") from None
    except sqlite3.Error as error:
        raise InputError(f"{source}: cannot be copied ({error}), so no backup was made.") from None


def _copy_database(source: Path, target: Path) -> None:
    with (
        contextlib.closing(sqlite3.connect(source, database.LOCK_PATIENCE_S)) as live,
        contextlib.closing(sqlite3.connect(target)) as copy,
    ):
        copy.execute("PRAGMA synchronous = OFF")
        # Take the read lock first: the copy alone would wait for it without end.
        live.executescript("BEGIN; SELECT count(*) FROM sqlite_master")
        live.backup(copy)
        live.rollback()
        if copy.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
            raise sqlite3.DatabaseError("it is damaged")


def _pack(folder: Path, models: dict[str, str], path: Path) -> Manifest:
    members = sorted(folder.iterdir())
    manifest = Manifest(
        formats=FORMATS,
        release=metadata.version("bearing-monitor"),
        time=datetime.now(UTC),
        sha256={member.name: sha256_of(member) for member in members},
        models=models,
    )
    (draft := folder / "draft").touch(0o600)
    with draft.open("wb") as file:
        # A box without a clock may date its files before 1980, where ZIP's dates begin.
        with zipfile.ZipFile(
            file, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
        ) as archive:
            archive.writestr(zipfile.ZipInfo(MANIFEST), manifest.model_dump_json(indent=2))
            for member in members:
                archive.write(member, member.name)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
    return manifest
