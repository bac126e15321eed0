"""Writes what the installed release stores: `python -m tests.stored.make FOLDER`, as root.

Run it once for each release that changes a format, and never over an earlier release's folder.
All data is simulated.
"""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import soundfile
import tifffile

from plugins.simulator.heat import housing_frame
from plugins.simulator.sound import BearingSound

HERE = Path(__file__).parent
STATE = Path("/var/lib/bearing-monitor")
"""Alerts hold the paths of their evidence, so the daemon runs where an installed one does."""
LABELS = ("healthy", "outer_race")


def command(*words):
    line = [sys.executable, "-P", "-c", "from monitor.cli.app import main; main()"]
    return [*line, *map(str, words)]


def run(*words):
    environment = os.environ | {"SUDO_USER": "ann"}
    return subprocess.run(command(*words), capture_output=True, env=environment, check=True).stdout


def write_recordings(folder, seed, seconds):
    random = np.random.default_rng(seed)
    for label in LABELS:
        (folder / label).mkdir(parents=True)
        sound = BearingSound(20_000, seed).render(seconds * 20_000, rpm=1770, fault=label)
        soundfile.write(folder / label / "sound.wav", sound, 20_000)
        for number in range(seconds):
            frame = housing_frame(random, fault=label, fault_rise_k=16)
            tifffile.imwrite(folder / label / f"{number}.tif", frame.pixels)


def make_models(out, work):
    write_recordings(work / "train", 1, 8)
    write_recordings(work / "test", 2, 3)
    said = {}
    for kind, options in (("acoustic", []), ("thermal", ["--kelvin-per-count", 0.04])):
        for preset in ("default", "paper"):
            model = out / f"{kind}-{preset}.npz"
            run("train", kind, work / "train", "--out", model, "--preset", preset, *options)
            lines = map(json.loads, run("diagnose", model, work / "test", "--json").splitlines())
            said[model.name] = [[it["label"], it["confidence"], it["familiar"]] for it in lines]
    (out / "diagnoses.json").write_text(json.dumps(said) + "\n")


def make_state(out, work):
    config, text = work / "config.toml", (HERE / "v1" / "config.toml").read_text()
    deaf = socket.socket()  # a broker that never answers leaves the alerts queued
    deaf.bind(("127.0.0.1", 0))
    head = f'monitor = {{ node = "line1", state_dir = "{STATE}" }}'
    text = f"{head}\nmqtt.port = {deaf.getsockname()[1]}\n{text}"

    def wait(asset, condition):
        while not (STATE / "control.sock").exists() or not condition(
            json.loads(run("status", "--json", "-c", config))["assets"][asset]
        ):
            time.sleep(0.2)

    def learned(asset):
        return all(it["progress"] == 1 for it in asset["baselines"].values())

    def start(text):
        config.write_text(text)
        return subprocess.Popen(command("run", "-c", config))

    with start(text.replace("channel = 2 } # moved", "channel = 1 }")) as daemon:
        for asset in ("pump", "moved", "relearned"):
            wait(asset, learned)
        run("baseline", "reset", "relearned", "-c", config)
        wait("relearned", learned)
        daemon.terminate()
    with start(text.replace('"simulator" # faulty', '"simulator"\nfault = "outer_race"')) as daemon:
        wait("pump", lambda asset: asset["state"] == "alarm")
        run("ack", "pump", "--note", "on my way", "-c", config)
        run("mute", "pump", "--for", "30d", "-c", config)
        daemon.terminate()
    shutil.move(STATE, out / "state")


if __name__ == "__main__":
    assert not STATE.exists(), f"{STATE} is in use"
    (out := Path(sys.argv[1])).mkdir()
    make_models(out, out / "work")
    make_state(out, out / "work")
    shutil.rmtree(out / "work")
