"""`export`, `backup` and `restore` on a new box and on a full one, and the cost of a daily clip."""

import contextlib
import os
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.speed.load import Row
from monitor.outputs.evidence.files import Scene
from monitor.outputs.evidence.folder import EvidenceFolder, folder_name
from monitor.outputs.payloads import timestamp
from monitor.outputs.recent import Piece
from monitor.records import RATE_HZ
from monitor.storage import database, history_file
from rigs.plant import simulated
from rigs.processes import cli
from rigs.scenes import SOUND, WALL_S, frame

QUOTA_BYTES = 500e6
HISTORY_MB = 430
"""Five years of 64 assets."""


def rows(_: Path) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        (state_dir := (box := Path(name)) / "state").mkdir()
        (box / "config.toml").write_text(simulated("pump"))
        database.write_records(state_dir / "state.db", {("run", "id"): b"0"})
        folder = EvidenceFolder(state_dir / "evidence")
        for size, assets, days in (("a new box", 1, 2), ("a full box", 24, 400)):
            clip_s = _add_clips(folder, assets, days)
            entries = folder.by_asset()
            held = f"{sum(map(len, entries.values()))} entries"
            yield f"Storing a clip on {size}, with {held}", f"{clip_s * 1000:.0f} ms of CPU", ""
            measured = _cost(box, "export", "pump", "--out", size, "-c", "config.toml")
            yield f"`export` of {len(entries['pump'])} clips on {size}", measured, ""
            if assets > 1:
                _fill(state_dir / history_file.FILE)
            stored_mb = sum(it.stat().st_size for it in state_dir.glob("*.db")) / 1e6
            measured = _cost(box, "backup", "box.zip", "-c", "config.toml")
            packed_mb = (box / "box.zip").stat().st_size / 1e6
            yield f"`backup` of {size}: {stored_mb:.0f} MB into {packed_mb:.0f}", measured, ""
            yield (
                "`restore` of that",
                _cost(box, "restore", "box.zip", "-c", f"{days}/config.toml"),
                "",
            )


def _cost(folder: Path, *arguments: object) -> str:
    before_s = sum(os.times()[2:4])
    cli(*arguments, cwd=folder)
    return f"{sum(os.times()[2:4]) - before_s:.1f} s of CPU"


def _fill(path: Path) -> None:
    """With rows that do not compress, which is the slowest case."""
    with contextlib.closing(sqlite3.connect(path)) as it, it:
        it.execute("CREATE TABLE rows (entries BLOB)")
        it.executemany("INSERT INTO rows VALUES (randomblob(990))", [()] * HISTORY_MB * 1000)


def _add_clips(folder: EvidenceFolder, assets: int, days: int) -> float:
    """The first asset gets a clip of each sensor on all days, and the others on the last 20."""
    sound = [Piece(SOUND[: 8 * RATE_HZ], True, 0, RATE_HZ)]
    encoded = {
        sensor: Scene(asset="pump", thermal=None, wall_s=WALL_S, **data).encode(None)
        for sensor, data in (("acoustic", {"sound": sound}), ("thermal", {"frame": frame()}))
    }
    plan = [("pump", day) for day in range(days)]
    plan += [(f"other{it}", day) for day in range(days)[-20:] for it in range(1, assets)]
    for asset, day in plan:
        for sensor, (files, scales) in encoded.items():
            wall_s, start_s = WALL_S + day * 86_400, time.process_time()
            record = {"asset": asset, "kind": "daily", "sensor": sensor, "time": timestamp(wall_s)}
            record |= {"state": "ok", "stage": 0, "rpm": 1770, "running_from_s": 0}
            folder.put(
                folder_name(f"{sensor}{days}", asset, wall_s),
                record | scales | {"running_sensors": [sensor]},
                files,
                quota_bytes=QUOTA_BYTES,
                assets=(),
                open_assets=(),
            )
    return time.process_time() - start_s
