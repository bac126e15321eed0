"""What release 0.1.0 stored opens whole. `make.py` wrote the folder `v1` with that release."""

import json
import shutil
import urllib.request
from pathlib import Path

import pytest
import soundfile

from monitor.capture.frame_files import read_frames
from monitor.outputs.evidence.entries import kept
from rigs.broker import Broker, Subscriber
from rigs.daemon import Daemon
from rigs.processes import cli, wait_for
from tests.stored.make import write_recordings

STORED = Path(__file__).with_name("v1")
TABLES = (STORED / "config.toml").read_text()
FAULTY = TABLES.replace('"simulator" # faulty', '"simulator"\nfault = "outer_race"')
STORED_AT = "2027-01-02 19:00:00"


def upgraded(folder, tables, **options):
    """The daemon on a copy of the stored state, with a clock at which the mute still runs."""
    shutil.copytree(STORED / "state", folder / "state")
    daemon = Daemon(folder, tables, node="line1", **options)
    return daemon.fake_clock(FAKETIME=f"@{STORED_AT}", TZ="UTC")


def assets(daemon):
    return json.loads(daemon.cli("status", "--json").stdout)["assets"]


def progress(asset):
    return {sensor: baseline["progress"] for sensor, baseline in asset["baselines"].items()}


def test_models_give_the_verdicts_that_they_gave(tmp_path):
    write_recordings(tmp_path, 2, 3)
    for name, expected in json.loads((STORED / "diagnoses.json").read_text()).items():
        said = map(
            json.loads, cli("diagnose", STORED / name, tmp_path, "--json").stdout.splitlines()
        )
        assert [[it["label"], it["confidence"], it["familiar"]] for it in said] == [
            [label, pytest.approx(confidence, abs=0.01), familiar]
            for label, confidence, familiar in expected
        ], name


def test_an_alarm_keeps_its_mute_its_queued_alerts_and_its_evidence(tmp_path):
    with (
        Broker(tmp_path) as broker,
        Subscriber(broker.port) as heard,
        upgraded(tmp_path, FAULTY, broker=broker) as daemon,
    ):
        wait_for(lambda: len(heard.payloads("pump/alert")) >= 2)
        queued = heard.payloads("pump/alert")
        assert [(it["id"][:8], it["state"]) for it in queued] == [
            ("4aa291fd", "warning"),
            ("02d4f80e", "alarm"),
        ]
        pump = assets(daemon)["pump"]
        assert (pump["state"], pump["faults"]) == ("alarm", ["outer_race"])
        assert pump["since_wall_s"] == pytest.approx(1798915976.49, abs=0.01)
        assert pump["muted_until_wall_s"] == pytest.approx(1801507977, abs=5)
        assert (pump["acknowledged_by"], pump["last_command"]["who"]) == ("ann", "ann")

        site = f"http://127.0.0.1:{daemon.page_port}"
        shown = json.load(urllib.request.urlopen(f"{site}/api/timeline?asset=pump"))["events"]
        shown = [it for it in shown if it["look"] != "action"]
        assert [it["id"] for it in shown] == [it["id"] for it in reversed(queued)]
        folder = next((STORED / "state" / "evidence").glob("*_02d4f80e-*"))
        files = shown[0]["evidence"]
        for url in (files["sound"], *files["pictures"].values(), *files["downloads"].values()):
            served = urllib.request.urlopen(f"{site}/{url}").read()
            assert served == (folder / Path(url).name).read_bytes()
        assert soundfile.info(folder / "audio.wav").duration == 6
        assert next(read_frames(folder / "raw.tiff")).kelvin_per_count == 0.04
        assert not daemon.values("problem", part="storage")[0]
        assert [it.episode for it in kept(daemon.state_dir / "evidence", "pump")][:2] == [1, 1]


def test_baselines_go_on_where_they_were_and_healthy_running_ends_the_alarm(tmp_path):
    with upgraded(tmp_path, TABLES) as daemon:
        found = assets(daemon)
        assert progress(found["pump"]) == {"acoustic": 1, "thermal": 1}
        assert all(0.4 < share < 0.9 for share in progress(found["half"]).values())
        assert progress(found["moved"])["acoustic"] < 1
        daemon.cli("baseline", "reset", "relearned")
        for _ in range(2):  # the second is the one that the release kept
            assert "100% learned" in daemon.cli("baseline", "restore", "relearned").stdout
        assert "no earlier" in daemon.cli("baseline", "restore", "relearned", check=False).stderr

        daemon.stop()
        daemon.write(TABLES.replace("channel = 2 } # moved", "channel = 1 }"))
        daemon.start()
        assert progress(assets(daemon)["moved"]) == {"acoustic": 1}
        wait_for(lambda: assets(daemon)["pump"]["state"] == "ok", 90)


def test_a_stored_baseline_still_tells_a_fault(tmp_path):
    worn = TABLES.replace("seed = 1", 'seed = 1\nfault = "ball"')
    with upgraded(tmp_path, worn) as daemon:
        wait_for(lambda: assets(daemon)["relearned"]["state"] in ("warning", "alarm"), 90)
