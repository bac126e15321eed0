"""The alarms through the real `backtest` command and the real daemon."""

import json

import numpy as np
import soundfile

from monitor.records import RATE_HZ
from rigs.alarm_trials import looped, run_to_failure
from rigs.broker import Broker, Subscriber
from rigs.daemon import Daemon
from rigs.processes import wait_for


def tables(path, *, learn_s, raise_s, clear_s=900):
    return f"""
[sources.tape]
plugin = "replay"
path = {json.dumps(str(path))}

[assets.rig]
rpm = 2000
bearing = {{ elements = 16, element_mm = 8.41, pitch_mm = 71.5, contact_deg = 15.17 }}
acoustic = {{ source = "tape", hop_s = 1, pickup = "contact" }}
baseline = {{ learn_s = {learn_s} }}
alerts = {{ raise_s = {raise_s}, clear_s = {clear_s} }}
"""


def test_the_daemon_keeps_an_alarm_through_a_stop_a_dead_sensor_and_a_kill(data, tmp_path):
    recording, tape = run_to_failure(data), tmp_path / "tape.wav"
    faulty, stop = recording[600:607], looped(recording[-2:], 6)
    soundfile.write(tape, np.concatenate([recording[:8], faulty, stop]).ravel(), RATE_HZ, "FLOAT")
    settings = tables(tape, learn_s=8, raise_s=4, clear_s=3)
    with (
        Broker(tmp_path) as broker,
        Subscriber(broker.port) as heard,
        Daemon(tmp_path, settings, broker=broker) as daemon,
    ):

        def microphone():
            return heard.state("rig").get("sensors", {}).get("acoustic")

        wait_for(lambda: heard.payloads("rig/alert", kind="sensor"), 90, "the end of the tape")
        wait_for(lambda: microphone() == "failed", 10, "the dead sensor's state")
        assert heard.payloads("rig/acoustic")[-1]["anomaly"] is None
        daemon.kill()

        soundfile.write(tape, faulty.ravel(), RATE_HZ, "FLOAT")
        daemon.start()
        wait_for(lambda: microphone() == "ok", 30, "the sensor's return")
        wait_for(lambda: microphone() == "failed", 60, "the end of the second tape")
        daemon.stop()

    states = [payload["state"] for payload in heard.payloads("rig/state")]
    assert set(states[states.index("alarm") :]) == {"alarm"}
    alerts = {it["id"]: it for it in heard.payloads("rig/alert") if it["kind"] != "sensor"}
    assert [(it["kind"], it["fault"]) for it in alerts.values()] == [("machine", "outer_race")]
