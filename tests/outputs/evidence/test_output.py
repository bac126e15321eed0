import asyncio
import json
import os
import threading
from pathlib import Path

import cv2
import numpy as np
import pytest
import soundfile

from monitor.capture.frame_files import read_frames
from monitor.config.load import Config
from monitor.outputs.evidence import output
from monitor.outputs.evidence.folder import EvidenceFolder
from monitor.outputs.evidence.output import EvidenceOutput
from monitor.records import RATE_HZ
from rigs.scenes import SOUND, Scene, alert, frame, hear, look


def output_for(scene, state_dir, **evidence):
    config = Config(monitor={"state_dir": state_dir}, evidence=evidence)
    return EvidenceOutput("evidence", None, config, scene.host)


def keep(state_dir, *, asset="pump", settings=None, raised=None, scene=None, sensors=True):
    """Raise one alert after 3 s of sound, hear one more second, and stop."""
    scene = scene or Scene(asset)

    async def run():
        evidence = output_for(scene, state_dir, **settings or {})
        if sensors:
            hear(scene.recent, asset, 0, 1, 2)
            look(scene.recent, asset)
        paths = evidence.attachments("id-1", asset, raised or alert())
        hear(scene.recent, asset, 3)
        await evidence.stop()
        return paths

    return asyncio.run(run())


@pytest.fixture(autouse=True)
def _patient(monkeypatch):
    monkeypatch.setattr(output, "CLOSE_S", 60)


def test_an_alert_keeps_its_sound_frame_and_picture(tmp_path):
    paths = keep(tmp_path)
    sound, rate_hz = soundfile.read(paths["audio"], dtype="float32")
    assert rate_hz == RATE_HZ
    assert np.array_equal(sound, SOUND[: 4 * RATE_HZ])
    (raw,) = read_frames(Path(paths["raw_frame"]))
    assert np.array_equal(raw.pixels, frame().pixels)
    assert raw.kelvin_per_count == 0.04
    assert cv2.imread(paths["frame"]).std() > 10
    assert cv2.imread(paths["spectrum"]).std() > 10
    record = json.loads(Path(paths["audio"]).with_name("alert.json").read_text())
    assert (record["id"], record["asset"], record["state"]) == ("id-1", "pump", "alarm")


def test_only_the_user_and_group_can_read_it(tmp_path):
    umask = os.umask(0)
    try:
        keep(tmp_path)
    finally:
        os.umask(umask)
    assert {path.stat().st_mode & 0o777 for path in tmp_path.rglob("*")} == {0o750, 0o640}


@pytest.mark.parametrize("asset", ["..", "-rf $(x) <b>", "泵" * 100])
def test_an_asset_name_is_no_path(tmp_path, asset):
    for path in map(Path, keep(tmp_path, asset=asset).values()):
        assert path.resolve().parents[1] == tmp_path / "evidence"
        assert path.is_file()


@pytest.mark.parametrize(
    "case",
    [
        {"settings": {"enabled": False}},
        {"raised": alert("failed", kind="sensor")},
        {"raised": alert(kind="test")},
        {"sensors": False},
    ],
)
def test_nothing_is_written_when_there_is_nothing_to_keep(tmp_path, case):
    assert keep(tmp_path, **case) == {}
    assert not list(tmp_path.iterdir())


def test_a_failure_is_reported_until_a_write_succeeds(tmp_path):
    scene, folder = Scene("pump"), tmp_path / "evidence"
    folder.touch()
    keep(tmp_path, scene=scene)
    assert "cannot be written" in scene.problems.by_part["evidence"]
    assert scene.problems.dropped["evidence"] == 1
    folder.unlink()
    keep(tmp_path, scene=scene)
    assert not scene.problems.by_part


def test_a_failure_is_not_reported_for_ever(tmp_path, monkeypatch):
    monkeypatch.setattr(output, "PROBLEM_S", 0)
    scene = Scene("pump")

    async def run():
        evidence = output_for(scene, tmp_path, quota_mb=0.001)
        look(scene.recent, "pump")
        evidence.attachments("id", "pump", alert())
        await evidence.stop()
        await asyncio.sleep(0.01)

    asyncio.run(run())
    assert (scene.problems.dropped["evidence"], scene.problems.by_part) == (1, {})


def test_a_hung_disk_blocks_neither_alerts_nor_the_stop(tmp_path, monkeypatch):
    scene, released = Scene("pump"), threading.Event()
    monkeypatch.setattr(output, "CLOSE_S", 0.1)
    monkeypatch.setattr(output, "MAX_WAITING", 4)
    monkeypatch.setattr(EvidenceFolder, "put", lambda *_, **__: released.wait())

    async def run():
        evidence = output_for(scene, tmp_path)
        look(scene.recent, "pump")
        taken = [evidence.attachments(f"id{n}", "pump", alert()) for n in range(10)]
        await evidence.stop()
        return taken

    taken = asyncio.run(run())
    released.set()
    assert 5 <= taken.count({}) == scene.problems.dropped["evidence"] <= 6
