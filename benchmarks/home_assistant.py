"""Real Home Assistant follows the real daemon: `python -m benchmarks.home_assistant HASS`.

HASS is the `hass` command of a venv of its own, on the Python that Home Assistant asks for. With
`--install`, that venv first gets the libraries that Home Assistant would fetch as it starts.
Home Assistant scans its network and phones home, so the trial runs in a network namespace that
has only loopback.
"""

import argparse
import json
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
import urllib.parse
import urllib.request
from contextlib import suppress
from pathlib import Path

from rigs.broker import Broker, Subscriber
from rigs.daemon import Daemon
from rigs.plant import simulated
from rigs.processes import wait_for

SITE = "http://127.0.0.1:8123"
PATIENCE_S = 300
CONFIGURATION = "recorder:\nhistory:\n"
CAMERA = 'thermal = { source = "pump", roi = [80, 60, 160, 140], period_s = 1 }'
REQUIREMENTS = """
import json, pathlib
from homeassistant import bootstrap, components
names = [*bootstrap.DEFAULT_INTEGRATIONS, "mqtt", "history"]
for name in names:
    manifest = json.loads(pathlib.Path(components.__path__[0], name, "manifest.json").read_text())
    names += {*manifest.get("dependencies", []), *manifest.get("after_dependencies", [])} - {*names}
    print(*manifest.get("requirements", []))
"""


class HomeAssistant:
    """A context manager, used through its REST API as its own pages use it."""

    def __init__(self, command: Path, folder: Path) -> None:
        self.command, self.folder, self.token = command, folder, ""
        folder.mkdir()
        (folder / "configuration.yaml").write_text(CONFIGURATION)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, kind, *_):
        self.process.kill()
        self.process.wait()
        if kind:
            print(self.log)

    @property
    def log(self) -> str:
        return (self.folder / "output.log").read_text()

    def start(self) -> None:
        with (self.folder / "output.log").open("a") as log:
            command = [self.command, "--config", self.folder, "--skip-pip"]
            self.process = subprocess.Popen(command, stdout=log, stderr=log)

    def stop(self) -> None:
        self.process.terminate()
        self.process.wait(PATIENCE_S)

    def ask(self, path: str, body=None):
        data = json.dumps(body).encode() if isinstance(body, dict) else body
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        request = urllib.request.Request(SITE + path, data, headers)
        with urllib.request.urlopen(request, timeout=PATIENCE_S) as answer:
            return json.load(answer)

    def poll(self, path: str):
        """None while it is starting."""
        assert self.process.poll() is None, "Home Assistant has ended"
        time.sleep(0.5)
        with suppress(OSError):
            return self.ask(path)

    def set_up(self, broker: Broker) -> str:
        """Make its first user, add the MQTT integration, and give its version."""
        wait_for(lambda: self.poll("/api/onboarding"), PATIENCE_S, "Home Assistant")
        client = {"client_id": f"{SITE}/"}
        user = {"name": "Trial", "username": "trial", "password": "trial", "language": "en"}
        code = self.ask("/api/onboarding/users", client | user)["auth_code"]
        form = urllib.parse.urlencode(client | {"grant_type": "authorization_code", "code": code})
        self.token = self.ask("/auth/token", form.encode())["access_token"]
        wait_for(lambda: (self.poll("/api/config") or {}).get("state") == "RUNNING", PATIENCE_S)
        flows = "/api/config/config_entries/flow"
        flow = self.ask(flows, {"handler": "mqtt"})["flow_id"]
        other = {"set_client_cert": False, "set_ca_cert": "off"}
        settings = {"broker": "127.0.0.1", "port": broker.port, "other_settings": other}
        assert self.ask(f"{flows}/{flow}", settings)["type"] == "create_entry"
        return self.ask("/api/config")["version"]

    def entities(self, device: str) -> dict[str, str]:
        """The states of a device's entities, by the rest of their names."""
        named = [
            (it["attributes"].get("friendly_name", ""), it) for it in self.poll("/api/states") or []
        ]
        return {
            name.removeprefix(f"{device} "): it["state"]
            for name, it in named
            if name.startswith(f"{device} ")
        }

    def expect(self, step: str, device: str, holds) -> None:
        try:
            wait_for(lambda: holds(self.entities(device)), PATIENCE_S, step)
        finally:
            print(f"{step}: {self.entities(device)}", flush=True)


def showing(**wanted: str):
    wanted = {name.replace("_", " ").capitalize(): state for name, state in wanted.items()}
    return lambda found: wanted.items() <= found.items()


def measured(found: dict[str, str]) -> bool:
    """It restores numbers as it starts, so only the end of `unavailable` shows new readings."""
    numbers = all(found.get(it, "")[-1:].isdigit() for it in ("Hot spot", "Level (dBFS)"))
    return numbers and "unavailable" not in found.values()


def trial(command: Path, folder: Path) -> None:
    fan, pump = "Lüfter 2", simulated("pump", asset=CAMERA)
    fan_tables = simulated("fan", seed=1).replace("assets.fan", f'assets."{fan}"')
    fan_tables = fan_tables.replace("learn_s = 6", "learn_s = 3600")
    worn = simulated("pump", asset=CAMERA, fault_after_s=1)
    with Broker(folder) as broker, HomeAssistant(command, folder / "hass") as home:
        print(f"Home Assistant {home.set_up(broker)}", flush=True)
        with (
            Subscriber(broker.port, topic="homeassistant/#") as heard,
            Daemon(
                folder, pump + fan_tables, broker=broker, mqtt="home_assistant = true"
            ) as daemon,
        ):
            started_s = time.monotonic()
            healthy = showing(state="ok", stage="0", fault="none", problem="off")
            home.expect("Creates the entities", "pump", lambda it: healthy(it) and measured(it))
            learning = showing(state="learning", fault="unknown", problem="unknown")
            home.expect("Claims nothing of an asset that is learning", fan, learning)

            daemon.write(worn + fan_tables.replace("seed = 1", "seed = 1\nduration_s = 1"))
            daemon.reload()
            alarm = showing(state="alarm", fault="outer_race", problem="on", sensor_problem="off")
            home.expect("Follows an alarm", "pump", alarm)
            blind = showing(state="unknown", problem="unknown", sensor_problem="on")
            home.expect("Shows a dead microphone", fan, blind)

            home.stop()
            for topic in {topic for topic, _ in heard.messages if topic.endswith("/config")}:
                heard.client.publish(topic, "", qos=1, retain=True).wait_for_publish()
            home.start()
            step = "Survives its restart, with the retained discovery lost"
            home.expect(step, "pump", lambda it: alarm(it) and measured(it))

            daemon.write(worn.replace(CAMERA, ""))
            daemon.reload()
            home.expect("Drops a removed camera", "pump", lambda it: it and "Hot spot" not in it)
            home.expect("Drops a removed asset", fan, lambda it: not it)

            daemon.kill()
            home.expect("Shows a dead box", "pump", lambda it: set(it.values()) == {"unavailable"})
            minutes = (time.monotonic() - started_s) / 60
        home.stop()
    registry = json.loads((home.folder / ".storage/core.device_registry").read_text())["data"]
    devices = [it["name"] for it in registry["devices"]]
    assert "pump" in devices and fan not in devices, devices
    (rows,) = (
        sqlite3.connect(home.folder / "home-assistant_v2.db")
        .execute(
            "SELECT count(*) FROM states JOIN states_meta USING (metadata_id) "
            "WHERE states_meta.entity_id LIKE '%pump_level_dbfs' AND state NOT LIKE 'un%'"
        )
        .fetchone()
    )
    print(f"Its recorder stored {rows} sound levels of one asset in {minutes:.1f} minutes.")
    assert rows, "the recorder has stored nothing"
    complaints = [it for it in home.log.splitlines() if "mqtt" in it or "template" in it]
    assert not complaints, "\n".join(complaints)
    print("Its log has no complaint about MQTT or a template.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hass", type=Path)
    parser.add_argument("--install", action="store_true")
    options = parser.parse_args()
    if options.install:
        python = options.hass.with_name("python")
        needed = subprocess.check_output([python, "-c", REQUIREMENTS], text=True).split()
        subprocess.run([python, "-m", "pip", "install", *needed], check=True)
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        enter = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
        sys.exit(subprocess.call([*enter, sys.executable, "-m", __spec__.name, options.hass]))
    with tempfile.TemporaryDirectory() as folder:
        trial(options.hass, Path(folder))


if __name__ == "__main__":
    main()
