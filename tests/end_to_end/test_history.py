"""History in the real daemon, and of a backtest."""

import json
import re
import sqlite3
from contextlib import closing

from rigs.daemon import Daemon
from rigs.plant import simulated
from rigs.processes import cli, wait_for


def test_history_outlasts_a_lock_a_rename_and_a_stop_and_holds_up_no_alert(tmp_path):
    def history(asset):
        return [json.loads(it) for it in daemon.cli("history", asset, "--json").stdout.splitlines()]

    tables = simulated("pump", fault_after_s=3)
    with Daemon(tmp_path, tables) as daemon:
        assert history("pump")  # the interval in progress
        with closing(sqlite3.connect(daemon.state_dir / "history.db")) as other:
            other.execute("BEGIN EXCLUSIVE")
            wait_for(lambda: "Machine alert" in daemon.log, 60)
            wait_for(lambda: daemon.values("problem", part="history") == [1])
        daemon.write(tables.replace("assets.pump", "assets.p1"))
        daemon.reload()
        wait_for(lambda: "Reloaded" in daemon.log)
        daemon.stop(20)
    last = history("p1")[-1]
    assert (last["state"], last["stage"] >= 3, last["rpm"]) == ("alarm", True, 1770)
    assert last["acoustic"]["level_dbfs"] < 0
    assert "machine: pump: Alarm" in daemon.cli("history", "p1").stdout


def test_a_backtest_draws_the_recording_with_its_alert(tmp_path):
    tables = simulated("pump", fault_after_s=8).replace("seed =", "duration_s = 20\nseed =")
    (config := tmp_path / "a.toml").write_text(tables)
    refused = cli("backtest", "--config", config, "--report", config / "a.html", check=False)
    assert (refused.stdout, "cannot be written" in refused.stderr) == ("", True)
    output = cli("backtest", "--config", config, "--json", "--report", tmp_path / "a.html").stdout
    alert = next(it for it in map(json.loads, output.splitlines()) if it["state"] == "alarm")
    text = (tmp_path / "a.html").read_text()
    assert {"Level", "Rise", "Knocking"} <= set(re.findall(r"<figcaption>(\w+)", text))
    start = float(re.search(r'<rect class="(?:repair|urgent)" x="([\d.]+)%', text)[1])
    assert abs(start / 100 * 20 - alert["offset_s"]) <= 1
