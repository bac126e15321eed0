"""Starting, reloading and operating the daemon."""

import json
import pwd
import stat
from pathlib import Path

import soundfile

from plugins.simulator.sound import BearingSound
from rigs.broker import Broker, Subscriber
from rigs.daemon import Daemon
from rigs.plant import simulated
from rigs.processes import cli, wait_for


def test_the_example_config_runs_lean_and_alone_without_a_broker(tmp_path):
    example = (Path(__file__).parents[2] / "config.toml").read_text()
    with Daemon(tmp_path / ("long" * 30), example[example.index("[sources.") :]) as daemon:
        wait_for(lambda: daemon.values("sensor_up") == [1, 1])
        assert daemon.scrape("healthz") == "ok\n"
        assert "simulated-pump: learning" in daemon.cli("status").stdout
        assert "another daemon" in daemon.cli("run", check=False).stderr
        assert "no [mqtt] or [notify.NAME] table" in daemon.cli("test-alert", check=False).stderr
        loaded = Path(f"/proc/{daemon.process.pid}/maps").read_text()
        assert not [
            name for name in ("scipy/", "sklearn", "matplotlib", "portaudio") if name in loaded
        ]
        daemon.stop()
        assert "no daemon answers" in daemon.cli("status", check=False).stderr


def test_a_reload_applies_a_good_config_and_refuses_a_bad_one(tmp_path):
    same = simulated("same")
    with (
        Broker(tmp_path) as broker,
        Subscriber(broker.port) as subscriber,
        Daemon(tmp_path, simulated("pump") + simulated("old") + same, broker=broker) as daemon,
    ):
        wait_for(lambda: daemon.values("asset_state", state="ok") == [1, 1, 1])
        for bad, cause in (("rmp = 1", "Did you mean rpm?"), ('acoustic.model = "x.npz"', "x.npz")):
            daemon.write(f'{simulated("pump")}\n[assets.fan]\n{bad}\nacoustic.source = "pump"')
            daemon.reload()
            wait_for(lambda cause=cause: cause in daemon.log)
            assert daemon.values("problem", part="config") == [1]
            assert daemon.values("sensor_up") == [1, 1, 1]
        daemon.write(simulated("pump", asset='location = "Hall B"') + simulated("new") + same)
        daemon.reload()
        wait_for(lambda: subscriber.payloads("new/acoustic"))
        assert daemon.values("asset_info", location="Hall B") == [1]
        assert daemon.values("problem", part="config") == [0]
        assert daemon.values("asset_state", asset="old") == []
        assert subscriber.texts("old/state")[-1] == ""
        assert daemon.values("baseline_progress_ratio", asset="pump") == [1]
        states = [each["state"] for each in subscriber.payloads("same/state")]
        assert set(states[states.index("ok") :]) == {"ok"}
        assert subscriber.payloads("alert") == []


def test_operators_acknowledge_mute_and_relearn(tmp_path):
    me = pwd.getpwuid(tmp_path.stat().st_uid).pw_name
    tables = simulated("pump", fault_after_s=9)
    with (
        Broker(tmp_path) as broker,
        Subscriber(broker.port) as subscriber,
        Daemon(tmp_path, tables, broker=broker, env={"SUDO_USER": ""}) as daemon,
    ):

        def status():
            return json.loads(daemon.cli("status", "--json").stdout)["assets"]["pump"]

        assert stat.S_IMODE((daemon.state_dir / "control.sock").stat().st_mode) == 0o660
        assert "Did you mean pump?" in daemon.cli("ack", "pmup", check=False).stderr
        assert "accepted test alert" in daemon.cli("test-alert").stdout
        (alarm,) = wait_for(lambda: subscriber.payloads("alert", state="alarm", kind="machine"))
        assert alarm["fault"] == "outer_race"
        wait_for(lambda: all(Path(file).exists() for file in alarm["evidence"].values()))

        daemon.cli("ack", "pump", "--note", "on my way")
        assert f"{me} ran ack on pump" in daemon.log
        assert "on my way" in daemon.cli("status").stdout
        assert "--force" in daemon.cli("baseline", "accept", "pump", check=False).stderr
        assert "at most 30 days" in daemon.cli("mute", "pump", "--for", "31d", check=False).stderr
        daemon.cli("mute", "pump", "--for", "2h")
        daemon.kill()
        daemon.start()
        assert (status()["state"], status()["acknowledged_by"]) == ("alarm", me)
        assert daemon.values("asset_muted") == [1]
        daemon.cli("unmute", "pump")
        assert daemon.values("asset_muted") == [0]

        # Until the first window after a start, the state without a finding is rightly unknown.
        wait_for(lambda: status()["latest"])
        assert "pump: learning" in daemon.cli("baseline", "reset", "pump").stdout
        assert "100% learned" in daemon.cli("baseline", "restore", "pump").stdout
        wait_for(lambda: subscriber.payloads("alert", state="learning", previous="alarm"))


def test_a_drives_speed_stops_the_asset_and_its_loss_does_not(tmp_path):
    speed = 'speed = { topic = "drive/1", field = "hz", scale = 60, expire_s = 4 }'
    with (
        Broker(tmp_path) as broker,
        Subscriber(broker.port) as subscriber,
        Daemon(tmp_path, simulated("pump", asset=speed), broker=broker),
    ):

        def holds(hz, condition):
            subscriber.client.publish("drive/1", json.dumps({"hz": hz}))
            return condition()

        wait_for(lambda: holds(25, lambda: subscriber.payloads("pump/acoustic", rpm=1500)))
        wait_for(lambda: holds(0, lambda: subscriber.state("pump")["state"] == "stopped"))
        wait_for(lambda: subscriber.payloads("alert", sensor="speed", state="failed"))
        assert subscriber.state("pump")["state"] != "stopped"


def test_an_asset_added_by_a_reload_gets_the_retained_speed(tmp_path):
    pump, fan = (simulated(name, asset='speed.topic = "drive/1"') for name in ("pump", "fan"))
    with (
        Broker(tmp_path) as broker,
        Subscriber(broker.port) as subscriber,
        Daemon(tmp_path, pump, broker=broker) as daemon,
    ):
        subscriber.client.publish("drive/1", "1500", retain=True)
        wait_for(lambda: subscriber.payloads("pump/acoustic", rpm=1500))
        daemon.write(pump + fan)
        daemon.reload()
        wait_for(lambda: subscriber.payloads("fan/acoustic", rpm=1500))


def test_a_model_that_does_not_suit_the_source_is_refused_with_the_reason(tmp_path):
    for label in ("healthy", "ball"):
        (tmp_path / label).mkdir()
        sound = BearingSound(48_000).render(4 * 48_000, rpm=1770, fault=label)
        soundfile.write(tmp_path / label / "sound.wav", sound, 48_000)
    cli("train", "acoustic", tmp_path, "--out", tmp_path / "model.npz", "--preset", "paper")
    tables = """
        [sources]
        slow = { plugin = "simulator", sample_rate = 12000 }
        [assets]
        pump.acoustic = { source = "slow", model = "model.npz" }
    """
    with (
        Broker(tmp_path) as broker,
        Subscriber(broker.port) as subscriber,
        Daemon(tmp_path, tables, broker=broker) as daemon,
    ):
        wait_for(lambda: subscriber.state("pump").get("sensors") == {"acoustic": "degraded"})
        assert "sampled at 12000 Hz" in subscriber.state("pump")["sensor_reasons"]["acoustic"]
        assert "sampled at 12000 Hz" in daemon.log
        assert {each["label"] for each in subscriber.payloads("pump/acoustic")} == {None}
