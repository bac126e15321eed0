"""The evidence folder: one subfolder for each alert, within a quota."""

import json
import os
import re
import shutil
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from monitor.alarms.records import Alert
from monitor.config.load import Config
from monitor.files import write_atomically
from monitor.outputs.payloads import timestamp

RECORD = "alert.json"
FORMAT = 1
RESERVE_BYTES = 64_000_000
"""Evidence leaves this much of the disk to the alarm state and the outbox."""
FOLDER_PATTERN = r"[0-9]{8}T[0-9]{6}Z_[A-Za-z0-9_-]+"
FINDINGS = ("warning", "alarm")
_BLOCK_BYTES = 4096


class NoRoom(Exception):
    """The files were not written, and nothing was deleted for them."""


@dataclass(frozen=True, slots=True)
class _Entry:
    name: str
    size: int
    sequence: int = 0
    """The order of writing. The wall clock may step, so it cannot give that."""
    asset: str | None = None
    episode: int | None = None
    """The sequence of the alert that opened its finding; None for an alert that ends one."""


def evidence_folder(config: Config) -> Path:
    return (config.monitor.state_dir / "evidence").resolve()


def folder_name(alert_id: str, asset: str, alert: Alert) -> str:
    """A name that is safe in a path, a URL and a shell, whatever the asset is called."""
    time = re.sub(r"[-:]|\.\d+", "", timestamp(alert.at.wall_s))
    return re.sub(r"[^A-Za-z0-9_-]+", "-", f"{time}_{asset[:40]}_{alert_id}")


class EvidenceFolder:
    """Use it from one thread. It deletes only folders that are named like its own."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._entries: dict[str, _Entry] = {}

    def put(
        self,
        name: str,
        record: Mapping[str, Any],
        files: Mapping[str, bytes],
        *,
        quota_bytes: float,
        open_assets: Collection[str],
    ) -> None:
        """Store an alert's files, or replace some of them, after making room."""
        self._folder.mkdir(0o750, parents=True, exist_ok=True)
        self._refresh()
        entry = self._entries.get(name)
        if entry is None:
            entry = self._next_entry(name, record)
            order = {"format": FORMAT, "sequence": entry.sequence, "episode": entry.episode}
            files = {RECORD: json.dumps({**order, **record}, indent=2).encode(), **files}
        # A file that is replaced stays until its successor is whole, so both count.
        needed = sum(_on_disk(len(content)) for content in files.values())
        doomed = self._surplus(replace(entry, size=entry.size + needed), quota_bytes, open_assets)
        free = shutil.disk_usage(self._folder).free + sum(old.size for old in doomed)
        if free - needed < RESERVE_BYTES:
            raise NoRoom(f"the disk has under {RESERVE_BYTES // 10**6} MB free. Make room on it")
        for old in doomed:
            shutil.rmtree(self._folder / old.name)
        self._entries.pop(name, None)  # measured again next time
        (self._folder / name).mkdir(0o750, exist_ok=True)
        for file, content in files.items():
            write_atomically(self._folder / name / file, content, mode=0o640)

    def _refresh(self) -> None:
        """Follow what people have deleted or put back."""
        with os.scandir(self._folder) as items:
            names = [
                item.name
                for item in items
                if re.fullmatch(FOLDER_PATTERN, item.name) and item.is_dir(follow_symlinks=False)
            ]
        self._entries = {name: self._entries.get(name) or self._read(name) for name in names}

    def _read(self, name: str) -> _Entry:
        folder = self._folder / name
        size = _BLOCK_BYTES + sum(_on_disk(file.lstat().st_size) for file in folder.iterdir())
        try:
            record = json.loads((folder / RECORD).read_bytes())
            episode = record["episode"] and int(record["episode"])
            return _Entry(name, size, int(record["sequence"]), str(record["asset"]), episode)
        except (OSError, ValueError, LookupError, TypeError):  # cut off by a power failure
            return _Entry(name, size)

    def _next_entry(self, name: str, record: Mapping[str, Any]) -> _Entry:
        sequence = 1 + max((entry.sequence for entry in self._entries.values()), default=0)
        last = _newest(self._entries.values()).get(record["asset"])
        continues = record["kind"] == "worsening" or record["previous"] in FINDINGS
        episode = last.episode if continues and last and last.episode else sequence
        is_open = record["state"] in FINDINGS
        return _Entry(name, _BLOCK_BYTES, sequence, record["asset"], episode if is_open else None)

    def _surplus(self, new: _Entry, quota: float, open_assets: Collection[str]) -> list[_Entry]:
        """What must go: the oldest first, open findings last, and their newest alerts very last."""
        entries = (self._entries | {new.name: new}).values()
        newest = _newest(entries)

        def worth(entry: _Entry) -> tuple[bool, bool, int]:
            last = newest[entry.asset]
            current = entry.episode is not None and entry.episode == last.episode
            is_open = current and entry.asset in open_assets
            return is_open, is_open and entry is last, entry.sequence

        excess = sum(entry.size for entry in entries) - quota
        doomed = []
        for entry in sorted(entries, key=worth):
            if excess <= 0:
                break
            if entry is new:
                raise NoRoom("the quota leaves no room for it. Raise evidence.quota_mb")
            doomed.append(entry)
            excess -= entry.size
        return doomed


def _newest(entries: Collection[_Entry]) -> dict[str | None, _Entry]:
    return {entry.asset: entry for entry in sorted(entries, key=lambda entry: entry.sequence)}


def _on_disk(size: int) -> int:
    return -(-size // _BLOCK_BYTES) * _BLOCK_BYTES
