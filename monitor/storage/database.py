"""The state file: one SQLite table of records, each named by a kind and a key."""

import contextlib
import itertools
import sqlite3
from collections.abc import Mapping
from pathlib import Path

from monitor.errors import InputError

VERSION = 1
LOCK_PATIENCE_S = 20
Records = dict[tuple[str, str], bytes]


def read_records(path: Path, records: Records) -> None:
    """Add the file's records. If it is damaged, those before the damage are still added."""
    if not path.exists():
        return
    with contextlib.closing(sqlite3.connect(path, timeout=LOCK_PATIENCE_S)) as database:
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if version > VERSION:
            raise InputError(
                f"{path}: has state format {version}, newer than the format {VERSION} that this "
                "release reads. Upgrade bearing-monitor, or choose another state_dir."
            )
        if version == 0 and not database.execute("SELECT 1 FROM sqlite_master").fetchall():
            return
        for kind, key, value in database.execute("SELECT kind, key, value FROM records"):
            if not (isinstance(kind, str) and isinstance(key, str) and isinstance(value, bytes)):
                raise sqlite3.DatabaseError("a record is garbled")
            records[kind, key] = value
        if database.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
            raise sqlite3.DatabaseError("the integrity check fails")


def write_records(path: Path, changes: Mapping[tuple[str, str], bytes | None]) -> None:
    """Apply all changes or none, and return once they are on the disk. None deletes."""
    # The default rollback journal, unlike WAL, leaves a file that opens on a read-only disk.
    with contextlib.closing(sqlite3.connect(path, timeout=1, isolation_level=None)) as database:
        database.execute("PRAGMA synchronous = EXTRA")
        database.execute("BEGIN IMMEDIATE")
        if database.execute("PRAGMA user_version").fetchone() == (0,):
            database.execute(
                "CREATE TABLE records"
                " (kind TEXT NOT NULL, key TEXT NOT NULL, value BLOB NOT NULL, UNIQUE (kind, key))"
            )
            database.execute(f"PRAGMA user_version = {VERSION}")
        for name, value in changes.items():
            if value is None:
                database.execute("DELETE FROM records WHERE kind = ? AND key = ?", name)
            else:
                database.execute(
                    "INSERT INTO records VALUES (?, ?, ?)"
                    " ON CONFLICT (kind, key) DO UPDATE SET value = excluded.value",
                    (*name, value),
                )
        database.execute("COMMIT")


def is_damage(error: Exception) -> bool:
    """Whether the file itself is at fault, and not the disk or its permissions."""
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
    damage = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
    return not isinstance(error, OSError) and code in damage


def set_aside(path: Path) -> Path:
    """Move a file that cannot be used, with its journal, to a name that is still free."""
    names = (path.with_name(f"{path.name}.damaged-{number}") for number in itertools.count(1))
    kept = next(name for name in names if not name.exists())
    with contextlib.suppress(FileNotFoundError):
        Path(f"{path}-journal").rename(f"{kept}-journal")
    path.rename(kept)
    return kept
