"""Seeded rounds of broker and daemon failures. BEARING_MONITOR_ROUNDS sets how many."""

import asyncio
import contextlib
import json
import os
import random
import time

import numpy as np
import pytest
import soundfile

from monitor.daemon.client import request
from monitor.storage.database import read_records
from rigs.broker import DURABLE, Broker, Subscriber
from rigs.daemon import Daemon
from rigs.processes import wait_for

ROUNDS = int(os.environ.get("BEARING_MONITOR_ROUNDS", "6"))
ASSETS = ("pump", "fan")
FAULTS = ("kill broker", "freeze broker", "freeze then kill broker", "kill daemon", "kill both")


def flickering_tape(path):
    """Sound that keeps dying and coming back, so that real sensor alerts arise too."""
    sound = np.random.default_rng(0).normal(0, 0.05, (8000 * 7, 2))
    sound[8000 * 3 :] = 0
    soundfile.write(path, sound, 8000)
    tables = f'[sources.tape]\nplugin = "replay"\npath = "{path}"\nloop = true\n'
    return tables + "".join(
        f'[assets.{name}.acoustic]\nsource = "tape"\nchannel = {channel}\n'
        for channel, name in enumerate(ASSETS, start=1)
    )


def stored(daemon, kind):
    read_records(daemon.state_dir / "state.db", records := {})
    return [json.loads(value) for (its, _), value in sorted(records.items()) if its == kind]


@pytest.mark.timeout(60 + 30 * ROUNDS)
def test_every_alert_arrives_in_order_and_a_repeat_keeps_its_id(tmp_path):
    chance = random.Random(int(os.environ.get("BEARING_MONITOR_SEED", "1")))
    tables = flickering_tape(tmp_path / "tape.wav")
    raised, confirmed = {}, set()
    with (
        Broker(tmp_path, DURABLE.format(tmp_path)) as broker,
        Subscriber(broker.port, topic="bearing-monitor/+/+/alert") as subscriber,
        Daemon(tmp_path, tables, broker=broker, mqtt="keepalive_s = 2") as daemon,
    ):

        async def burst(then):
            """Strike while alerts are on their way."""
            assets = chance.choices(ASSETS, k=chance.randint(2, 6))
            calls = [
                asyncio.create_task(request(daemon.config, "test-alert", asset=a)) for a in assets
            ]
            await asyncio.sleep(chance.uniform(0, 0.06))
            then()
            await asyncio.wait(calls, timeout=0.3)
            for call in calls:
                with contextlib.suppress(Exception):
                    confirmed.update([] if call.cancel() else [call.result()["id"]])

        for fault in (chance.sample(FAULTS, len(FAULTS)) + chance.choices(FAULTS, k=ROUNDS))[
            :ROUNDS
        ]:
            strike = {
                "kill broker": broker.kill,
                "kill daemon": daemon.kill,
                "kill both": broker.kill,
            }
            asyncio.run(burst(strike.get(fault, broker.freeze)))
            if fault != "kill daemon":
                asyncio.run(burst(daemon.kill if fault == "kill both" else lambda: None))
            if fault.startswith("freeze"):
                time.sleep(chance.uniform(0, 5))
                broker.thaw() if fault == "freeze broker" else broker.kill()
            if broker.process.poll() is not None:
                broker.start()
            if daemon.process.poll() is not None:
                daemon.start()
            if chance.random() < 0.7:
                wait_for(lambda: daemon.values("mqtt_connected") == [1])
            raised |= {alert["id"]: alert for alert in stored(daemon, "alerts")}

        wait_for(lambda: daemon.values("outbox_alerts") == [0])
        daemon.stop()
        raised |= {alert["id"]: alert for alert in stored(daemon, "alerts")}
        wait_for(lambda: {alert["id"] for alert in subscriber.payloads("alert")} >= set(raised))
    received = subscriber.payloads("alert")
    print(f"{ROUNDS} rounds: {len(raised)} alerts, {len(received) - len(raised)} repeats")
    assert len(raised) > 2 * ROUNDS
    assert confirmed <= set(raised)
    assert all(alert == raised[alert["id"]] for alert in received)
    for asset in ASSETS:
        arrivals = dict.fromkeys(alert["id"] for alert in received if alert["asset"] == asset)
        assert list(arrivals) == [key for key, alert in raised.items() if alert["asset"] == asset]
        # A state stored without its alert, or the reverse, would break this chain.
        changes = [raised[key] for key in arrivals if raised[key]["kind"] == "sensor"]
        failed = [alert["state"] == "failed" for alert in changes]
        assert failed == [index % 2 == 0 for index in range(len(failed))]
