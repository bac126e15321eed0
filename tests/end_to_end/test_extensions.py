"""A new detector and a new output, each as one file and one line that registers it."""

import json
import re
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from rigs.broker import Broker, Subscriber
from rigs.daemon import Daemon
from rigs.plant import simulated
from rigs.processes import program, wait_for

PAGE = (Path(__file__).parents[2] / "docs" / "development.md").read_text()
FILES = dict(re.findall(r"^`(\S+)`:\n\n```\w+\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL))


BROKEN = """
from monitor.outputs.contract import Output

class Broken(Output):
    configured = classmethod(lambda cls, config: {"broken": None})
    diagnosis = state = attachments = action = lambda *_: 1 / 0
"""


def installed(folder, group, entry, source=None):
    """The environment in which an example of the manual is registered."""
    (package := folder / "toy-1.dist-info").mkdir()
    (package / "METADATA").write_text("Name: toy\nVersion: 1\n")
    (package / "entry_points.txt").write_text(f"[bearing_monitor.{group}]\ntoy = {entry}\n")
    file = entry.partition(":")[0] + ".py"
    (folder / file).write_text(source or FILES[file])
    return {"PYTHONPATH": str(folder)}


def test_a_new_measurement_reaches_the_payload_the_metrics_status_and_the_page(tmp_path):
    env = installed(tmp_path, "detectors", "crest:Crest")
    with (
        Broker(tmp_path) as broker,
        Subscriber(broker.port) as heard,
        Daemon(tmp_path, simulated("pump"), broker=broker, env=env) as daemon,
        sync_playwright() as playwright,
    ):
        assert 6 < wait_for(lambda: heard.payloads("pump/acoustic"))[0]["crest_db"] < 15
        assert 6 < daemon.values("crest_db", asset="pump")[0] < 15
        assert re.search(r"crest factor [\d.]+ dB", daemon.cli("status").stdout)
        page = playwright.chromium.launch(executable_path=program("chromium")).new_page()
        page.goto(f"http://127.0.0.1:{daemon.page_port}/#asset=pump")
        expect(page.locator("#readings")).to_contain_text("Crest factor", timeout=60_000)


def test_a_new_output_gets_every_alert_across_a_kill_and_holds_up_no_other(tmp_path):
    env, journal = (
        installed(tmp_path, "outputs", "journal:Journal"),
        tmp_path / "state/alerts.jsonl",
    )
    journal.mkdir(parents=True)  # so that it cannot be written
    with (
        Broker(tmp_path) as broker,
        Subscriber(broker.port) as heard,
        Daemon(tmp_path, simulated("pump", fault_after_s=9), broker=broker, env=env) as daemon,
    ):
        assert "waits in the outbox" in daemon.cli("test-alert", check=False).stderr
        wait_for(lambda: heard.payloads("alert", state="alarm", kind="machine"), 90)
        assert daemon.values("problem", part="journal") == [1]
        daemon.kill()
        journal.rmdir()
        daemon.start()
        daemon.cli("test-alert", check=False)
        wait_for(lambda: daemon.values("outbox_alerts") == [0])
        wait_for(lambda: len({it["id"] for it in heard.payloads("alert", kind="test")}) == 2)
        written = [json.loads(line)["id"] for line in journal.read_text().splitlines()]
        assert written == list(dict.fromkeys(it["id"] for it in heard.payloads("alert")))


def test_an_output_that_raises_is_reported_and_costs_the_others_no_alert(tmp_path):
    env = installed(tmp_path, "outputs", "broken:Broken", BROKEN)
    with (
        Broker(tmp_path) as broker,
        Subscriber(broker.port) as heard,
        Daemon(tmp_path, simulated("pump", fault_after_s=1), broker=broker, env=env) as daemon,
    ):
        wait_for(lambda: heard.payloads("alert", state="alarm", kind="machine"), 90)
        daemon.cli("ack", "pump")
        assert daemon.values("problem", part="outputs") == [1]
        daemon.tracebacks = 1
