"""Writing to the evidence folder, within a quota."""

import json
import re
import shutil
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from monitor.config.load import Config
from monitor.files import write_atomically
from monitor.outputs.evidence.entries import (
    BLOCK_BYTES,
    RECORD,
    Entry,
    entry_names,
    on_disk,
    read_entry,
)
from monitor.outputs.evidence.retention import NoRoom, by_asset, last_episode, surplus
from monitor.outputs.payloads import timestamp

FORMAT = 2
RESERVE_BYTES = 64_000_000
"""Sound and pictures leave this much of the disk to the alarm state and the outbox."""
FINDINGS = ("warning", "alarm")


def evidence_folder(config: Config) -> Path:
    return (config.monitor.state_dir / "evidence").resolve()


def folder_name(entry_id: str, asset: str, wall_s: float) -> str:
    """A name that is safe in a path, a URL and a shell, whatever the asset is called."""
    time = re.sub(r"[-:]|\.\d+", "", timestamp(wall_s))
    return re.sub(r"[^A-Za-z0-9_-]+", "-", f"{time}_{asset[:40]}_{entry_id}")


class EvidenceFolder:
    """Use it from one thread. It deletes only folders that are named like its own."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._entries: dict[str, Entry] = {}

    def by_asset(self) -> dict[str | None, list[Entry]]:
        """What is there now, since people may delete entries or put them back."""
        self._entries = {
            name: self._entries.get(name) or read_entry(self._folder / name)
            for name in entry_names(self._folder)
        }
        return by_asset(self._entries.values())

    def put(
        self,
        name: str,
        record: Mapping[str, Any],
        files: Mapping[str, bytes],
        *,
        quota_bytes: float,
        assets: Collection[str],
        open_assets: Collection[str],
    ) -> None:
        """Store an entry's files, or replace some of them, after making room."""
        self._folder.mkdir(0o750, parents=True, exist_ok=True)
        own, reserve = self.by_asset().get(record["asset"], []), RESERVE_BYTES if files else 0
        entry = self._entries.get(name)
        if entry is None:
            record = self._order(record, own) | dict(record)
            entry = Entry.of(self._folder / name, BLOCK_BYTES, record, list(files))
            files = {**files, RECORD: _encode(record)}  # last, so an entry with a record is whole
        # A file that is replaced stays until its successor is whole, so both count.
        needed = sum(on_disk(len(content)) for content in files.values())
        entry = replace(entry, size=entry.size + needed)
        every = (self._entries | {name: entry}).values()
        doomed = surplus(every, entry, quota_bytes, assets, open_assets)
        free = shutil.disk_usage(self._folder).free + sum(old.size for old in doomed)
        if free - needed < reserve:
            raise NoRoom(f"the disk has under {RESERVE_BYTES // 10**6} MB free. Make room on it")
        for old in doomed:
            shutil.rmtree(old.path)
        self._write(entry, files)

    def rename(self, old: str, new: str) -> None:
        """Only the records change, since alerts have told people the paths."""
        for entry in self.by_asset().get(old, []):
            self._write(entry, {RECORD: _encode({**entry.record, "asset": new})})

    def _write(self, entry: Entry, files: Mapping[str, bytes]) -> None:
        self._entries.pop(entry.name, None)  # read again next time
        entry.path.mkdir(0o750, exist_ok=True)
        for file, content in files.items():
            write_atomically(entry.path / file, content, mode=0o640)

    def _order(self, record: Mapping[str, Any], own: list[Entry]) -> dict[str, Any]:
        """Where a new entry stands among the others."""
        sequence = 1 + max((entry.sequence for entry in self._entries.values()), default=0)
        order = {"format": FORMAT, "sequence": sequence, "episode": None}
        if record["kind"] != "work" and record["state"] in FINDINGS:
            opens = record["kind"] == "machine" and record["previous"] not in FINDINGS
            order["episode"] = sequence if opens else last_episode(own) or sequence
        if record["kind"] == "daily":
            days = (entry.day for entry in own if entry.sensor == record["sensor"])
            order["day"] = 1 + max(days, default=0)
        return order


def _encode(record: Mapping[str, Any]) -> bytes:
    return json.dumps(record, indent=2).encode()
