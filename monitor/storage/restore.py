"""Putting a backup back. No name in the archive is ever used as a path."""

import contextlib
import hashlib
import itertools
import json
import os
import shutil
import tomllib
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from monitor.config.load import MAX_BYTES, state_dir_of
from monitor.config.section import anchored
from monitor.errors import InputError
from monitor.storage import history_file
from monitor.storage.backup import (
    CONFIG,
    DAMAGE,
    FORMATS,
    HISTORY,
    MANIFEST,
    STATE,
    Manifest,
    models_in,
    read_config,
    sha256_of,
    texts_in,
)
from monitor.storage.lock import locked

MAX_UNPACKED_BYTES = 32 * 2**30
_IN_USE = (
    "a daemon is using it. Stop that first, as with `sudo systemctl stop bearing-monitor`. "
    "Nothing was changed."
)
_SQLITE = b"SQLite format 3\0"


@dataclass(slots=True)
class Restored:
    manifest: Manifest
    written: list[Path] = field(default_factory=list)
    kept: list[Path] = field(default_factory=list)
    """What was replaced, under its new name."""
    other_config: Path | None = None
    """Where the backup's config is, if another was in its place."""
    refused: list[Path] = field(default_factory=list)
    """Places beyond the config's folder that only the backup names."""
    missing: list[Path] = field(default_factory=list)
    """Passwords and certificates that the backup's config names. No backup holds those."""


def restore_backup(path: Path, config: Path) -> Restored:
    """Nothing is touched unless the whole backup is sound, and no daemon runs."""
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = _verified(archive, path)
            tables = tomllib.loads(archive.read(CONFIG).decode("utf-8-sig"))
            restored = Restored(manifest)
            state_dir, places = _places(restored, tables, config)
            try:
                with locked(state_dir, _IN_USE) if state_dir else contextlib.nullcontext():
                    _put_back(archive, places, restored)
            except OSError as error:
                place = error.filename or state_dir or config
                raise InputError(f"{place}: cannot be written ({error.strerror}).") from None
            return restored
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}).") from None
    except (*DAMAGE, TypeError, AttributeError):
        raise InputError(f"{path}: is damaged, or is no backup. Nothing was changed.") from None


def _verified(archive: zipfile.ZipFile, path: Path) -> Manifest:
    too_large = sum(it.file_size for it in archive.infolist()) > MAX_UNPACKED_BYTES
    if too_large or archive.getinfo(MANIFEST).file_size > MAX_BYTES:
        raise ValueError("too large")
    written = json.loads(archive.read(MANIFEST))
    # Before the manifest is checked, since a newer one may have another shape.
    _refuse_newer(written["formats"], path)
    manifest = Manifest.model_validate(written)
    if not {CONFIG, *manifest.models.values()} <= manifest.sha256.keys():
        raise ValueError("incomplete")
    if archive.getinfo(CONFIG).file_size > MAX_BYTES:
        raise ValueError("too large")
    for member, expected in manifest.sha256.items():
        file: Any = archive.open(member)
        with file:
            header = file.peek(100)
            if hashlib.file_digest(file, "sha256").hexdigest() != expected:
                raise ValueError("altered")
        if member in (STATE, HISTORY):
            if not header.startswith(_SQLITE):
                raise ValueError("no database")
            _refuse_newer({member: int.from_bytes(header[60:64])}, path)  # its user_version
    return manifest


def _refuse_newer(formats: dict[str, int], path: Path) -> None:
    if any(version > FORMATS.get(part, 0) for part, version in formats.items()):
        raise InputError(
            f"{path}: was made by a newer release. Upgrade bearing-monitor. Nothing was changed."
        )


def _places(
    restored: Restored, tables: dict[str, Any], config: Path
) -> tuple[Path | None, dict[Path, str]]:
    """The state folder, and the member that belongs at each path.

    A config that is on the box may name any place. The backup's own may name only those in its
    folder, and only .npz files as models.
    """
    folder, manifest = config.parent.resolve(), restored.manifest

    def place_of(written: str) -> Path:
        return anchored(Path(written), folder)

    def is_inside(place: Path) -> bool:
        # An installation's `state` is a link to elsewhere.
        return any(
            place.resolve().is_relative_to(it.resolve()) for it in (folder, folder / "state")
        )

    def is_there(place: Path, member: str) -> bool:
        return place.is_file() and sha256_of(place) == manifest.sha256[member]

    places: dict[Path, str] = {}
    state_dir: Path | None
    if os.path.lexists(config):
        state_dir, own_models = (
            state_dir_of(config),
            [*map(place_of, models_in(read_config(config)[1]))],
        )
        if not is_there(config, CONFIG):
            restored.other_config = config.with_name(f"{config.name}.from-backup")
            places[restored.other_config] = CONFIG
    else:
        state_dir, own_models = place_of(tables.get("monitor", {}).get("state_dir", "state")), []
        places[config] = CONFIG
        if not is_inside(state_dir):
            restored.refused.append(state_dir)
            state_dir = None
    if state_dir:
        places |= {state_dir / it: it for it in (STATE, HISTORY) if it in manifest.sha256}
    for written in models_in(tables):
        place, member = place_of(written), manifest.models[written]
        if place in own_models or (is_inside(place) and place.suffix == ".npz"):
            places.setdefault(place, member)
        elif not is_there(place, member):
            restored.refused.append(place)
    secrets = {place_of(text) for key, text in texts_in(tables) if key.endswith("_file")}
    restored.missing = sorted(it for it in secrets if not os.path.lexists(it))
    # A database's own bytes do not show what waits in its journal or log.
    same = {
        it
        for it, member in places.items()
        if member not in (STATE, HISTORY) and is_there(it, member)
    }
    return state_dir, {place: member for place, member in places.items() if place not in same}


def _put_back(archive: zipfile.ZipFile, places: dict[Path, str], restored: Restored) -> None:
    """All is unpacked before anything is replaced, so a full disk changes nothing."""
    drafts = {it: it.with_name(f".{os.urandom(8).hex()}.partial") for it in places}
    aside = {it: _free_folder(it.parent) for it in places}
    try:
        for place, member in places.items():
            if place.is_dir():
                raise InputError(f"{place}: is a folder. Move it away. Nothing was changed.")
            place.parent.mkdir(parents=True, exist_ok=True)
            _unpack(archive, member, drafts[place])
        for place, member in places.items():
            beside = [Path(f"{place}-journal")] if member in (STATE, HISTORY) else []
            beside += [place.with_name(history_file.LOG)] if member == HISTORY else []
            for old in filter(os.path.lexists, (place, *beside)):
                aside[place].mkdir(0o750, exist_ok=True)
                restored.kept.append(old.rename(aside[place] / old.name))
            drafts[place].rename(place)
            restored.written.append(place)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)


def _unpack(archive: zipfile.ZipFile, member: str, draft: Path) -> None:
    with archive.open(member) as source, draft.open("xb") as file:
        os.fchmod(file.fileno(), 0o640)
        # Under sudo, the file must still be the daemon's to read or write, as its folder is.
        with contextlib.suppress(PermissionError):
            folder = draft.parent.stat()
            os.fchown(file.fileno(), folder.st_uid, folder.st_gid)
        shutil.copyfileobj(source, file)
        file.flush()
        os.fsync(file.fileno())


def _free_folder(parent: Path) -> Path:
    """For what is replaced. There, a database stays beside its journal and log."""
    folders = (parent / f"before-restore-{number}" for number in itertools.count(1))
    return next(it for it in folders if not os.path.lexists(it))
