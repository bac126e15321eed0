"""The demo, from a wheel that is installed outside the checkout."""

import re
import subprocess
import urllib.request
from pathlib import Path

from rigs.broker import Subscriber
from rigs.processes import COMMAND, running, wait_for

ROOT = Path(__file__).parents[2]


def test_an_installed_wheel_runs_the_demo_from_healthy_to_alarm(tmp_path):
    def uv(*arguments):
        subprocess.run([COMMAND.with_name("uv"), "--quiet", *arguments], cwd=tmp_path, check=True)

    uv("build", "--wheel", "--out-dir", ".", ROOT)
    uv("venv", "--python", COMMAND.with_name("python"), "venv")
    wheel = f"{next(tmp_path.glob('*.whl'))}[demo]"
    uv("pip", "install", "--python", "venv", "--constraint", ROOT / "requirements.lock", wheel)
    command = tmp_path / "venv/bin/bearing-monitor", "demo", "--linger-s", 4
    with (
        (output := tmp_path / "output").open("w") as file,
        running(*command, cwd=tmp_path, stdout=file, stderr=file) as demo,
    ):
        port = wait_for(lambda: re.search(r"mosquitto_sub .* -p (\d+)", output.read_text()), 120)[1]
        with Subscriber(int(port), topic="bearing-monitor/#") as subscriber:
            wait_for(lambda: subscriber.payloads("pump1/acoustic", label="healthy"))
            page, metrics = re.findall(r"http://\S+", output.read_text())
            assert b"<html" in urllib.request.urlopen(page).read()
            assert b'node="demo"' in urllib.request.urlopen(metrics).read()
            wait_for(lambda: subscriber.payloads("alert", kind="machine"), 60)
            drained = b'outbox_alerts{node="demo"} 0.0'
            wait_for(lambda: drained in urllib.request.urlopen(metrics).read())
            assert demo.wait(60) == 0
    assert "SIMULATED" in output.read_text()
    assert "Traceback" not in output.read_text()
    stages = "stage 1.*stage 2.*stage 3.*outer race.*stage 4.*replaced"
    assert re.search(f"(?s)simulated.*{stages}", output.read_text())
    assert re.search("(?s)pump1 is ok.*pump1 is alarm", output.read_text())
    alerts = subscriber.payloads("alert", kind="machine")
    assert [(alert["state"], alert["fault"]) for alert in alerts] == [("alarm", "outer_race")]
