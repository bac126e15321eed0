"""Real recordings in, diagnoses and alarms out."""

import json
import shutil
import subprocess

import soundfile

from rigs.broker import Broker, Subscriber
from rigs.daemon import Daemon
from rigs.processes import cli, program, wait_for


def split_sound(data, folder):
    for file in (data / "bearing-sound").glob("*/*/*.flac"):
        sound, rate_hz = soundfile.read(file, dtype="int16")
        cut = int(0.7 * len(sound))
        for part, samples in (("train", sound[:cut]), ("test", sound[cut:])):
            (place := folder / part / file.parts[-3] / file.parts[-2]).mkdir(parents=True)
            soundfile.write(place / "sound.wav", samples, rate_hz)


def split_frames(data, folder):
    for label in (data / "motor-thermal").iterdir():
        files = sorted(label.iterdir())
        for index, file in enumerate(files):
            place = folder / ("train" if index < 0.7 * len(files) else "test") / label.name
            place.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, place / file.name)


def test_healthy_and_then_faulty_recordings_raise_one_right_alarm_each(data, tmp_path):
    split_sound(data, tmp_path / "acoustic")
    split_frames(data, tmp_path / "thermal")
    cases = {
        "pump": ("acoustic", "inner_race", ["healthy/1230rpm", "inner_race/1230rpm"]),
        "motor": ("thermal", "short_abc_30", ["healthy", "short_abc_30"]),
    }
    tables, expected = "", {}
    for asset, (kind, _, parts) in cases.items():
        model = tmp_path / f"{kind}.npz"
        paths = [str(tmp_path / kind / "test" / part) for part in parts]
        cli("train", kind, tmp_path / kind / "train", "--out", model)
        lines = cli("diagnose", model, *paths, "--json").stdout.splitlines()
        expected[asset] = [json.loads(line)["label"] for line in lines]
        tables += f"""
            [sources.{kind}]
            plugin = "replay"
            path = {json.dumps(paths)}
            [assets.{asset}]
            alerts.raise_s = 2
            [assets.{asset}.{kind}]
            source = "{kind}"
            model = "{model}"
            {"period_s = 0.5" if kind == "thermal" else ""}
        """
    with (
        Broker(tmp_path) as broker,
        Subscriber(broker.port) as subscriber,
        Daemon(tmp_path, tables, broker=broker) as daemon,
    ):
        wait_for(lambda: subscriber.payloads("pump/acoustic"))
        scrape = daemon.scrape()
        wait_for(lambda: len(subscriber.payloads("alert", kind="sensor", state="failed")) == 2, 60)
        for asset, (kind, fault, _) in cases.items():
            assert [d["label"] for d in subscriber.payloads(f"{asset}/{kind}")] == expected[asset]
            alerts = subscriber.payloads(f"{asset}/alert", kind="machine")
            assert [(alert["state"], alert["fault"]) for alert in alerts] == [("alarm", fault)]
            assert subscriber.state(asset)["sensors"] == {kind: "failed"}
            assert daemon.values("asset_state", asset=asset, state="alarm") == [1]
        assert "bearing_monitor_class_probability_ratio{" in scrape
        assert not daemon.values("class_probability_ratio")
        for text in (scrape, daemon.scrape()):
            subprocess.run(
                [program("promtool"), "check", "metrics"], input=text.encode(), check=True
            )
        daemon.stop()
        wait_for(lambda: subscriber.texts("status") == ["online", "offline"])
