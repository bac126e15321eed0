"""The real daemon in a process of its own, on free loopback ports."""

import json
import os
import signal
import subprocess
import sys
import urllib.request
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from rigs.processes import COMMAND, cli, free_port, is_listening, missing, wait_for


class Daemon:
    """A context manager. `tables` is TOML for the sources and assets, or for more."""

    tracebacks = 0
    """How many its log should hold at the end."""

    def __init__(self, folder, tables, *, broker=None, mqtt="", page="", node="test", env=None):
        folder.mkdir(parents=True, exist_ok=True)
        self.config = folder / "config.toml"
        self.state_dir = folder / "state"
        self.metrics_port, self.page_port = free_port(), free_port()
        self.process = None
        self.command = [COMMAND]
        self.env = os.environ | (env or {})
        self._log = folder / "daemon.log"
        self._head = (
            f"[monitor]\nnode = {json.dumps(node)}\n[metrics]\nport = {self.metrics_port}\n"
            f"[page]\nport = {self.page_port}\n{page}\n"
        )
        if broker:
            self._head += f"[mqtt]\nport = {broker.port}\n{mqtt}\n"
        self.write(tables)

    def fake_clock(self, **variables):
        """From the next start, libfaketime sets the daemon's wall clock by these variables."""
        library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
        preload = f"LD_PRELOAD={library or missing('libfaketime is not installed')}"
        # Its "fix" would shift the deadlines of waits for the GIL too, which can hang a thread.
        real_waits = {"FAKETIME_DONT_FAKE_MONOTONIC": "1", "FAKETIME_FORCE_MONOTONIC_FIX": "0"}
        self.env |= variables | real_waits
        # It breaks time.sleep, which the sources use. They read no wall clock.
        start = "import os, monitor.cli.app as app; del os.environ['LD_PRELOAD']; app.main()"
        self.command = ["env", preload, sys.executable, "-c", start]
        return self

    def write(self, tables):
        self.config.write_text(self._head + tables)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, kind, *_):
        self.kill()
        if kind:
            print(self.log)
        else:
            assert self.log.count("Traceback") == self.tracebacks, self.log

    def start(self):
        starts = self.log.count("Monitoring ")
        with self._log.open("a") as log:
            command = [*self.command, "run", "--config", self.config]
            self.process = subprocess.Popen(command, stdout=log, stderr=log, env=self.env)

        def ready():
            assert self.process.poll() is None, self.log
            return self.log.count("Monitoring ") > starts and is_listening(self.metrics_port)

        try:
            wait_for(ready, 60, "the daemon")
        except BaseException:
            self.kill()
            raise

    def stop(self, timeout_s=5):
        self.process.terminate()
        assert self.process.wait(timeout_s) == 0, self.log

    def kill(self):
        self.process.kill()
        self.process.wait()

    def reload(self):
        self.process.send_signal(signal.SIGHUP)

    def cli(self, *arguments, **options):
        return cli(*arguments, "--config", self.config, **{"env": self.env} | options)

    @property
    def log(self):
        return self._log.read_text() if self._log.exists() else ""

    def scrape(self, path="metrics"):
        url = f"http://127.0.0.1:{self.metrics_port}/{path}"
        with urllib.request.urlopen(url, timeout=20) as response:
            return response.read().decode()

    def values(self, name, **labels):
        """The values of the series of this name, less its prefix, that have these labels."""
        return [
            sample.value
            for family in text_string_to_metric_families(self.scrape())
            for sample in family.samples
            if sample.name == f"bearing_monitor_{name}" and labels.items() <= sample.labels.items()
        ]
