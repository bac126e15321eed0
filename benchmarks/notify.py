"""What `[notify.NAME]` and `[defaults]` cost: memory, the time to a webhook, and a backlog.

python -m benchmarks.notify
"""

import asyncio
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from monitor.config.load import load_config
from monitor.daemon.client import request
from monitor.storage.database import read_records, write_records
from rigs.daemon import Daemon
from rigs.processes import wait_for
from rigs.receivers import Webhook

PLANT = 'sources.sim.plugin = "simulator"\n'
ASSET = '[sources.sim]\nplugin = "simulator"\n[assets.pump.acoustic]\nsource = "sim"\n'
BACKLOG = 2000
OWN_MODULES = """
import importlib, tracemalloc
import monitor.config.assets, monitor.config.broker, monitor.config.problems
for name in "config.notify", "config.defaults", "outputs.contract", "outputs.notify.output":
    tracemalloc.start()
    importlib.import_module(f"monitor.{name}")
    if "contract" not in name:
        print(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
"""


def settled_mb(daemon):
    wait_for(lambda: sum(daemon.values("diagnoses_total")) >= 16, 120)
    return psutil.Process(daemon.process.pid).memory_info().rss / 1e6


def daemon_mb(folder, tables, *, without_output=False):
    sizes = []
    for run in range(3):
        daemon = Daemon(folder / str(run), tables)
        hide = "del r.registered('outputs')['notify'];" * without_output
        code = f"import monitor.registry as r, monitor.cli.app as app; {hide} app.main()"
        daemon.command = [sys.executable, "-c", code]
        with daemon:
            sizes.append(round(settled_mb(daemon), 1))
    return sizes


def delivery(folder):
    with Webhook() as hook, Daemon(folder, f'{ASSET}[notify.a]\nurl = "{hook.url}"') as daemon:
        process, delays_s, arrivals_s = psutil.Process(daemon.process.pid), [], []
        hook.status = lambda _: arrivals_s.append(time.monotonic()) or 200
        for _ in range(5):
            settled_mb(daemon)
            wait_for(lambda: len(process.children()) == 1)
            start_s = time.monotonic()
            asyncio.run(request(daemon.config, "test-alert"))
            delays_s.append(arrivals_s[-1] - start_s)
            sender = max(process.children(), key=psutil.Process.create_time)
            sender_mb, sender_s = sender.memory_info().rss / 1e6, sum(sender.cpu_times()[:2])
        daemon.stop()
        read_records(path := daemon.state_dir / "state.db", records := {})
        alert = next(json.loads(it) for (kind, _), it in records.items() if kind == "alerts")
        queued = {
            ("outbox/notify.a", f"{it:012}"): json.dumps(alert | {"id": str(it)}).encode()
            for it in range(BACKLOG)
        }
        write_records(path, queued)
        arrivals_s.clear()
        daemon.start()
        wait_for(lambda: len(arrivals_s) == BACKLOG, 600)
    return {
        "alert_to_webhook_wall_s": round(statistics.median(delays_s), 2),
        "sender_mb": round(sender_mb),
        "sender_cpu_s": round(sender_s, 2),
        "backlog_alerts_per_wall_s": round(BACKLOG / (arrivals_s[-1] - arrivals_s[0])),
    }


def config_cpu_ms(folder, assets):
    head = f'{PLANT}[defaults]\nrpm = 1770\nbearing = "6205"\nacoustic.source = "sim"\n'
    lines = (f"[assets.m{it}]\nacoustic.channel = {it % 64 + 1}\n" for it in range(assets))
    (path := folder / "defaults.toml").write_text(head + "".join(lines))
    load_config(path)
    start_s = time.process_time()
    load_config(path)
    return round(1000 * (time.process_time() - start_s), 1)


def main():
    own = subprocess.check_output([sys.executable, "-c", OWN_MODULES]).split()
    with tempfile.TemporaryDirectory() as name, Webhook() as hook:
        folder, table = Path(name), f'[notify.a]\nurl = "{hook.url}"'
        figures = {
            "always_imported_kb": sum(map(int, own)) // 1000,
            "daemon_mb_without_the_output": daemon_mb(folder / "a", ASSET, without_output=True),
            "daemon_mb_unconfigured": daemon_mb(folder / "b", ASSET),
            "daemon_mb_configured": daemon_mb(folder / "c", ASSET + table),
            **delivery(folder / "d"),
            "config_cpu_ms": {assets: config_cpu_ms(folder, assets) for assets in (40, 2048)},
        }
    print(json.dumps(figures, indent=1))


if __name__ == "__main__":
    main()
