"""The real daemon on real device servers, which are absent at first, then killed and frozen."""

import contextlib
import json
import shutil
import signal
import time
import urllib.request
from collections import Counter
from datetime import datetime

import cv2
import numpy as np
import psutil
import pytest
import soundfile

from monitor.capture.frame_files import read_frames
from monitor.capture.listing import entries
from rigs.broker import Broker, Subscriber
from rigs.daemon import Daemon
from rigs.daq import serving_daq
from rigs.devices import RtspServer, SoundServer, source_table, write_h264
from rigs.gige import FakeAx5, isolated
from rigs.processes import cli, wait_for

WITNESS = """
[sources.witness]
plugin = "simulator"
sample_rate = 12000
[assets.witness.acoustic]
source = "witness"
hop_s = 1
"""


class Plant:
    """A daemon whose asset `pump` hangs on the device, beside one on another source."""

    def __init__(self, daemon, subscriber, device, sensor):
        self.daemon, self.subscriber, self.device, self.sensor = daemon, subscriber, device, sensor

    def diagnoses(self):
        return self.subscriber.payloads(f"pump/{self.sensor}")

    def health(self):
        return self.subscriber.state("pump").get("sensors", {}).get(self.sensor)

    def is_up(self):
        (value,) = self.daemon.values("sensor_up", asset="pump", sensor=self.sensor)
        return value == 1

    def majority(self, count=5):
        seen = len(self.diagnoses())
        wait_for(lambda: len(self.diagnoses()) >= seen + count, what="diagnoses")
        return most_common(self.diagnoses()[seen:])

    def comes_back(self, action):
        seen = len(self.diagnoses())
        action()
        with within(15, f"diagnoses after {action.__name__}"):
            wait_for(lambda: len(self.diagnoses()) > seen and self.health() != "failed")
        wait_for(self.is_up, 5)

    def goes_down(self, action, reading):
        wait_for(lambda: self.daemon.values(reading, asset="pump"), 5, reading)
        action()
        with within(10, f"failed after {action.__name__}"):
            wait_for(lambda: self.health() == "failed")
            wait_for(lambda: not self.is_up())
        assert self.daemon.values(reading, asset="pump") == []
        assert self.daemon.values("level_dbfs", asset="witness")

    def assert_witness_missed_nothing(self):
        times = [datetime.fromisoformat(each["time"]) for each in self.witnessed("acoustic")]
        assert len(times) >= (times[-1] - times[0]).total_seconds() + 0.1 > 10
        assert time.time() - times[-1].timestamp() < 4
        assert self.witnessed("alert") == []
        assert not any(self.daemon.values("dropped_total"))

    def assert_stops_while_the_driver_hangs(self):
        alerts = self.subscriber.payloads("alert", state="failed")
        children = psutil.Process(self.daemon.process.pid).children()
        self.device.freeze()
        for child in children:  # as systemd does
            child.send_signal(signal.SIGTERM)
        time.sleep(1)
        with within(5, "the stop"):
            self.daemon.stop()
        assert [child.is_running() for child in children] == [False, False]
        assert self.subscriber.payloads("alert", state="failed") == alerts

    def witnessed(self, topic):
        return self.subscriber.payloads(f"witness/{topic}")


@contextlib.contextmanager
def within(limit_s, what):
    started = time.monotonic()
    yield
    print(f"{what}: {(taken_s := time.monotonic() - started):.1f} s")
    assert taken_s < limit_s, what


@contextlib.contextmanager
def plant_without_its_device(folder, device, sensor, keys, env=None):
    tables = source_table("device", device.table) + f'[assets.pump.{sensor}]\nsource = "device"\n'
    with (
        device,
        Broker(folder) as broker,
        Subscriber(broker.port) as subscriber,
        Daemon(folder, tables + keys + WITNESS, broker=broker, env=env) as daemon,
    ):
        plant = Plant(daemon, subscriber, device, sensor)
        wait_for(lambda: "Source device:" in daemon.log and plant.health(), what="the absence")
        assert (plant.health(), plant.is_up()) == ("failed", False)
        yield plant
        plant.assert_witness_missed_nothing()
        plant.assert_stops_while_the_driver_hangs()


def most_common(diagnoses):
    return Counter(each["label"] for each in diagnoses).most_common(1)[0][0]


def trained(kind, folder, names):
    """Train on a small set, and give the label that `diagnose` finds most in each class."""
    cli("train", kind, folder / "set", "--out", folder / "model.npz")
    offline = {label: [] for label in names}
    for line in cli("diagnose", folder / "model.npz", folder / "set", "--json").stdout.splitlines():
        diagnosis = json.loads(line)
        offline[diagnosis["file"].split("/")[-2]].append(diagnosis)
    labels = {label: most_common(diagnoses) for label, diagnoses in offline.items()}
    assert len(set(labels.values())) == len(names)
    return labels


def test_microphone_through_pulseaudio(tmp_path, data):
    for name in (names := ("healthy", "ball")):
        samples, rate_hz = soundfile.read(data / "bearing-sound" / name / "1230rpm/recording.flac")
        (tmp_path / "set" / name).mkdir(parents=True)
        soundfile.write(tmp_path / "set" / name / "a.wav", samples[: 7 * rate_hz], rate_hz)
        soundfile.write(tmp_path / f"{name}.wav", np.tile(samples[: 7 * rate_hz], 9), rate_hz)
    labels = trained("acoustic", tmp_path, names)
    server = SoundServer(tmp_path / "ball.wav", rate_hz)
    keys = 'model = "model.npz"'
    with plant_without_its_device(tmp_path, server, "acoustic", keys, server.env) as plant:
        plant.comes_back(server.start)
        assert plant.majority() == labels["ball"]
        plant.goes_down(server.kill, "level_dbfs")
        server.recording = tmp_path / "healthy.wav"
        plant.comes_back(server.start)
        assert plant.majority() == labels["healthy"]
        plant.goes_down(server.freeze, "level_dbfs")
        plant.comes_back(server.thaw)


def test_camera_through_rtsp_and_its_password_stays_secret(tmp_path, data):
    fault = "stuck_rotor"
    for name in (names := ("healthy", fault)):
        (folder := tmp_path / "set" / name).mkdir(parents=True)
        files = [shutil.copy(file, folder) for file in entries(data / "motor-thermal" / name)[:10]]
        write_h264(tmp_path / f"{name}.mkv", [cv2.imread(file) for file in files])
    labels = trained("thermal", tmp_path, names)
    server = RtspServer(tmp_path / f"{fault}.mkv", tmp_path)
    keys, reading = 'model = "model.npz"\nperiod_s = 0.4', "class_probability_ratio"
    with plant_without_its_device(tmp_path, server, "thermal", keys) as plant:
        plant.comes_back(server.start)
        assert plant.majority() == labels[fault]
        shown = everything_shown(plant)
        plant.goes_down(server.kill, reading)
        shown += everything_shown(plant)
        server.video = tmp_path / "healthy.mkv"
        plant.comes_back(server.start)
        assert plant.majority() == labels["healthy"]
        plant.goes_down(server.freeze, reading)
        plant.comes_back(server.thaw)
        shown += everything_shown(plant)
        stored = [path for path in plant.daemon.state_dir.rglob("*") if path.is_file()]
        shown += "".join(path.read_text(errors="replace") for path in stored)
    assert f"127.0.0.1:{server.port}" in shown
    assert server.PASSWORD[:4] not in shown
    assert server.PASSWORD[-4:] not in shown


def everything_shown(plant):
    daemon = plant.daemon
    texts = [daemon.log, daemon.scrape(), str(plant.subscriber.messages)]
    for path in ("", "api/overview", "api/detail?asset=pump"):
        with urllib.request.urlopen(f"http://127.0.0.1:{daemon.page_port}/{path}") as response:
            texts.append(response.read().decode())
    parent = psutil.Process(daemon.process.pid)
    for process in [parent, *parent.children(recursive=True)]:
        with contextlib.suppress(psutil.NoSuchProcess):
            texts.append(str([process.cmdline(), process.environ()]))
    return "".join(texts)


@isolated
def test_ax5_through_aravis(tmp_path):
    camera = FakeAx5(tmp_path)
    keys = "period_s = 0.4\nroi = [0, 0, 16, 16]"
    with plant_without_its_device(tmp_path, camera, "thermal", keys) as plant:
        plant.comes_back(camera.start)
        assert list(camera.settings().values()) == [
            "On",
            "High",
            "HighGainMode",
            "bit14bit",
            "Automatic",
        ]
        plant.daemon.cli("record", "pump", "--label=a", "--seconds=1", f"--out={tmp_path}")
        for file in entries(tmp_path / "a"):
            (frame,) = read_frames(file)
            assert frame.pixels.shape == (48, 64)
            hottest = cv2.medianBlur(frame.pixels[:16, :16].copy(), 3)[1:-1, 1:-1].max()
            assert hottest < 2**14
            expected_c = pytest.approx(hottest * 0.04 - 273.15, abs=0.001)
            assert expected_c in [each["hot_spot_c"] for each in plant.diagnoses()]
        plant.goes_down(camera.kill, "hot_spot_celsius")
        plant.comes_back(camera.start)
        plant.goes_down(camera.freeze, "hot_spot_celsius")
        plant.comes_back(camera.thaw)


def test_daq_channels_serve_two_assets_in_db_spl(tmp_path):
    assets = "".join(f'[assets.a{n}.acoustic]\nsource = "daq"\nchannel = {n}\n' for n in (1, 2))
    with (
        serving_daq() as daq,
        Daemon(tmp_path, source_table("daq", daq.table) + assets) as daemon,
    ):
        wait_for(lambda: len(daemon.values("level_db_spl")) == 2, what="levels")
        levels = [daemon.values("level_db_spl", asset=name)[0] for name in ("a1", "a2")]
    assert levels == pytest.approx([93.98, 100.0], abs=0.05)
