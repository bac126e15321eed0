"""History on the disk: `history.db`, and `history.log` with up to a day of the newest.

A transaction dirties at least five pages, and an appended line one. So batches go to the log until
it is full, and then all at once into the database. Each line names the database's generation, which
every transaction changes, so no crash or reader counts a batch twice.

Rows are thinned by how long their asset has been watched since, and never by their date. So a wrong
clock can misdate the present, but cannot touch the past.
"""

import base64
import contextlib
import json
import math
import os
import sqlite3
import uuid
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from typing import Any

from monitor.errors import InputError
from monitor.storage.history_series import Interval, Row, intervals, pack, step_for, unpack
from monitor.storage.history_sums import Sums, merged, watched_s

Event = dict[str, Any]
"""The payload of an alert or a notice, or an action. It has `id`, `kind`, `time` and `asset`."""
Part = tuple[str, int, Sums]
"""An asset, the start of one of its shortest intervals, and sums to add to it."""

VERSION = 1
FILE, LOG = "history.db", "history.log"
DAY_S = 86_400
INTERVAL_S = 300
KEPT_S = {INTERVAL_S: 8 * DAY_S, 3600: 92 * DAY_S, 21_600: 1830 * DAY_S}
"""For each span of a row, how much watched time passes before it is thinned or deleted."""
KEPT_ACTIONS, KEPT_EVENTS = 2000, 300
"""For each asset. Each other kind of event has its own, so a flapping sensor ousts no alarm."""
LOG_BYTES = 256 * 1024
MOST_KEYS, MOST_TEXT_KEYS = 60_000, 1000
LOCK_PATIENCE_S = 5

_ROWS_OF_SPAN = "rows JOIN assets ON id = asset WHERE name = ? AND span_s = ?"
_SCHEMA = (
    "CREATE TABLE generation AS SELECT '' AS token",
    "CREATE TABLE keys (number INTEGER PRIMARY KEY, key TEXT NOT NULL)",
    "CREATE TABLE assets (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, watched_s REAL)",
    "CREATE TABLE rows (asset INTEGER, span_s INTEGER, start_s INTEGER, watched_s INTEGER,"
    " entries BLOB NOT NULL, PRIMARY KEY (asset, span_s, start_s)) WITHOUT ROWID",
    "CREATE TABLE events (id TEXT UNIQUE, asset TEXT, kind TEXT, wall_s REAL, payload TEXT)",
    "CREATE INDEX events_of_asset ON events (asset, wall_s)",
    f"PRAGMA user_version = {VERSION}",
)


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


def event_time(event: Event) -> float:
    return datetime.fromisoformat(event["time"]).timestamp()


def identified(event: Event) -> Event:
    """An action gets an `id` from what it is, so that one that is added again counts once."""
    what = json.dumps([event.get(it) for it in ("time", "asset", "who", "command")])
    return {"id": str(uuid.uuid5(uuid.NAMESPACE_OID, what))} | event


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
            keys = _Keys(database)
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
            writer = _Writer(database)
            writer.add_parts(_logged(self._read_log(), _generation(database)))
            for old, new in batch.renames:
                writer.rename(old, new)
            writer.add_parts(batch.parts)
            writer.add_events(batch.events)
            writer.commit()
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
                it.executescript(f"BEGIN; {'; '.join(_SCHEMA)}; COMMIT")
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


class _Keys:
    """Rows hold each key as a number, which is given out once and for good."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self.known = [key for (key,) in database.execute("SELECT key FROM keys ORDER BY number")]
        self.stored = len(self.known)
        self._numbers = {key: number for number, key in enumerate(self.known)}

    def pack(self, sums: Sums, span_s: int) -> bytes:
        for key in sorted(sums.keys() - self._numbers.keys()):
            if len(self.known) < (MOST_TEXT_KEYS if key.startswith("text/") else MOST_KEYS):
                self._numbers[key] = len(self.known)
                self.known.append(key)
        return pack(sums, span_s, self._numbers)

    def unpack(self, entries: bytes, span_s: int) -> Sums:
        """A garbled row is given up, which is better than giving up the file."""
        try:
            return unpack(entries, span_s, self.known)
        except (ValueError, TypeError, IndexError):
            return {}


class _Writer:
    """One transaction."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._execute, self._keys = database.execute, _Keys(database)

    def commit(self) -> None:
        for it in list(enumerate(self._keys.known))[self._keys.stored :]:
            self._execute("INSERT INTO keys VALUES (?, ?)", it)
        self._execute("UPDATE generation SET token = ?", (os.urandom(8).hex(),))
        self._execute("COMMIT")

    def add_parts(self, parts: Sequence[Part]) -> None:
        by_asset: defaultdict[str, defaultdict[int, list[Sums]]]
        by_asset = defaultdict(lambda: defaultdict(list))
        for name, start_s, sums in parts:
            by_asset[name][start_s].append(sums)
        for name, by_start in by_asset.items():
            asset, before_s = self._asset(name)
            now_s = before_s
            for start_s, each in by_start.items():
                now_s += sum(map(watched_s, each))
                self._add_row(asset, INTERVAL_S, start_s, now_s, each)
            self._execute("UPDATE assets SET watched_s = ? WHERE id = ?", (now_s, asset))
            turn_s = asset * INTERVAL_S  # once a day, and not all assets at once
            if (now_s + turn_s) // DAY_S > (before_s + turn_s) // DAY_S:
                self._thin(asset, now_s)

    def add_events(self, events: Sequence[Event]) -> None:
        for it in events:
            self._execute(
                "INSERT OR IGNORE INTO events VALUES (?, ?, ?, ?, ?)",
                (it["id"], it["asset"], it["kind"], event_time(it), json.dumps(it)),
            )
        for asset, kind in {(it["asset"], it["kind"]) for it in events}:
            self._asset(asset)
            self._execute(
                "DELETE FROM events WHERE rowid IN (SELECT rowid FROM events"
                " WHERE asset = ? AND kind = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?)",
                (asset, kind, KEPT_ACTIONS if kind == "action" else KEPT_EVENTS),
            )

    def rename(self, old: str, new: str) -> None:
        """If the new name has a history too, the two are joined."""
        (asset, now_s), (other, _) = self._asset(old), self._asset(new)
        for span_s, start_s, _, entries in self._take_rows("asset = ?", other):
            self._add_row(asset, span_s, start_s, now_s, [self._keys.unpack(entries, span_s)])
        self._execute("DELETE FROM assets WHERE id = ?", (other,))
        self._execute("UPDATE assets SET name = ? WHERE id = ?", (new, asset))
        self._execute("UPDATE events SET asset = ? WHERE asset = ?", (new, old))

    def _asset(self, name: str) -> tuple[int, float]:
        self._execute("INSERT OR IGNORE INTO assets (name, watched_s) VALUES (?, 0)", (name,))
        return self._execute("SELECT id, watched_s FROM assets WHERE name = ?", (name,)).fetchone()

    def _add_row(
        self, asset: int, span_s: int, start_s: int, at_s: float, parts: list[Sums]
    ) -> None:
        place = asset, span_s, start_s
        query = "SELECT entries FROM rows WHERE asset = ? AND span_s = ? AND start_s = ?"
        parts = parts + [self._keys.unpack(it, span_s) for (it,) in self._execute(query, place)]
        entries = self._keys.pack(parts[0] if len(parts) == 1 else merged(parts), span_s)
        self._execute("REPLACE INTO rows VALUES (?, ?, ?, ?, ?)", (*place, int(at_s), entries))

    def _thin(self, asset: int, now_s: float) -> None:
        for span_s, longer_s in pairwise([*KEPT_S, 0]):
            old = "asset = ? AND span_s = ? AND watched_s < ?"
            rows = self._take_rows(old, asset, span_s, now_s - KEPT_S[span_s])
            groups = defaultdict(list)
            for _, start_s, at_s, entries in rows if longer_s else ():
                groups[start_s // longer_s].append((at_s, self._keys.unpack(entries, span_s)))
            for number, group in groups.items():
                times_s, parts = zip(*group, strict=True)
                self._add_row(asset, longer_s, number * longer_s, max(times_s), list(parts))

    def _take_rows(self, where: str, *arguments: float) -> list[tuple[int, int, int, bytes]]:
        query = f"SELECT span_s, start_s, watched_s, entries FROM rows WHERE {where}"
        rows = self._execute(query, arguments).fetchall()
        self._execute(f"DELETE FROM rows WHERE {where}", arguments)
        return rows
