"""Brokers with limits and strict rules, and boxes that share one."""

import json
import time
from pathlib import Path

import pytest

from monitor.outputs.mqtt import connection, refusals
from monitor.outputs.mqtt.namesake import Namesake
from rigs.broker import Broker, Subscriber
from rigs.mqtt_output import Box, listeners
from rigs.processes import wait_for
from rigs.scripted_broker import ScriptedBroker

PLANT = listeners("pump", "fan")
STRICT = [
    pytest.param("5", True, id="with a reason"),
    pytest.param("5", False, id="without a reason"),
    pytest.param("3.1.1", False, id="3.1.1"),
]


def ids(broker, asset):
    """In the order of their first arrival."""
    return list(dict.fromkeys(json.loads(it)["id"] for it in broker.texts(f"{asset}/alert")))


def delivered(box):
    return len(box.outbox) == 0


def test_an_unanswered_alert_is_shown_and_sent_again_and_holds_up_no_other(tmp_path, monkeypatch):
    monkeypatch.setattr(connection, "ANSWER_S", 1.0)
    monkeypatch.setattr(refusals, "RETRY_S", 1.0)
    with (
        ScriptedBroker(withholds=lambda topic: topic.endswith("pump/alert")) as broker,
        Box(tmp_path, broker.port, PLANT) as box,
    ):
        for number in range(4):
            box.alert(("pump", "fan")[number % 2], number)
        wait_for(lambda: ids(broker, "fan") == [1, 3])
        wait_for(lambda: "test/pump/alert (no answer within 1 s)" in box.problem)
        broker.withholds = lambda topic: False
        wait_for(lambda: delivered(box) and not box.problem)
        assert ids(broker, "pump") == [0, 2]
        assert len(broker.clients) == 1


def test_a_window_of_unanswered_requests_is_won_back_by_a_new_connection(tmp_path, monkeypatch):
    monkeypatch.setattr(connection, "ANSWER_S", 0.5)
    monkeypatch.setattr(refusals, "RETRY_S", 0.5)
    with ScriptedBroker(receive_maximum=2) as broker, Box(tmp_path, broker.port, PLANT) as box:
        broker.withholds = lambda topic: topic.endswith("alert") and len(broker.clients) == 1
        box.alert("pump", 0)
        wait_for(lambda: delivered(box))
        assert ids(broker, "pump") == [0]


def test_the_receive_maximum_is_used_and_not_exceeded(tmp_path):
    names = [f"pump{number}" for number in range(30)]
    with (
        ScriptedBroker(receive_maximum=10, explains=True) as broker,
        Box(tmp_path, broker.port, listeners(*names)) as box,
    ):
        for name in names:
            box.alert(name, name)
        wait_for(lambda: delivered(box) and broker.texts("status"))
        topics = [topic.rpartition("/")[2] for topic, _ in broker.messages]
        assert topics[: topics.index("status")].count("state") == 30
        assert (len(broker.clients), topics.count("alert"), box.problem) == (1, 30, "")
        assert 1 < broker.most_unanswered <= 10


def test_a_message_over_the_brokers_size_holds_up_only_its_own_asset(tmp_path):
    with (
        Broker(tmp_path, "allow_anonymous true\nmax_packet_size 600") as broker,
        Subscriber(broker.port) as heard,
        Box(tmp_path, broker.port, PLANT) as box,
    ):
        box.alert("pump", 0, message="long" * 200)
        box.alert("fan", 1)
        wait_for(lambda: heard.payloads("fan/alert") and heard.texts("status"))
        wait_for(lambda: "pump/alert (it takes no message over 600 bytes)" in box.problem)
        assert heard.texts("status") == ["online"]


@pytest.mark.parametrize(("protocol", "explains"), STRICT)
def test_a_broker_that_hangs_up_over_one_asset_still_gets_all_of_the_others(
    tmp_path, protocol, explains
):
    mqtt = f'protocol = "{protocol}"'
    with (
        ScriptedBroker(denies=lambda topic: "/pump/" in topic, explains=explains) as broker,
        Box(tmp_path, broker.port, PLANT, mqtt=mqtt) as box,
    ):

        def diagnoses_for_one_connection(count):
            for asset in ("pump", "fan"):
                box.diagnose(asset)
            seen.setdefault(len(broker.clients), len(broker.texts("fan/acoustic")))
            return len(broker.texts("fan/acoustic")) >= max(seen.values()) + count

        seen = {}
        for number in range(4):
            box.alert(("pump", "fan")[number % 2], number)
        wait_for(lambda: diagnoses_for_one_connection(10))
        wait_for(lambda: ids(broker, "fan") == [1, 3] and broker.texts("fan/state"))
        assert "refuses bearing-monitor/test/pump/alert" in box.problem
        assert "node name" not in box.problem
        assert len(broker.clients) <= 6

        broker.denies = lambda topic: False
        box.reload(PLANT, mqtt)
        wait_for(lambda: delivered(box) and broker.texts("pump/state") and not box.problem)
        assert ids(broker, "pump") == [0, 2]


def test_a_topic_that_costs_the_connection_is_tried_ever_less_often(tmp_path, monkeypatch):
    monkeypatch.setattr(refusals, "RETRY_S", 0.4)
    tries = []

    def denies(topic):
        tries.extend([time.monotonic()] * topic.endswith("alert"))
        return topic.endswith("alert") and len(tries) <= 4

    with ScriptedBroker(denies=denies) as broker, Box(tmp_path, broker.port, PLANT) as box:
        box.alert("pump", 0)
        wait_for(lambda: delivered(box) and not box.problem)
    assert tries[4] - tries[3] >= 1.6


def test_rules_that_admit_only_the_needed_topics_are_no_problem(tmp_path):
    with ScriptedBroker() as broker:
        broker.denies = lambda topic: topic.endswith("/box") or "/old/" in topic
        with Box(tmp_path, broker.port, PLANT, former_nodes=("old",)) as box:
            box.alert("pump", 0)
            wait_for(lambda: delivered(box) and broker.texts("status"))
            assert (box.problem, box.output.connected) == ("", True)


@pytest.mark.parametrize(("told", "cause"), [(b"\x25\0", "retained"), (b"\x24\0", "QoS 1")])
def test_a_broker_that_admits_the_box_but_announces_too_little_is_named(tmp_path, told, cause):
    with ScriptedBroker(properties=told) as broker, Box(tmp_path, broker.port, PLANT) as box:
        box.alert("pump", 0)
        wait_for(lambda: cause in box.problem)
        assert (broker.messages, len(box.outbox)) == ([], 1)


def test_a_corrected_speed_topic_clears_its_refusal(tmp_path):
    def tables(topic):
        return listeners("pump", keys=f'speed.topic = "{topic}"')

    # Mosquitto's ACL file grants every subscription. Its dynamic security can refuse one.
    plugin = next(Path("/usr/lib").glob("*/mosquitto_dynamic_security.so"))
    rights = {"publishClientSend": True, "publishClientReceive": True, "unsubscribe": True}
    rule = {"acltype": "subscribePattern", "topic": "plc/#", "allow": True}
    (rules := tmp_path / "rules.json").write_text(
        json.dumps(
            {
                "defaultACLAccess": rights,
                "roles": [{"rolename": "box", "acls": [rule]}],
                "groups": [{"groupname": "all", "roles": [{"rolename": "box"}]}],
                "anonymousGroup": "all",
            }
        )
    )
    settings = f"allow_anonymous true\nplugin {plugin}\nplugin_opt_config_file {rules}"
    with (
        Broker(tmp_path, settings) as broker,
        Subscriber(broker.port) as plc,
        Box(tmp_path, broker.port, tables("pcl/pump")) as box,
    ):
        plc.client.publish("plc/pump", "1480", retain=True)
        wait_for(
            lambda: "a subscription to pcl/pump (Not authorized)" in box.problem and box.speeds
        )
        assert "refuses the subscription" in box.speeds[-1].problem
        box.reload(tables("plc/pump"))
        wait_for(lambda: box.speeds[-1].rpm == 1480)
        assert box.problem == ""


def test_two_boxes_under_one_name_both_say_so_and_the_one_that_stays_is_online(tmp_path):
    with (
        Broker(tmp_path) as broker,
        Subscriber(broker.port) as heard,
        Box(tmp_path / "a", broker.port, PLANT) as first,
    ):
        wait_for(lambda: heard.texts("status"))
        for stray in ("", "[]", "{}", "\xff", "[" * 2000):
            heard.client.publish("bearing-monitor/test/box", stray)
        first.alert("pump", 0)
        wait_for(lambda: delivered(first))
        assert first.problem == ""
        with Box(tmp_path / "b", broker.port, PLANT) as second:
            wait_for(
                lambda: all("also publishes as node test" in it.problem for it in (first, second))
            )
            wait_for(lambda: heard.state("pump")["box"] == "b")
        wait_for(lambda: heard.texts("status") == ["online", "online", "offline", "online"])
        wait_for(lambda: heard.state("pump")["box"] == "a")
        assert first.problem == ""


def test_two_boxes_that_evict_each_other_both_say_so(tmp_path):
    with (
        Broker(tmp_path) as broker,
        Box(tmp_path / "a", broker.port, PLANT, mqtt='client_id = "line1"') as first,
        Box(tmp_path / "b", broker.port, PLANT, mqtt='client_id = "line1"') as second,
    ):
        said = "same node name, or the client ID line1?"
        wait_for(lambda: said in first.problem and said in second.problem)


def test_a_namesake_that_falls_silent_and_a_refusal_that_is_not_retried_run_out(
    tmp_path, monkeypatch
):
    own = Namesake("line1")
    assert not own.hear(own.greeting.encode(), 0)
    assert own.hear(Namesake("line1").greeting.encode(), 0)
    assert (bool(own.problem(100)), own.problem(200)) == (True, None)

    monkeypatch.setattr(refusals, "RETRY_S", 0)
    with (
        ScriptedBroker(denies=lambda topic: topic.endswith("acoustic")) as broker,
        Box(tmp_path, broker.port, PLANT) as box,
    ):
        wait_for(lambda: "pump/acoustic" in box.problem or box.diagnose("pump"))
        monkeypatch.setattr(refusals, "LONGEST_RETRY_S", 0)
        box.alert("fan", 0)
        wait_for(lambda: delivered(box) and not box.problem)
