"""`check` and the daemon connect alike, and name the same causes."""

import asyncio
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from monitor.cli.check_broker import broker_line
from monitor.config.load import load_config
from monitor.errors import InputError
from rigs.broker import Broker, Subscriber
from rigs.daemon import Daemon
from rigs.devices import certificate
from rigs.mqtt_output import Box, listeners
from rigs.processes import free_port, wait_for
from rigs.scripted_broker import ScriptedBroker

PLANT = listeners("pump")


def checked(path):
    line = asyncio.run(broker_line(path, load_config(path)))
    return f"{line.mark} {line.text}"


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
@pytest.mark.parametrize(
    ("setting", "cause"), [("retain_available false", "retained messages"), ("max_qos 0", "QoS 1")]
)
def test_a_broker_that_allows_too_little_is_named(tmp_path, setting, cause, protocol):
    with (
        Broker(tmp_path, f"allow_anonymous true\n{setting}") as broker,
        Box(tmp_path, broker.port, PLANT, mqtt=f'protocol = "{protocol}"') as box,
    ):
        problem = wait_for(lambda: box.problem)
        assert cause in problem
        assert "password" not in problem
        assert checked(box.path) == f"FAIL broker 127.0.0.1:{broker.port}: {problem}"


def test_a_policy_that_names_the_client_is_met_and_the_daemon_is_never_evicted(tmp_path):
    with ScriptedBroker(admits="line1") as broker:
        path = Box(tmp_path, broker.port, PLANT).path
        assert "admits the client ID bearing" in checked(path)
        daemon = Daemon(tmp_path, PLANT, broker=broker, mqtt='client_id = "line1"')
        assert checked(path).endswith("connects as client line1")
        broker.clients.clear()
        with daemon:
            wait_for(lambda: broker.texts("status"))
            assert "as client line1" in daemon.log
            assert checked(path).startswith("ok")
            assert broker.clients == ["line1"]

            path.write_text(path.read_text().replace("[mqtt]", '[mqtt]\nusername = "new"'))
            assert "To try that one, stop the daemon" in checked(path)
            broker.admits = None
            assert checked(path).startswith("ok")
            assert broker.clients.count("line1") == 1


def test_a_check_leaves_no_trace_on_the_broker(tmp_path):
    with Broker(tmp_path) as broker, Subscriber(broker.port) as heard:
        assert checked(Box(tmp_path, broker.port, PLANT).path).startswith("ok")
        heard.client.publish("the/end", "")
        assert wait_for(lambda: heard.messages) == [("the/end", "")]


@pytest.mark.parametrize("tls", [False, True])
def test_alerts_and_speeds_travel_over_websockets(tmp_path, tls):
    certificate(tmp_path, "broker")
    port, tables = free_port(), listeners("pump", keys='speed.topic = "plc/pump"')
    settings = f"allow_anonymous true\nlistener {port} 127.0.0.1\n"
    settings += "protocol websockets\nsocket_domain ipv4\n"
    settings += f"certfile {tmp_path}/broker.pem\nkeyfile {tmp_path}/broker.key" * tls
    mqtt = 'transport = "websockets"\n' + 'ca_file = "broker.pem"' * tls
    with Broker(tmp_path, settings) as broker, Subscriber(broker.port) as heard:
        with Box(tmp_path, port, tables, mqtt=mqtt) as box:
            box.alert("pump", 0)
            wait_for(lambda: heard.payloads("pump/alert") and heard.texts("status"))
            for rpm in range(1000, 1100):
                heard.client.publish("plc/pump", str(rpm))
            wait_for(lambda: [it.rpm for it in box.speeds] == list(range(1000, 1100)))
        wait_for(lambda: heard.texts("status") == ["online", "offline"])
        assert checked(box.path).startswith("ok")
        mistaken = Box(tmp_path, broker.port, tables, mqtt='transport = "websockets"')
        assert "did not open a WebSocket" in checked(mistaken.path)
        assert "another transport" in checked(Box(tmp_path, port, tables).path)


def test_the_websocket_path_is_asked_for_and_a_web_servers_refusal_is_named(tmp_path):
    asked = []

    class NotFound(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), NotFound) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        mqtt = 'transport = "websockets"\npath = "/ws?token=s3cret"'
        said = checked(Box(tmp_path, server.server_port, PLANT, mqtt=mqtt).path)
    assert asked == ["/ws?token=s3cret"]
    assert "Check the port and path" in said
    assert "s3cret" not in said


@pytest.mark.parametrize(
    ("mqtt", "said"),
    [
        ('path = "/mqtt"', "path needs transport"),
        ('transport = "websockets"\npath = "mqtt"', "starts with /"),
        ('transport = "websockets"\npath = "/a\\r\\nb"', "starts with /"),
        ('client_id = "a\\tb"', "control character"),
        ('discovery_prefix = "home/#"', "discovery_prefix"),
    ],
)
def test_a_slip_in_a_key_is_named(tmp_path, mqtt, said):
    with pytest.raises(InputError, match=said):
        Box(tmp_path, 1883, PLANT, mqtt=mqtt)
