"""Starting real programs for tests, and waiting for them."""

import contextlib
import os
import random
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

COMMAND = Path(sys.executable).with_name("bearing-monitor")
TOOLS = Path(__file__).parents[1] / ".tools"


def missing(reason):
    """Skip on a developer's machine, and fail in CI."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def program(name):
    path = os.pathsep.join([os.environ["PATH"], "/usr/sbin", str(TOOLS / "bin")])
    return shutil.which(name, path=path) or missing(f"{name} is not installed; run scripts/test")


def free_port():
    """A port below the range from which the kernel gives them to outgoing connections."""
    while True:
        port = random.SystemRandom().randrange(10_000, 32_000)
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_for(condition, timeout_s=30, what=None):
    """Poll until the condition gives something true, and return that."""
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, f"waited {timeout_s} s for {what or condition}"
        time.sleep(0.05)
    return result


@contextlib.contextmanager
def running(*command, **options):
    process = subprocess.Popen(list(map(str, command)), stdin=subprocess.DEVNULL, **options)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def cli(*arguments, check=True, **options):
    """Run bearing-monitor to its end."""
    result = subprocess.run(
        [COMMAND, *map(str, arguments)], capture_output=True, text=True, check=False, **options
    )
    assert "Traceback" not in result.stderr, result.stderr
    assert result.returncode == 0 or not check, result.stdout + result.stderr
    return result
