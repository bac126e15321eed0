"""Stored state, held in memory and written behind, so that a bad disk stops nothing."""

import asyncio
import json
import sqlite3
import uuid
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from monitor.clock import within
from monitor.errors import InputError
from monitor.problems import Problems
from monitor.storage import database

RETRY_S = 5.0
PATIENCE_S = 2.0
_FAILURES = (sqlite3.Error, OSError, UnicodeError)


class Store:
    """Changes made without an `await` between them reach the disk in one transaction."""

    def __init__(self, folder: Path, problems: Problems) -> None:
        self._path = folder / "state.db"
        self._problems = problems
        self._kinds: defaultdict[str, dict[str, bytes]] = defaultdict(dict)
        self._unwritten: dict[tuple[str, str], bytes | None] = {}
        self._changed = asyncio.Event()
        self._writing = asyncio.Lock()
        self._unusable: str | None = None
        self._loss: str | None = None
        self.lost = False
        """The file was damaged at the start, so it may have held more."""
        records: database.Records = {}
        try:
            database.read_records(self._path, records)
        except _FAILURES as error:
            if not database.is_damage(error):
                raise InputError(
                    f"{self._path}: cannot be read ({error}). Close any program that has it open, "
                    "and check that it belongs to the daemon's user. It is left as it is."
                ) from None
            self._unusable, self.lost = str(error), True
            problems.report("storage", f"{self._path} cannot be read ({error}).")
        for (kind, key), value in sorted(records.items()):
            self._kinds[kind][key] = value
        # An early write shows a bad disk before an alert depends on it.
        self.put("run", "id", uuid.uuid4().hex.encode())

    @property
    def write_problem(self) -> str | None:
        """Why the file lacks the newest changes, if it is known to."""
        return self._problems.by_part.get("storage") if self._unwritten else None

    def kinds(self) -> list[str]:
        return list(self._kinds)

    def records(self, kind: str) -> Mapping[str, bytes]:
        return self._kinds[kind]

    def objects(self, kind: str) -> dict[str, dict[str, Any]]:
        """The records of a kind that holds JSON objects, less any that are damaged."""
        found = {}
        for key, value in list(self._kinds[kind].items()):
            try:
                found[key] = dict(json.loads(value))
            except (ValueError, TypeError):
                self.quarantine(kind, key)
        return found

    def put(self, kind: str, key: str, value: bytes) -> None:
        if self._kinds[kind].get(key) != value:
            self._kinds[kind][key] = self._unwritten[kind, key] = value
            self._changed.set()

    def append(self, kind: str, value: bytes, *, keep: int | None = None) -> str:
        """Add to a numbered series, of which only the newest `keep` stay."""
        series = self._kinds[kind]
        number = int(next((key for key in reversed(series) if key.isdecimal()), 0)) + 1
        self.put(kind, key := f"{number:012}", value)
        while keep is not None and len(series) > keep:
            self.delete(kind, next(iter(series)))
        return key

    def delete(self, kind: str, key: str) -> None:
        if self._kinds[kind].pop(key, None) is not None:
            self._unwritten[kind, key] = None
            self._changed.set()

    def quarantine(self, kind: str, key: str) -> None:
        """Keep a record that cannot be understood out of the way."""
        self.append(f"damaged/{kind}/{key}", self._kinds[kind][key])
        self.delete(kind, key)
        self._loss = f"The {kind} record of {key} in {self._path} is damaged, and was set aside."
        self._problems.report("storage", self._loss)

    async def settled(self) -> None:
        """Wait until all changes so far are written, or the disk has refused or stalled."""
        await asyncio.wait([asyncio.create_task(self.flush())], timeout=PATIENCE_S)

    async def run(self) -> None:
        while True:
            await within(self._changed, RETRY_S)
            await asyncio.shield(self.flush())

    async def flush(self) -> None:
        async with self._writing:
            self._changed.clear()
            if not self._unwritten:
                return
            changes: dict[tuple[str, str], bytes | None] = {}
            try:
                if not await asyncio.to_thread(self._prepare):
                    self._unwritten = {
                        (kind, key): value
                        for kind, records in self._kinds.items()
                        for key, value in records.items()
                    }
                changes, self._unwritten = self._unwritten, {}
                await asyncio.to_thread(database.write_records, self._path, changes)
            except _FAILURES as error:
                self._unwritten = changes | self._unwritten
                if database.is_damage(error):
                    self._unusable = str(error)
                self._problems.report(
                    "storage",
                    f"{self._path} cannot be written ({getattr(error, 'strerror', error)}). "
                    "Monitoring goes on, but a restart now would lose its state. Check the disk.",
                )
            else:
                self._problems.report("storage", self._loss)

    def _prepare(self) -> bool:
        """Make way for a write, and say whether the file holds the earlier ones."""
        self._path.parent.mkdir(parents=True, exist_ok=True)
        if self._unusable is not None and self._path.exists():
            kept = database.set_aside(self._path)
            self._loss = (
                f"{self._path} was corrupt ({self._unusable}), and is kept as "
                f"{kept.name}. Alarms and baselines that could not be read start afresh."
            )
        self._unusable = None
        return self._path.exists() and self._path.stat().st_size > 0
