"""Renames, removals, replaced secrets and slips, on the real daemon."""

import base64
import resource
import socket
import urllib.error
import urllib.request
from contextlib import ExitStack

import psutil
import pytest
import soundfile

from monitor.config.load import load_config
from monitor.outputs.mqtt.output import MqttOutput
from rigs.broker import Broker, Subscriber
from rigs.daemon import Daemon
from rigs.devices import certificate
from rigs.plant import simulated
from rigs.processes import cli, wait_for
from rigs.sounds import sound


def test_an_alarm_follows_its_sensor_to_new_names_and_its_removal_is_announced(tmp_path):
    tables = simulated("pump", fault_after_s=1)
    with (
        Broker(tmp_path) as broker,
        Subscriber(broker.port) as heard,
        Daemon(tmp_path, tables, broker=broker) as daemon,
    ):
        since = wait_for(lambda: heard.state("pump").get("fault") and heard.state("pump")["since"])
        daemon.write(tables.replace("assets.pump", "assets.p1"))
        daemon.reload()
        wait_for(lambda: heard.state("p1") and heard.texts("pump/state")[-1] == "")
        daemon.stop()

        renamed = daemon.config.read_text().replace("assets.p1", "assets.p2")
        daemon.config.write_text(renamed.replace('node = "test"', 'node = "line2"'))
        daemon.start()
        wait_for(lambda: heard.state("p2") and heard.texts("test/status")[-1] == "")
        wait_for(lambda: heard.texts("test/p1/state")[-1] == "")
        assert (heard.state("p2")["state"], heard.state("p2")["since"]) == ("alarm", since)

        daemon.write(simulated("fan"))
        daemon.reload()
        (removal,) = wait_for(lambda: heard.payloads("p2/alert"))
        assert (removal["state"], removal["previous"]) == ("unknown", "alarm")
        assert "removed from the config" in removal["message"]
    assert [it["state"] for it in heard.payloads("alert", kind="machine")] == ["alarm", "unknown"]


def test_a_broker_that_joins_is_told_once_of_what_it_missed(tmp_path):
    tables = simulated("pump", fault_after_s=1)

    def told():
        wait_for(lambda: daemon.values("mqtt_connected") == [1])
        wait_for(lambda: daemon.values("outbox_alerts") == [0])
        daemon.cli("test-alert")  # it queues behind all else
        return [it["state"] for it in heard.payloads("alert", kind="machine")]

    with (
        Broker(tmp_path) as broker,
        Subscriber(broker.port) as heard,
        Daemon(tmp_path, tables) as daemon,
    ):
        with_broker = f"[mqtt]\nport = {broker.port}\n{tables}"
        wait_for(lambda: daemon.values("asset_fault"), 60)
        daemon.stop()
        daemon.write(with_broker)
        daemon.start()
        daemon.reload()
        wait_for(lambda: "Reloaded" in daemon.log)
        assert told() == ["alarm"]
        (alert,) = heard.payloads("alert", kind="machine")
        assert (alert["fault"], alert["stage"] >= 3) == ("outer_race", True)

        daemon.write(simulated("pump"))
        daemon.reload()
        wait_for(lambda: daemon.log.count("Reloaded") == 2)
        daemon.cli("baseline", "reset", "pump")
        daemon.write(f"[mqtt]\nport = {broker.port}\n{simulated('pump')}")
        daemon.reload()
        first, ended = told()
        assert (first, ended in ("unknown", "learning", "ok")) == ("alarm", True)


def test_a_reload_reads_secrets_again_and_commands_outlast_a_slip(tmp_path):
    def answer(password):
        login = {"Authorization": "Basic " + base64.b64encode(f":{password}".encode()).decode()}
        request = urllib.request.Request(f"http://127.0.0.1:{daemon.page_port}/", headers=login)
        try:
            return urllib.request.urlopen(request).status
        except urllib.error.HTTPError as error:
            return error.code

    (tmp_path / "password").write_text("old")
    with Daemon(tmp_path, simulated("pump"), page='password_file = "password"') as daemon:
        (tmp_path / "password").write_text("new")
        daemon.reload()
        wait_for(lambda: "Reloaded" in daemon.log)
        assert (answer("old"), answer("new")) == (401, 200)
        daemon.write(simulated("pump") + "[assets.oops")
        assert "muted until" in daemon.cli("mute", "pump", "--for", "1h").stdout
        assert "pump: " in daemon.cli("status").stdout
    assert "not valid TOML" in daemon.cli("status", check=False).stderr


def test_a_replaced_authority_makes_another_broker_account(tmp_path):
    (path := tmp_path / "a.toml").write_text('mqtt.ca_file = "ca.pem"\n' + simulated("pump"))
    accounts = []
    for _ in range(2):
        certificate(tmp_path, "ca")
        accounts += [MqttOutput.configured(load_config(path)) for _ in range(2)]
    assert accounts[0] == accounts[1] != accounts[2]


def test_idle_connections_starve_neither_listener(tmp_path):
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 8192), most))
    with Daemon(tmp_path, simulated("pump")) as daemon, ExitStack() as stack:
        process = psutil.Process(daemon.process.pid)
        process.rlimit(psutil.RLIMIT_NOFILE, (1024, 1024))
        for port in [daemon.page_port, daemon.metrics_port] * 1030:
            stack.enter_context(socket.create_connection(("127.0.0.1", port)))
        assert daemon.scrape("healthz")
        assert urllib.request.urlopen(f"http://127.0.0.1:{daemon.page_port}/").status == 200
        assert process.num_fds() < 400


def test_a_looped_recording_that_was_emptied_recovers(tmp_path):
    soundfile.write(tape := tmp_path / "a.wav", sound(3).ravel(), 20_000)
    content = tape.read_bytes()
    tables = """
        [sources.tape]
        plugin = "replay"
        path = "a.wav"
        loop = true
        [assets.pump]
        acoustic.source = "tape"
    """
    with Daemon(tmp_path, tables) as daemon:
        for held, up in (content, 1), (b"", 0), (content, 1):
            tape.write_bytes(held)
            wait_for(lambda up=up: daemon.values("sensor_up") == [up], 40)


@pytest.mark.parametrize("command", ["status", "baseline accept", "inspect"])
def test_help_shows_flags_without_a_value(command):
    assert "bool" not in cli(*command.split(), "--help").stdout.lower()
