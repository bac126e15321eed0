"""The real daemon, with a webhook, a mail server and a broker that fail in turn."""

import asyncio
import contextlib
import json
import re
import subprocess
import sys
import threading
import urllib.request

import psutil

from monitor.daemon.client import request
from monitor.storage.database import read_records
from rigs.broker import Broker, Subscriber
from rigs.daemon import Daemon
from rigs.processes import wait_for
from rigs.receivers import SECRET, MailServer, Webhook

PLANT = """
[sources.sim]
plugin = "simulator"
fault = "outer_race"
fault_after_s = 6
[assets.pump]
location = "Hall 2"
rpm = 1770
bearing = "6205"
baseline.learn_s = 4
alerts.raise_s = 2
acoustic.source = "sim"
"""


def tables(**receivers):
    return PLANT + "".join(f'[notify.{n}]\nurl = "{it.url}"\n' for n, it in receivers.items())


def stored_ids(daemon):
    read_records(daemon.state_dir / "state.db", records := {})
    alerts = (json.loads(it) for (kind, _), it in sorted(records.items()) if kind == "alerts")
    return [it["id"] for it in alerts if it["kind"] != "notice"]


def ids(receiver):
    """In order of first arrival, since a kill may repeat the one that was on its way."""
    found = (re.search(r"alert ([0-9a-f-]{36})", it.body) for it in list(receiver.messages))
    return list(dict.fromkeys(it[1] for it in found if it))


def raise_tests(daemon, count):
    """Without waiting for their delivery."""

    async def main():
        wanted = len(stored_ids(daemon)) + count
        calls = [asyncio.create_task(request(daemon.config, "test-alert")) for _ in range(count)]
        await asyncio.to_thread(wait_for, lambda: len(stored_ids(daemon)) >= wanted)
        for call in calls:
            call.cancel()

    asyncio.run(main())


def senders(daemon):
    found = []
    for child in psutil.Process(daemon.process.pid).children():
        with contextlib.suppress(psutil.Error):
            found += [child] * ("monitor.outputs.notify.child" in child.cmdline())
    return found


def has_ended(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_each_output_gets_every_alert_in_order_whichever_others_are_down(tmp_path):
    with (
        Webhook() as hook,
        MailServer() as mail,
        Broker(tmp_path) as broker,
        Daemon(tmp_path, tables(hook=hook, mail=mail), broker=broker) as daemon,
    ):

        def all_heard(receiver):
            return ids(receiver) == stored_ids(daemon)

        # The broker is down. A real alarm arrives, with its picture.
        broker.kill()
        for receiver in (hook, mail):
            alarm = wait_for(lambda it=receiver: [m for m in it.messages if "outer" in m.title], 90)
            assert alarm[0].title.startswith("pump (Hall 2): alarm, stage ")
            assert alarm[0].pictures[0].startswith(b"\x89PNG")

        # The webhook hangs and the mail server is gone, and the daemon is killed in mid-send.
        asked, released = threading.Event(), threading.Event()
        hook.status = lambda _: asked.set() or (released.wait(120) and 503)
        mail.stop()
        raise_tests(daemon, 3)
        wait_for(lambda: asked.is_set() and "notify.mail: It refuses" in daemon.log)
        page = urllib.request.urlopen(f"http://127.0.0.1:{daemon.page_port}/api/overview")
        shown = page.read().decode() + json.dumps(asyncio.run(request(daemon.config, "status")))
        assert shown.count("It refuses") >= 2
        assert SECRET not in shown + daemon.scrape()
        orphans = senders(daemon)
        assert len(orphans) == 2
        daemon.kill()
        wait_for(lambda: all(map(has_ended, orphans)))

        # The reverse: the broker gets everything while both services are still out.
        asked.clear()
        broker.start()
        with Subscriber(broker.port) as subscriber:
            daemon.start()
            raise_tests(daemon, 2)

            def published():
                return list(dict.fromkeys(it["id"] for it in subscriber.payloads("alert")))

            wait_for(lambda: published() == stored_ids(daemon))
        broker.kill()

        # The mail server is back, and the hung webhook holds up neither it nor a stop.
        mail.start()
        wait_for(lambda: all_heard(mail) and asked.is_set(), 90)
        daemon.stop(timeout_s=20)  # the hung send would take 30 s
        assert not all_heard(hook)

        hook.status = lambda _: 200
        released.set()
        daemon.start()
        wait_for(lambda: all_heard(hook) and all_heard(mail), 60)
        assert len(ids(hook)) >= 6
        wait_for(lambda: not senders(daemon), what="idle senders to end")
        assert SECRET not in daemon.log


def test_the_daemon_never_imports_apprise_and_unconfigured_no_more_than_the_entry_point(tmp_path):
    code = """
import pathlib, sys, monitor.daemon.service
from monitor.config.load import load_config
from monitor.daemon.outputs import wanted_outputs
for path in sys.argv[1:]:
    if "notify.a" in wanted_outputs(load_config(pathlib.Path(path))):
        import monitor.outputs.notify.delivery
    print([it for it in sys.modules if "outputs.notify." in it or it in ("apprise", "requests")])
"""
    (tmp_path / "without").write_text(PLANT)
    (tmp_path / "with").write_text(tables(a=Webhook()))
    command = [sys.executable, "-c", code, tmp_path / "without", tmp_path / "with"]
    without, configured = subprocess.check_output(command, text=True).splitlines()
    assert without == "['monitor.outputs.notify.output']"
    assert "delivery" in configured
    assert not re.search("apprise|requests", configured)
