"""What a state folder holds of the past, for commands that work without a daemon."""

import json
import math
import sqlite3
from collections.abc import Collection
from pathlib import Path

from monitor.alarms.findings import Finding, Findings, Key
from monitor.config.assets import Asset
from monitor.errors import InputError
from monitor.storage import database
from monitor.storage.events import Event, events_in
from monitor.storage.history_file import Batch, HistoryFile
from monitor.storage.migrations import upgrade_state


class StoredPast:
    """History, with the open findings of `state.db`, and its events if history lacks them."""

    def __init__(self, state_dir: Path) -> None:
        self.file, self._path = HistoryFile(state_dir), state_dir / "state.db"
        self._records: database.Records = {}
        try:
            database.read_records(self._path, self._records)
        except (sqlite3.Error, OSError, UnicodeError) as error:
            raise InputError(
                f"{self._path}: cannot be read ({error}). Use sudo, or join the daemon's group. "
                "If it is damaged, start the daemon."
            ) from None

    def events(
        self,
        asset: str | None = None,
        since_wall_s: float = -math.inf,
        kinds: Collection[str] | None = None,
    ) -> list[Event]:
        """Newest first."""
        older = Batch()
        if not self.file.events(limit=1):  # the daemon copies them when it starts
            older.events = events_in(self._of("alerts"), self._of("commands"))
        return self.file.events(asset, since_wall_s, kinds=kinds, unwritten=older)

    def findings(self, asset: str, config: Asset) -> tuple[dict[Key, Finding], str | None]:
        """Those that are open, and who has acknowledged them."""
        try:
            state = upgrade_state(json.loads(self._records.get(("state", asset), b"{}")))
            findings = Findings(config.alerts, state.get("findings", []), 0)
        except (ValueError, LookupError, TypeError, AttributeError):
            raise InputError(
                f"{self._path}: the state of {asset} is damaged, or of a newer release. "
                "Start the daemon, which says what to do."
            ) from None
        return findings.active, state.get("acknowledged_by")

    def _of(self, kind: str) -> list[bytes]:
        return [record for (own, _), record in self._records.items() if own == kind]
