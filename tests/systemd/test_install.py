"""The installer, in a scratch root in which the service's user is this machine's nobody."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from rigs.processes import free_port, missing, program, running, wait_for
from rigs.unit import FOLDER, settings

NOBODY = 65534
# Stands in for a running systemd. Only calls that stay within the scratch root are real.
SYSTEMCTL = """#!/bin/sh
[ "$1" = --root ] && exec {real} "$@"
echo "$*" >> {root}/run/calls
if [ "$1" = restart ] && [ -e {root}/run/fail ]; then rm {root}/run/fail; exit 1; fi
"""


class Box:
    def __init__(self, root):
        self.root = root
        self.current = root / "opt/bearing-monitor/current"
        self.config = root / "etc/bearing-monitor/config.toml"
        self.state = root / "var/lib/bearing-monitor"
        root.chmod(0o755)
        for folder in ("etc", "tools", "run/systemd/system"):
            (root / folder).mkdir(parents=True)
        (root / "etc/passwd").write_text(f"bearing-monitor:x:{NOBODY}:{NOBODY}::/:/bin/false\n")
        (root / "etc/group").write_text(f"bearing-monitor:x:{NOBODY}:\naudio:x:29:\nvideo:x:44:\n")
        (root / "tools/uv").symlink_to(Path(sys.executable).with_name("uv"))
        (root / "tools/systemctl").write_text(
            SYSTEMCTL.format(real=program("systemctl"), root=root)
        )
        (root / "tools/systemctl").chmod(0o755)

    def install(self, *options):
        path = f"{self.root / 'tools'}:{os.environ['PATH']}"
        result = subprocess.run(
            [FOLDER / "install.sh", "--root", self.root, *options],
            env=os.environ | {"PATH": path, "UV_COMPILE_BYTECODE": "0"},
            umask=0o077,
            capture_output=True,
            text=True,
            check=False,
        )
        assert "Traceback" not in result.stderr, result.stderr
        return result.stderr if result.returncode else None

    def releases(self):
        return set(self.current.with_name("releases").iterdir())

    def restarts(self):
        return (self.root / "run/calls").read_text().count("restart")


@pytest.fixture
def box():
    if os.geteuid():
        missing("the installer needs root")
    with tempfile.TemporaryDirectory() as folder:  # pytest's folders are closed to other users
        yield Box(Path(folder))


def serves_unprivileged(box):
    """Run the unit's own command as its user, with a notify socket as systemd would give."""
    words = settings("ExecStart")[0].split()
    command = [f"{box.root}{word}" if word.startswith("/") else word for word in words]
    user = {"user": NOBODY, "group": NOBODY, "extra_groups": [], "cwd": "/"}
    writable = subprocess.check_output(["find", box.current.parent, "-writable"], **user)
    assert not writable
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notify:
        notify.bind(address := str(box.root / "run/notify"))
        shutil.chown(address, NOBODY)
        notify.settimeout(60)

        def hears(message):
            wait_for(lambda: message in notify.recv(4096).decode().split(), 60, message)

        env = {"NOTIFY_SOCKET": address, "WATCHDOG_USEC": "600000", "PATH": "/usr/bin"}
        umask = int(settings("UMask")[0], 8)
        with running(*command, env=env, umask=umask, **user) as daemon:
            for message in ("READY=1", "WATCHDOG=1", "WATCHDOG=1"):
                hears(message)
            status = [box.root / "usr/local/bin/bearing-monitor", "status", "-c", box.config]
            operator = user | {"user": NOBODY - 1, "group": NOBODY - 1, "extra_groups": [NOBODY]}
            report = subprocess.run(status, capture_output=True, text=True, check=False, **operator)
            assert "simulated-pump" in report.stdout, report.stderr
            daemon.send_signal(signal.SIGHUP)
            hears("RELOADING=1")
            hears("READY=1")
            daemon.terminate()
            hears("STOPPING=1")
            assert daemon.wait(20) == 0


def test_an_upgrade_keeps_config_and_state_and_a_failed_one_changes_nothing(box):
    assert box.install() is None
    first = box.current.resolve()
    assert (box.root / "etc/systemd/system/multi-user.target.wants").is_dir()
    assert (box.root / "etc/group").read_text().count(":bearing-monitor\n") == 2
    assert box.config.stat().st_mode & 0o777 == 0o640
    config = box.config.read_text()
    for port in ("9753", "9754"):
        config = config.replace(port, str(free_port()))
    box.config.write_text(config)
    (box.state / "kept").write_text("baseline")

    assert box.install() is None
    second = box.current.resolve()
    assert (box.releases(), box.restarts()) == ({first, second}, 2)

    assert "Choose from" in box.install("--extras", "gigee")
    box.config.write_text("colour = 1\n" + config)
    assert "colour" in box.install()
    box.config.write_text(config + '[notify.a]\nurl = "json://127.0.0.1"')
    assert "--extras notify" in box.install()
    assert box.restarts() == 2
    box.config.write_text(config)
    (box.root / "run/fail").touch()
    assert "previous version stays" in box.install()
    assert (box.current.resolve(), box.releases(), box.restarts()) == (second, {first, second}, 4)

    assert box.install() is None
    assert box.releases() == {second, box.current.resolve()}
    assert box.config.read_text() == config
    assert (box.state / "kept").read_text() == "baseline"
    serves_unprivileged(box)
    assert len(list(box.state.iterdir())) > 1
