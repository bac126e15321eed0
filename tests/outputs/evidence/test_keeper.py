import asyncio
import json
import os
import threading
import time
from pathlib import Path

import cv2
import numpy as np
import pytest
import soundfile

from monitor.capture.frame_files import read_frames
from monitor.config.service import Evidence
from monitor.outputs.evidence import EvidenceKeeper, keeper
from monitor.outputs.evidence.folder import EvidenceFolder
from monitor.outputs.recent import Recent
from monitor.records import RATE_HZ
from rigs.scenes import SOUND, alert, board_of, frame, hear, look, view


def keep(folder, *, asset="pump", settings=None, raised=None, board=None, sensors=True):
    """Raise one alert after 3 s of sound, hear one more second, and stop."""
    board, recent = board or board_of(asset), Recent()

    async def run():
        evidence = EvidenceKeeper(folder, board, recent)
        if sensors:
            hear(recent, asset, 0, 1, 2)
            look(recent, asset)
        paths = evidence.capture(settings or Evidence(), "id-1", asset, raised or alert(), view())
        hear(recent, asset, 3)
        await evidence.close()
        return paths

    return asyncio.run(run())


@pytest.fixture(autouse=True)
def _patient(monkeypatch):
    monkeypatch.setattr(keeper, "CLOSE_S", 60)


def test_an_alert_keeps_its_sound_frame_and_picture(tmp_path):
    paths = keep(tmp_path)
    sound, rate_hz = soundfile.read(paths["audio"], dtype="float32")
    assert rate_hz == RATE_HZ
    assert np.array_equal(sound, SOUND[: 4 * RATE_HZ])
    (raw,) = read_frames(Path(paths["raw_frame"]))
    assert np.array_equal(raw.pixels, frame().pixels)
    assert raw.kelvin_per_count == 0.04
    assert cv2.imread(paths["frame"]).shape[1] == 640
    assert cv2.imread(paths["spectrum"]).std() > 10
    record = json.loads(Path(paths["audio"]).with_name("alert.json").read_text())
    assert (record["id"], record["asset"], record["state"]) == ("id-1", "pump", "alarm")


def test_only_the_user_and_group_can_read_it(tmp_path):
    umask = os.umask(0)
    try:
        keep(tmp_path / "evidence")
    finally:
        os.umask(umask)
    assert {path.stat().st_mode & 0o777 for path in tmp_path.rglob("*")} == {0o750, 0o640}


@pytest.mark.parametrize("asset", ["..", "-rf $(x) <b>", "泵" * 100])
def test_an_asset_name_is_no_path(tmp_path, asset):
    for path in map(Path, keep(tmp_path, asset=asset).values()):
        assert path.resolve().parents[1] == tmp_path
        assert path.is_file()


@pytest.mark.parametrize(
    "case",
    [
        {"settings": Evidence(enabled=False)},
        {"raised": alert("failed", kind="sensor")},
        {"raised": alert(kind="test")},
        {"sensors": False},
    ],
)
def test_nothing_is_written_when_there_is_nothing_to_keep(tmp_path, case):
    assert keep(tmp_path, **case) is None
    assert not list(tmp_path.iterdir())


def test_a_failure_is_reported_until_a_write_succeeds(tmp_path):
    board, folder = board_of("pump"), tmp_path / "evidence"
    folder.touch()
    keep(folder, board=board)
    assert "cannot be written" in board.problems["evidence"]
    assert board.dropped["evidence"] == 1
    folder.unlink()
    keep(folder, board=board)
    assert not board.problems


def test_a_failure_is_not_reported_for_ever(tmp_path, monkeypatch):
    monkeypatch.setattr(keeper, "PROBLEM_S", 0)
    board, recent = board_of("pump"), Recent()

    async def run():
        evidence = EvidenceKeeper(tmp_path, board, recent)
        look(recent, "pump")
        evidence.capture(Evidence(quota_mb=0.001), "id", "pump", alert(), None)
        await evidence.close()
        await asyncio.sleep(0.01)

    asyncio.run(run())
    assert (board.dropped["evidence"], board.problems) == (1, {})


def test_a_hung_disk_blocks_neither_alerts_nor_the_stop(tmp_path, monkeypatch):
    board, recent, released = board_of("pump"), Recent(), threading.Event()
    monkeypatch.setattr(keeper, "CLOSE_S", 0.1)
    monkeypatch.setattr(keeper, "MAX_WAITING", 4)
    monkeypatch.setattr(EvidenceFolder, "put", lambda *_, **__: released.wait(60))

    async def run():
        evidence = EvidenceKeeper(tmp_path, board, recent)
        look(recent, "pump")
        taken = [evidence.capture(Evidence(), f"id{n}", "pump", alert(), None) for n in range(10)]
        await evidence.close()
        return taken

    started = time.monotonic()
    taken = asyncio.run(run())
    assert time.monotonic() - started < 30
    released.set()
    assert 5 <= taken.count(None) == board.dropped["evidence"] <= 6
