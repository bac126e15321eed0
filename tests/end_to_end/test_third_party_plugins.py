import re
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from rigs.daemon import Daemon
from rigs.devices import source_table
from rigs.processes import wait_for
from rigs.scripted import ROOT
from rigs.streams import is_alive


def test_example_in_the_docs_installs_and_is_monitored(tmp_path):
    page = Path(ROOT, "docs/reference/plugins.md").read_text()
    files = dict(re.findall(r"^`(\S+)`:\n\n```\w+\n(.*?)^```", page, re.MULTILINE | re.DOTALL))
    tables = files.pop("config.toml")
    (package := tmp_path / "package").mkdir()
    for name, text in files.items():
        (package / name).write_text(text)
    install = ["-m", "uv", "pip", "install", "--offline", "--no-cache", "--no-build-isolation"]
    places = ["--python", sys.executable, "--target", tmp_path / "site", package]
    subprocess.run([sys.executable, *install, *places], check=True)
    with Daemon(tmp_path, tables, env={"PYTHONPATH": str(tmp_path / "site")}) as daemon:
        levels = wait_for(lambda: daemon.values("level_dbfs", asset="bench"), what="a level")
    assert levels == pytest.approx([-23.01], abs=0.1)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_daemon_ends_and_takes_a_hung_driver_with_it(tmp_path, number):
    (package := tmp_path / "scripted-1.dist-info").mkdir()
    (package / "METADATA").write_text("Name: scripted\nVersion: 1\n")
    (package / "entry_points.txt").write_text(
        "[bearing_monitor.sources]\nscripted = rigs.scripted:Scripted\n"
    )
    script = f"yield sound(); Path({str(tmp_path / 'hung')!r}).touch(); hang()"
    tables = source_table("s", {"plugin": "scripted", "script": script})
    tables += '[assets.pump.acoustic]\nsource = "s"'
    with Daemon(tmp_path, tables, env={"PYTHONPATH": f"{ROOT}:{tmp_path}"}) as daemon:
        wait_for((tmp_path / "hung").exists, what="the driver to hang")
        (child,) = psutil.Process(daemon.process.pid).children()
        daemon.process.send_signal(number)
        assert daemon.process.wait(5) == (0 if number == signal.SIGTERM else -number)
        wait_for(lambda: not is_alive(child), 2, "the child to end")
