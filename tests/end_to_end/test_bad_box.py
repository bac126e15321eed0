"""A full, read-only or corrupt disk, and a clock that steps."""

import subprocess
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path

import pytest

from rigs.broker import Broker, Subscriber
from rigs.daemon import Daemon
from rigs.plant import simulated
from rigs.processes import COMMAND, missing, running, wait_for


def alarms(subscriber):
    return subscriber.payloads("alert", kind="machine", state="alarm")


@pytest.fixture
def small_disk(tmp_path):
    """A 2 MB disk at the state directory, in a mount namespace. Gives the way into that."""
    (state := tmp_path / "state").mkdir()
    mount = f"mount -t tmpfs -o size=2m none {state} && echo && exec sleep 600"
    with running("unshare", "-rm", "sh", "-c", mount, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            missing("cannot make a mount namespace")
        yield ["nsenter", "-t", str(holder.pid), "-U", "-m", "--preserve-credentials"]


@pytest.mark.parametrize(
    ("spoil", "mend", "cause"),
    [
        ("cat /dev/zero > {0}/filler; true", "rm {0}/filler", "disk is full"),
        ("mount -o remount,bind,ro {0}", "mount -o remount,bind,rw {0}", "readonly"),
    ],
    ids=["full", "read-only"],
)
def test_a_bad_disk_stops_no_alarm_and_loses_nothing(tmp_path, small_disk, spoil, mend, cause):
    def shell(script):
        command = [*small_disk, "sh", "-c", script.format(daemon.state_dir)]
        subprocess.run(command, check=True, capture_output=True)

    with Broker(tmp_path) as broker, Subscriber(broker.port) as subscriber:
        daemon = Daemon(tmp_path, simulated("pump"), broker=broker)
        daemon.command = [*small_disk, COMMAND]
        with daemon:
            wait_for(lambda: subscriber.state("pump").get("state") == "ok")
            daemon.stop()
            shell(spoil)
            # The fault comes before a new baseline could be learned, so the stored one finds it.
            daemon.write(simulated("pump", fault_after_s=1))
            daemon.start()
            wait_for(lambda: alarms(subscriber))
            assert cause in daemon.log
            assert daemon.values("problem", part="storage") == [1]
            shell(mend)
            wait_for(lambda: daemon.values("problem", part="storage") == [0])
            daemon.kill()
            daemon.start()
            assert daemon.values("asset_state", state="alarm") == [1]


def test_a_corrupt_state_file_is_kept_and_alarms_go_on(tmp_path):
    (state := tmp_path / "state").mkdir()
    (state / "state.db").write_bytes(garbage := b"not a database" * 500)
    with (
        Broker(tmp_path) as broker,
        Subscriber(broker.port) as subscriber,
        Daemon(tmp_path, simulated("pump", fault_after_s=9), broker=broker) as daemon,
    ):
        wait_for(lambda: alarms(subscriber))
        assert "may be lost" in subscriber.payloads("alert", kind="storage")[0]["message"]
        assert "corrupt" in daemon.cli("status").stdout
        assert (state / "state.db.damaged-1").read_bytes() == garbage


def test_a_clock_stepped_a_year_either_way_changes_only_the_dates(tmp_path):
    (step := tmp_path / "step").write_text("+0")
    env = {
        "FAKETIME_TIMESTAMP_FILE": str(step),
        "FAKETIME_CACHE_DURATION": "0",
        "FAKETIME_NO_CACHE": "1",
    }

    def days_ahead(payload):
        return round(
            (datetime.fromisoformat(payload["time"]) - datetime.now(UTC)).total_seconds() / 86_400
        )

    def step_to(days):
        (draft := tmp_path / "draft").write_text(f"{days:+}d")
        draft.replace(step)
        wait_for(lambda: days_ahead(subscriber.payloads("pump/acoustic")[-1]) == days)

    tables = simulated("pump", fault_after_s=20) + simulated("fan")
    with Broker(tmp_path) as broker, Subscriber(broker.port) as subscriber, ExitStack() as stack:
        daemon = stack.enter_context(Daemon(tmp_path, tables, broker=broker).fake_clock(**env))
        daemon.cli("mute", "fan", "--for", "1h")
        wait_for(lambda: subscriber.payloads("pump/acoustic"))
        step_to(365)
        wait_for(lambda: subscriber.state("pump")["state"] == "ok")
        step_to(-365)
        (alarm,) = wait_for(lambda: alarms(subscriber))
        assert days_ahead(alarm) == -365
        wait_for(lambda: all(Path(file).exists() for file in alarm["evidence"].values()))
        assert daemon.values("asset_muted", asset="fan") == [1]
        assert subscriber.payloads("alert", kind="sensor") == []
        assert subscriber.texts("status") == ["online"]
        assert "clock stepped by +365" in daemon.log
        assert "clock stepped by -730" in daemon.log
