"""History on the disk: `history.db`, and `history.log` with up to a day of the newest.

A transaction dirties at least five pages, and an appended line one. So batches go to the log until
it is full, and then all at once into the database. Each line names the database's generation, which
every transaction changes, so no crash or reader counts a batch twice.
"""

import base64
import contextlib
import json
import math
import os
import sqlite3
import zlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from monitor.errors import InputError
from monitor.storage.events import Event, event_time
from monitor.storage.history_database import (
    INTERVAL_S,
    KEPT_S,
    SCHEMA,
    VERSION,
    Keys,
    Part,
    Transaction,
)
from monitor.storage.history_series import Interval, Row, intervals, step_for

FILE, LOG = "history.db", "history.log"
LOG_BYTES = 256 * 1024
LOCK_PATIENCE_S = 5

_ROWS_OF_SPAN = "rows JOIN assets ON id = asset WHERE name = ? AND span_s = ?"


@dataclass(slots=True)
class Batch:
    """Changes that are written together. The renames come first."""

    renames: list[tuple[str, str]] = field(default_factory=list)
    parts: list[Part] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)

    def former_names(self, asset: str) -> set[str]:
        """The names under which the file holds an asset, until this batch is written."""
        names = {asset}
        for old, new in reversed(self.renames):
            names = names | {old} if new in names else names - {old}
        return names


class HistoryFile:
    """Blocks, so the daemon uses it through `History`. Reading needs no daemon, and writes nothing.

    A read that fails raises InputError. `unwritten` is shown as if it had been written.
    """

    def __init__(self, state_dir: Path) -> None:
        self.path, self._log = state_dir / FILE, state_dir / LOG

    def assets(self) -> list[str]:
        """All that it knows of, also those that have left the config."""
        with self._reading() as (database, logged):
            names = {name for (name,) in database.execute("SELECT name FROM assets")}
        return sorted(names | {part[0] for part in logged})

    def has_before(self, asset: str, wall_s: float) -> bool:
        """Whether one of its intervals starts earlier."""
        query = f"SELECT 1 FROM {_ROWS_OF_SPAN} AND start_s < ?"
        with self._reading() as (database, logged):
            return any(it[0] == asset and it[1] < wall_s for it in logged) or any(
                database.execute(query, (asset, span_s, wall_s)).fetchone() for span_s in KEPT_S
            )

    def series(
        self,
        asset: str,
        since_wall_s: float = -math.inf,
        until_wall_s: float = math.inf,
        points: int | None = None,
        unwritten: Batch | None = None,
    ) -> list[Interval]:
        """The intervals that touch a period, oldest first: about `points` at most, or as stored."""
        unwritten = unwritten or Batch()
        names = unwritten.former_names(asset)
        rows: list[Row] = []
        with self._reading() as (database, logged):
            keys = Keys(database)
            for name in names:
                for span_s in KEPT_S:
                    rows += database.execute(
                        f"SELECT start_s, span_s, entries FROM {_ROWS_OF_SPAN}"
                        " AND start_s > ? AND start_s < ?",
                        (name, span_s, since_wall_s - span_s, until_wall_s),
                    )
            parts = [it for it in logged if it[0] in names]
            rows += [
                (start_s, INTERVAL_S, keys.pack(sums, INTERVAL_S))
                for _, start_s, sums in parts + [it for it in unwritten.parts if it[0] == asset]
                if since_wall_s - INTERVAL_S < start_s < until_wall_s
            ]
            step_s = INTERVAL_S
            if rows and points:
                span_s = max(it[0] + it[1] for it in rows) - min(it[0] for it in rows)
                step_s = max(step_s, step_for(span_s, points))
        return intervals(rows, keys.known, step_s)

    def events(
        self,
        asset: str | None = None,
        since_wall_s: float = -math.inf,
        until_wall_s: float = math.inf,
        limit: int | None = None,
        kinds: Collection[str] | None = None,
        unwritten: Batch | None = None,
    ) -> list[Event]:
        """Those of a period, both ends included, newest first, under the present names."""
        unwritten = unwritten or Batch()
        query, arguments = "wall_s BETWEEN ? AND ?", list[Any]((since_wall_s, until_wall_s))
        for column, among in ("asset", asset and unwritten.former_names(asset)), ("kind", kinds):
            if among is not None:
                query += f" AND {column} IN ({', '.join('?' * len(among))})"
                arguments += among
        found = {}
        with self._reading() as (database, _):
            rows = database.execute(
                f"SELECT id, asset, payload FROM events WHERE {query}"
                " ORDER BY wall_s DESC, rowid DESC LIMIT ?",
                (*arguments, -1 if limit is None else limit),
            ).fetchall()
            for identity, name, payload in reversed(rows):
                for old, new in unwritten.renames:
                    name = new if name == old else name
                with contextlib.suppress(ValueError, TypeError):  # garbled
                    found[identity] = json.loads(payload) | {"asset": name}
        for event in unwritten.events:
            wanted = asset in (None, event["asset"]) and (kinds is None or event["kind"] in kinds)
            if wanted and since_wall_s <= event_time(event) <= until_wall_s:
                found.setdefault(event["id"], event)
        return sorted(found.values(), key=event_time)[::-1][:limit]

    def append(self, parts: Sequence[Part]) -> None:
        """Store sums with the fewest writes. They are on the disk when this returns."""
        with self._connected() as database:
            token = _generation(database)
        # Rows keep no more digits either, and the rest would not compress.
        short = [
            (*place, {key: [float(f"{it:.7g}") for it in pair] for key, pair in sums.items()})
            for *place, sums in parts
        ]
        line = b"\n" + base64.b64encode(zlib.compress(json.dumps([token, short]).encode()))
        if not (token and self._log.exists()) or self._log.stat().st_size + len(line) > LOG_BYTES:
            self.write(Batch(parts=list(parts)))
            return
        with self._log.open("ab") as log:
            log.write(line)
            log.flush()
            os.fdatasync(log.fileno())

    def write(self, batch: Batch) -> None:
        """Put the log and then the whole batch into the database, or nothing."""
        # A long read, such as a backup's, leaves the file cached in blocks of up to 2 MB, and one
        # changed page then dirties a whole block. That made a day's writes twelve times as large.
        with contextlib.suppress(OSError), self.path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        with self._connected(create=True) as database:
            database.execute("PRAGMA synchronous = EXTRA")
            # Debian's default writes zeros over all that is thinned.
            database.execute("PRAGMA secure_delete = OFF")
            database.execute("BEGIN IMMEDIATE")
            transaction = Transaction(database)
            transaction.add_parts(_logged(self._read_log(), _generation(database)))
            for old, new in batch.renames:
                transaction.rename(old, new)
            transaction.add_parts(batch.parts)
            transaction.add_events(batch.events)
            transaction.commit()
        with contextlib.suppress(OSError):  # its lines are of a past generation anyway
            self._log.write_bytes(b"")

    def salvage(self, damaged: Path) -> None:
        """Start a new file with what can be read of an old one. A bad page costs only its part."""
        with self._connected(create=True) as database:

            def copied(table: str, where: str = "1", *arguments: object) -> bool:
                with contextlib.suppress(sqlite3.DatabaseError):
                    query = f"INSERT INTO main.{table} SELECT * FROM old.{table} WHERE {where}"
                    database.execute(query, arguments)
                    return True
                return False

            with contextlib.suppress(sqlite3.DatabaseError):
                database.execute("ATTACH ? AS old", (str(damaged),))
            if not copied("assets"):
                return
            has_keys = copied("keys")
            copied("generation")
            for asset, name in database.execute("SELECT id, name FROM main.assets").fetchall():
                copied("events", "asset = ?", name)
                for span_s in KEPT_S if has_keys else ():
                    copied("rows", "asset = ? AND span_s = ?", asset, span_s)

    def _read_log(self) -> bytes:
        try:
            return self._log.read_bytes()
        except FileNotFoundError:
            return b""

    @contextlib.contextmanager
    def _connected(self, *, create: bool = False) -> Iterator[sqlite3.Connection]:
        """A file that is missing or empty reads as one that holds nothing."""
        # The rollback journal, unlike WAL, lets those read who may not write to the folder.
        real = create or (self.path.exists() and self.path.stat().st_size > 0)
        path = self.path if real else ":memory:"
        with contextlib.closing(sqlite3.connect(path, LOCK_PATIENCE_S, isolation_level=None)) as it:
            (version,) = it.execute("PRAGMA user_version").fetchone()
            if version > VERSION:
                raise InputError(
                    f"{self.path}: has history format {version}, newer than the format {VERSION} "
                    "that this release reads. Upgrade bearing-monitor, or move the file away."
                )
            if version == 0:
                it.executescript(f"BEGIN; {'; '.join(SCHEMA)}; COMMIT")
            yield it

    @contextlib.contextmanager
    def _reading(self) -> Iterator[tuple[sqlite3.Connection, list[Part]]]:
        try:
            log = self._read_log()  # first: the daemon may move it into the database meanwhile
            with self._connected() as database:
                database.execute("BEGIN")
                yield database, _logged(log, _generation(database))
        except PermissionError:
            raise InputError(
                f"{self.path}: permission denied. Use sudo, or join the daemon's group."
            ) from None
        except (sqlite3.Error, OSError) as error:
            raise InputError(f"{self.path}: cannot be read ({error}).") from error


def _generation(database: sqlite3.Connection) -> str:
    return database.execute("SELECT max(token) FROM generation").fetchone()[0]


def _logged(log: bytes, generation: str) -> list[Part]:
    parts: list[Part] = []
    for line in log.split():
        with contextlib.suppress(ValueError, zlib.error):  # torn by a power cut or a full disk
            token, batch = json.loads(zlib.decompress(base64.b64decode(line)))
            parts += batch if token == generation else []
    return parts
