"""The tables of `history.db`, and changes to them.

Rows are thinned by how long their asset has been watched since, and never by their date. So a wrong
clock can misdate the present, but cannot touch the past.
"""

import json
import os
import sqlite3
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from monitor.storage.events import Event, event_time
from monitor.storage.history_series import pack, unpack
from monitor.storage.history_sums import Sums, merged, watched_s

Part = tuple[str, int, Sums]
"""An asset, the start of one of its shortest intervals, and sums to add to it."""

VERSION = 1
DAY_S = 86_400
INTERVAL_S = 300
KEPT_S = {INTERVAL_S: 8 * DAY_S, 3600: 92 * DAY_S, 21_600: 1830 * DAY_S}
"""For each span of a row, how much watched time passes before it is thinned or deleted."""
KEPT_ACTIONS, KEPT_EVENTS = 2000, 300
"""For each asset. Each other kind of event has its own, so a flapping sensor ousts no alarm."""
MOST_KEYS, MOST_TEXT_KEYS = 60_000, 1000

SCHEMA = (
    "CREATE TABLE generation AS SELECT '' AS token",
    "CREATE TABLE keys (number INTEGER PRIMARY KEY, key TEXT NOT NULL)",
    "CREATE TABLE assets (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, watched_s REAL)",
    "CREATE TABLE rows (asset INTEGER, span_s INTEGER, start_s INTEGER, watched_s INTEGER,"
    " entries BLOB NOT NULL, PRIMARY KEY (asset, span_s, start_s)) WITHOUT ROWID",
    "CREATE TABLE events (id TEXT UNIQUE, asset TEXT, kind TEXT, wall_s REAL, payload TEXT)",
    "CREATE INDEX events_of_asset ON events (asset, wall_s)",
    f"PRAGMA user_version = {VERSION}",
)


class Keys:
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


class Transaction:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._execute, self._keys = database.execute, Keys(database)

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
