"""The systemd unit's settings, and strace in the place of its system-call filter."""

import functools
import re
import subprocess
from pathlib import Path

from rigs.processes import program

FOLDER = Path(__file__).parents[1] / "systemd"
UNIT = FOLDER / "bearing-monitor.service"


def settings(key):
    return re.findall(rf"^{key}=(.*)$", UNIT.read_text(), re.MULTILINE)


@functools.cache
def _calls(name):
    if not name.startswith("@"):
        return {name}
    command = [program("systemd-analyze"), "syscall-filter", name]
    listing = subprocess.check_output(command, text=True)
    return set().union(*map(_calls, re.findall(r"^\s+([@\w-]+)$", listing, re.MULTILINE)))


def forbidden_calls():
    allowed = set()
    for line in settings("SystemCallFilter"):
        calls = set().union(*map(_calls, line.removeprefix("~").split()))
        allowed = allowed - calls if line.startswith("~") else allowed | calls
    return _calls("@known") - allowed


def filtered(log):
    """A command prefix that fails each forbidden call as the unit does, and logs each socket."""
    calls = ",".join(f"?{call}" for call in sorted(forbidden_calls()))
    (error,) = settings("SystemCallErrorNumber")
    rules = [f"--trace=socket,socketpair,{calls}", f"--inject={calls}:error={error}"]
    # --daemonize leaves the traced program as the process that was started.
    return [program("strace"), "--daemonize", "-f", "--seccomp-bpf", "-o", log, *rules]
