"""Asking a plugin what it could open, in a process that can be killed if the driver hangs."""

import json
import os
import subprocess
import sys
from dataclasses import asdict
from importlib.metadata import EntryPoint

from monitor.capture.child import explain, private_stdout
from monitor.contract import Device, SourceError

TIMEOUT_S = 20


def discover(plugin: EntryPoint, *, network: bool) -> list[Device]:
    """The plugin's devices. SourceError says why they cannot be listed."""
    command = [sys.executable, "-P", "-m", __name__, plugin.value, json.dumps(network)]
    try:
        result = subprocess.run(command, capture_output=True, timeout=TIMEOUT_S, check=True)
    except subprocess.TimeoutExpired:
        raise SourceError(f"The driver did not answer within {TIMEOUT_S} s.") from None
    except subprocess.CalledProcessError:
        raise SourceError("The driver crashed.") from None
    answer = json.loads(result.stdout)
    if isinstance(answer, str):
        raise SourceError(answer)
    return [Device(**fields) for fields in answer]


def _main(target: str, network: str) -> None:
    with private_stdout() as pipe:
        try:
            devices = EntryPoint("", target, "").load().discover(network=json.loads(network))
            answer = json.dumps([asdict(device) for device in devices])
        except (Exception, SystemExit) as error:
            answer = json.dumps(explain(error))
        pipe.write(answer.encode())
    os._exit(0)  # a driver's clean-up may hang


if __name__ == "__main__":
    _main(*sys.argv[1:])
