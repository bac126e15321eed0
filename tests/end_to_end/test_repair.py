"""From a fault, through its repair, to a model that knows it; and a box's move to a new card."""

import csv
import json
import re
import shutil
import stat

from monitor.storage.history_file import HistoryFile
from rigs.broker import Broker, Subscriber
from rigs.daemon import Daemon
from rigs.plant import simulated
from rigs.processes import cli, wait_for
from rigs.receivers import Webhook


def pump(name, *, seed, fault_after_s, model=""):
    """With no bearing given, only a model can name a fault."""
    return f"""
        [sources.mic]
        plugin = "simulator"
        sample_rate = 16000
        seed = {seed}
        fault = "outer_race"
        fault_after_s = {fault_after_s}
        [assets.{name}]
        rpm = 1770
        baseline.learn_s = 8
        alerts.raise_s = 4
        [assets.{name}.acoustic]
        source = "mic"
        pickup = "contact"
        {model and f'model = "{model}"'}
    """


def test_a_model_from_one_repair_names_the_same_fault_when_it_returns(tmp_path):
    with Daemon(tmp_path, pump("old", seed=1, fault_after_s=12), env={"TZ": "JST-9"}) as daemon:
        daemon.env["TZ"] = "UTC"  # from now on, for the operator's commands

        def events(kind):
            return HistoryFile(daemon.state_dir).events("pump", kinds=[kind])

        wait_for(lambda: list(daemon.state_dir.glob("evidence/*/audio.wav")), 90, "the alert")
        daemon.write(pump("pump", seed=1, fault_after_s=12))
        daemon.reload()
        wait_for(lambda: "Reloaded" in daemon.log)
        found = ["--found", "False brinelling", "--note", "=1+1"]
        said = daemon.cli("log", "pump", "replaced", *found).stdout
        assert re.match(
            r"pump: (learning|unknown) since .* JST\n(.*\n)*.*found false_brinelling", said
        )
        daemon.cli("export", "pump", "--out", data := tmp_path / "data")
        cli("train", "acoustic", data, "--out", tmp_path / "pump.npz")
        daemon.cli("baseline", "reset", "pump")  # the simulator has played the old bearing till now
        daemon.write(pump("pump", seed=2, fault_after_s=8, model="pump.npz"))
        daemon.reload()

        wait_for(lambda: daemon.values("class_probability_ratio", label="healthy") > [0.5])
        assert daemon.values("asset_state", state="alarm") == [0]
        wait_for(lambda: daemon.values("asset_state", state="alarm") == [1], 60, "its return")
        status = json.loads(daemon.cli("status", "--json").stdout)["assets"]["pump"]
        assert status["faults"] == ["false_brinelling"]
        daemon.stop()

    with (data / "labels.csv").open(encoding="utf-8-sig") as file:
        rows = {row["label"]: row for row in csv.DictReader(file)}
    assert rows["healthy"]["file"].startswith("healthy/1770rpm/")
    assert (rows["false_brinelling"]["found"], rows["false_brinelling"]["note"]) == (
        found[1],
        "'=1+1",
    )
    _, action = events("action")
    assert (action["command"], action["found"], action["note"]) == ("log replaced", *found[1::2])
    assert action["who"]
    assert action["stage"] >= 2


def test_a_backup_taken_in_an_alarm_carries_on_in_an_empty_folder(tmp_path):
    file, box = tmp_path / "box.zip", tmp_path / "box"

    def known():
        pump = json.loads(daemon.cli("status", "--json").stdout)["assets"]["pump"]
        return {key: pump[key] for key in ("state", "since_wall_s", "faults", "acknowledged_by")}

    with Broker(tmp_path) as broker, Webhook() as phone:
        broker.kill()
        tables = f'[notify.phone]\nurl = "{phone.url}"\n' + simulated("pump", fault_after_s=9)
        with Daemon(box, tables, broker=broker) as daemon:
            wait_for(lambda: daemon.values("asset_state", state="alarm") == [1], 90, "the alarm")
            tested = daemon.cli("test-alert", check=False)
            assert "notify.phone accepted" in tested.stdout
            assert "waits in the outbox for mqtt" in tested.stderr
            daemon.cli("ack", "pump")
            before, history = known(), HistoryFile(daemon.state_dir)
            daemon.cli("backup", file)
            assert "a daemon is using it" in daemon.cli("restore", file, check=False).stderr
            events, series = history.events(), history.series("pump")
            daemon.kill()
            shutil.rmtree(box)

            daemon.cli("restore", file)
            assert history.events() == events
            assert [it.stage for it in history.series("pump")] == [it.stage for it in series] != []
            broker.start()
            with Subscriber(broker.port) as heard:
                daemon.start()
                wait_for(lambda: heard.payloads("pump/alert", kind="test"))
                assert known() == before
                assert daemon.values("baseline_progress_ratio") == [1]
                daemon.stop()
    sent = {it["id"] for it in heard.payloads("pump/alert")}
    assert sent == {it["id"] for it in events if it["kind"] not in ("action", "notice")}
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
