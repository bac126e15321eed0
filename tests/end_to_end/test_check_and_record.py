import shlex
import signal
import subprocess

import cv2
import numpy as np
import pytest
import soundfile

from monitor.capture.frame_files import read_frames
from monitor.contract import Demand
from plugins.simulator import Simulator
from rigs.broker import Broker
from rigs.daemon import Daemon
from rigs.processes import COMMAND, cli, free_port, running, wait_for

TABLES = """
[sources.rig]
plugin = "simulator"
sample_rate = 12000
{rig}
[assets.pump.acoustic]
source = "rig"
channel = 2
calibrator_dbfs = -20
[assets.pump.thermal]
source = "rig"
roi = [80, 60, 160, 140]
period_s = 0.25
{thermal}
"""


def write_config(folder, rig="", thermal=""):
    (folder / "config.toml").write_text(TABLES.format(rig=rig, thermal=thermal))
    return f"--config={folder / 'config.toml'}"


def record(folder, config, label, *more, **options):
    arguments = "record", "pump", config, "--label", label, "--seconds=3", "--out", folder / "a set"
    return cli(*arguments, *more, **options)


def test_recordings_are_lossless_and_train_a_model_that_check_tries(tmp_path):
    record(tmp_path, write_config(tmp_path), "healthy", "--condition", "1770 rpm")
    folder = tmp_path / "a set/healthy/1770 rpm"
    stream = Simulator(sample_rate=12_000, duration_s=3).stream(Demand(2, 0.25))
    items = list(stream)
    (sound,) = folder.glob("*.wav")
    played = np.concatenate([item.samples[:, 1] for item in items if hasattr(item, "samples")])
    np.testing.assert_array_equal(soundfile.read(sound)[0], played)
    (frame,) = read_frames(min(folder.glob("*.tiff")))
    np.testing.assert_array_equal(frame.pixels, items[0].pixels)
    assert frame.kelvin_per_count == items[0].kelvin_per_count

    config = write_config(tmp_path, rig='fault = "ball"\nwarm_s = 0')
    advice = record(tmp_path, config, "ball").stdout.splitlines()[-1]
    assert advice.endswith("--roi 80,60,160,140")
    cli(*shlex.split(advice.partition("bearing-monitor ")[2]), cwd=tmp_path)

    cv2.imwrite(tmp_path / "other.png", np.random.default_rng(0).integers(0, 99, (220, 300), "u1"))
    model = 'model = "pump-thermal.npz"\n'
    others = (
        '[sources.other]\nplugin = "replay"\npath = "other.png"\n'
        f'[assets.misfit.thermal]\nsource = "other"\n{model}'
        '[sources.lost]\nplugin = "opencv"\ndevice = "absent"\n'
        '[assets.lost.thermal]\nsource = "lost"\n'
        '[assets.astray.thermal]\nsource = "other"\nroi = [290, 0, 20, 20]\n'
        f"[mqtt]\nport = {free_port()}"
    )
    result = cli("check", write_config(tmp_path, thermal=model + others), cwd=tmp_path, check=False)
    assert "pump thermal: the model says healthy" in result.stdout
    assert "FAIL    misfit thermal: the model is refused" in result.stdout
    assert "lies outside the 300 x 220 frame" in result.stdout
    assert "absent is absent" in result.stdout
    assert "FAIL  broker" in result.stdout
    assert (result.returncode, "4 check(s) failed" in result.stderr) == (1, True)


def test_check_works_through_the_daemon(tmp_path):
    with (
        Broker(tmp_path) as broker,
        Daemon(tmp_path, TABLES.format(rig="", thermal=""), broker=broker) as daemon,
    ):
        shown = daemon.cli("check", "--out", tmp_path).stdout
        (level_db_spl,) = daemon.values("level_db_spl")
    assert "source rig (through the daemon): sound at 12000 Hz, 320 x 256" in shown
    assert "connects" in shown
    words = shown.partition("pump acoustic: ")[2].split()
    assert float(words[0]) == pytest.approx(level_db_spl, abs=2)
    assert float(words[0]) - float(words[3]) == pytest.approx(114, abs=0.11)
    blue, green, red = cv2.imread(tmp_path / "check-pump.png")[2 * 60, 2 * 160]
    assert green == 255 > max(blue, red)


def test_interrupted_recording_is_kept(tmp_path):
    options = write_config(tmp_path), "--label=a", "--seconds=100", f"--out={tmp_path}"
    with running(COMMAND, "record", "pump", *options, stderr=subprocess.PIPE) as process:
        wait_for(lambda: any(file.stat().st_size > 60_000 for file in tmp_path.glob("a/*.wav")))
        process.send_signal(signal.SIGTERM)
        assert b"stopped early" in process.communicate(timeout=10)[1]
    assert soundfile.info(next(tmp_path.glob("a/*.wav"))).duration > 1


@pytest.mark.parametrize("options", [["../up"], [".hidden"], ["a", "--condition", "b/c"]])
def test_label_and_condition_stay_single_folders(tmp_path, options):
    result = record(tmp_path, write_config(tmp_path), *options, check=False)
    assert "must name one folder" in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["config.toml"]


def test_check_tries_each_notify_service_and_shows_no_url(tmp_path):
    services = f'[notify.hook]\nurl = "json://127.0.0.1:{free_port()}/s3cret"\n'
    services += '[notify.slip]\nurl = "jsno://127.0.0.1/s3cret"\n'
    result = cli("check", write_config(tmp_path, thermal=services), cwd=tmp_path, check=False)
    assert "ok    notify.hook: " in result.stdout
    assert "FAIL  notify.slip: " in result.stdout
    assert "only the notify services get alerts" in result.stdout
    assert "1 check(s) failed" in result.stderr
    assert "s3cret" not in result.stdout + result.stderr
