"""What Home Assistant is sent. `benchmarks.home_assistant` tries the real one."""

import json
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from monitor.clock import now
from monitor.detectors.contract import Diagnosis
from monitor.outputs.mqtt import home_assistant
from monitor.outputs.overview import AssetOverview
from rigs.broker import Broker, Subscriber
from rigs.mqtt_output import Box, listeners
from rigs.processes import wait_for

ON = "home_assistant = true"


def devices(heard, prefix="homeassistant"):
    """Those that stand, by node and asset."""
    topic = re.compile(prefix + r"/device/[a-zA-Z0-9_-]+/config")
    found = [
        json.loads(it) for name, it in dict(heard.messages).items() if it and topic.match(name)
    ]
    return {(it["availability_topic"].split("/")[1], it["device"]["name"]): it for it in found}


def test_devices_are_retained_and_follow_the_config(tmp_path):
    names = ["Pumpe ä", "Pumpe ö", "{{ 泵 }}"]
    with Broker(tmp_path) as broker, Box(tmp_path, broker.port, listeners(*names), mqtt=ON) as box:
        with Subscriber(broker.port) as early:
            wait_for(lambda: early.texts("status"))
        with Subscriber(broker.port) as heard:
            wait_for(lambda: devices(heard).keys() == {("test", name) for name in names})
            entities = [
                it for each in devices(heard).values() for it in each["components"].values()
            ]
            ids = [it["unique_id"] for it in entities if "unique_id" in it]
            assert len(ids) == len(set(ids)) > 8 * 3
            assert not any("泵" in it.get("value_template", "") for it in entities)
            components = devices(heard)["test", names[0]]["components"]
            assert components["thermal_hot_spot_c"] == {"platform": "sensor"}

            box.reload(listeners(names[0]), ON)
            wait_for(lambda: devices(heard).keys() == {("test", names[0])})
            box.reload(listeners(names[0]), ON + '\ndiscovery_prefix = "hall/ha"')
            wait_for(lambda: devices(heard, "hall/ha") and not devices(heard))
            box.reload(listeners(names[0]))
            wait_for(lambda: not devices(heard, "hall/ha"))


def test_a_renamed_box_removes_the_devices_of_its_former_name(tmp_path):
    with Broker(tmp_path) as broker, Subscriber(broker.port) as heard:
        with Box(tmp_path, broker.port, listeners("pump"), mqtt=ON, node="old"):
            wait_for(lambda: devices(heard))
        with Box(tmp_path, broker.port, listeners("pump"), mqtt=ON, former_nodes=("old",)):
            wait_for(lambda: devices(heard).keys() == {("test", "pump")})


def test_readings_are_rare_and_all_is_sent_again_when_it_starts(tmp_path, monkeypatch):
    monkeypatch.setattr(home_assistant, "SETTLE_S", 0)
    values = {"level_dbfs": -31.2345, "rise_db": float("nan")}
    latest = {"acoustic": Diagnosis(sensor="acoustic", at=now(), duration_s=1, values=values)}
    with Broker(tmp_path) as broker, Subscriber(broker.port) as heard:
        box = Box(tmp_path, broker.port, listeners("pump"), mqtt=ON)
        box.overview = replace(box.overview, assets={"pump": AssetOverview(None, None, latest)})
        with box:
            (readings,) = wait_for(lambda: heard.payloads("pump/readings"))
            assert readings == {"acoustic_level_dbfs": -31.2, "acoustic_rise_db": None}
            assert readings.keys() < devices(heard)["test", "pump"]["components"].keys()
            discovery = home_assistant.HomeAssistant("homeassistant", "test", counted := Counted())
            for second in range(600):
                discovery.send_readings(lambda: box.overview, second)
            for second in range(600, 900):
                discovery.send_readings(lambda: replace(box.overview, stuck=True), second)
            assert counted.offers == 10

            latest.clear()  # as when the microphone fails
            heard.client.publish("homeassistant/status", "online")
            wait_for(lambda: heard.payloads("pump/readings") == [readings, {}])
            wait_for(lambda: len(heard.texts("config")) == len(heard.texts("pump/state")) == 2)


class Counted:
    connected, offers = True, 0

    def offer(self, topic, payload):
        self.offers += 1


def test_nothing_is_loaded_that_the_config_does_not_ask_for(tmp_path):
    script = f"""if True:
        import pathlib, sys
        import monitor.daemon.service, rigs.mqtt_output as rig
        print("paho" in sys.modules)
        rig.Box(pathlib.Path({str(tmp_path)!r}), 1883, rig.listeners("pump"))
        print("paho" in sys.modules, "monitor.outputs.mqtt.home_assistant" in sys.modules)
    """
    root = Path(__file__).parents[3]
    said = subprocess.check_output([sys.executable, "-c", script], cwd=root, text=True)
    assert said.split() == ["False", "True", "False"]
