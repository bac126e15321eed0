"""Running the daemon for the demo, and saying what happens."""

import asyncio
import contextlib
import logging
import signal
import socket
import time
from collections.abc import AsyncIterator
from importlib.util import find_spec
from pathlib import Path

from monitor.config.load import load_config
from monitor.daemon.client import NotRunning, request
from monitor.daemon.service import serve
from monitor.daemon.systemd import start_logging
from monitor.demo.past import DAYS, write_past
from monitor.demo.plant import ASSET, FAULT_AFTER_S, write_config
from monitor.stages import STAGE_WORDS
from monitor.storage.events import Event, event_time
from monitor.storage.history_database import DAY_S


async def show(folder: Path, linger_s: float | None) -> None:
    start_logging(logging.WARNING)
    metrics_port, page_port = _free_port(9753), _free_port(9754)
    async with _broker() as broker_port:
        path = write_config(folder, metrics_port, page_port, broker_port)
        _tell(write_past(load_config(path), time.time()))
        subscribe = f"mosquitto_sub -h 127.0.0.1 -p {broker_port} -v -t 'bearing-monitor/#'"
        print(
            f"\n  Watch:      http://127.0.0.1:{page_port}/"
            f"\n  Scrape:     curl http://127.0.0.1:{metrics_port}/metrics"
            f"\n  Subscribe:  {subscribe if broker_port else 'needs the demo extra, for a broker'}"
            f"\n  Operate:    bearing-monitor status --config {path}"
            f"\n  Report:     bearing-monitor report --since {DAYS}d --out demo.html -c {path}"
            f"\n\nNow live: the new bearing's outer race starts to fail after {FAULT_AFTER_S} s."
            "\nCtrl-C stops the demo.\n",
            flush=True,
        )
        commentary = asyncio.create_task(_comment(path, linger_s))
        try:
            await serve(path)
        finally:
            commentary.cancel()


def _tell(past: list[Event]) -> None:
    print(f"\nThe last {DAYS} days of {ASSET}, simulated, and judged as real sound and heat are:")
    highest = 0
    for event in past:
        when = f"{(time.time() - event_time(event)) / DAY_S:4.0f} days ago"
        if event["kind"] == "action":
            print(f"{when}  the bearing is {event['work']}, and shows: {event['found']}")
        elif event["stage"] > highest:
            highest, fault = event["stage"], event["fault"]
            named = f", {fault.replace('_', ' ')}" if fault else ""
            rise = f"a rise of {event['rise_db']:.0f} dB"
            print(f"{when}  stage {highest} ({STAGE_WORDS[highest]}): {rise}{named}")


async def _comment(config: Path, linger_s: float | None) -> None:
    start_s, shown = time.monotonic(), ""
    while True:
        await asyncio.sleep(0.5)
        with contextlib.suppress(NotRunning):
            asset = (await request(config, "status"))["assets"][ASSET]
            heard = asset["latest"].get("acoustic", {}).get("label") or "nothing yet"
            line = f"{ASSET} is {asset['state']:<8}  sounds like: {heard}"
            if line != shown:
                print(f"{time.monotonic() - start_s:4.0f} s  {(shown := line)}", flush=True)
            if asset["state"] == "alarm":
                break
    if linger_s is not None:
        await asyncio.sleep(linger_s)
        signal.raise_signal(signal.SIGTERM)


@contextlib.asynccontextmanager
async def _broker() -> AsyncIterator[int | None]:
    if find_spec("amqtt") is None:
        yield None
        return
    from amqtt.broker import Broker

    for name in ("amqtt", "transitions"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    # Not 1883, where a real daemon might hand this broker its alerts.
    port = _free_port(11883)
    broker = Broker(
        {
            "listeners": {"default": {"type": "tcp", "bind": f"127.0.0.1:{port}"}},
            "plugins": {
                "amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}
            },
        }
    )
    await broker.start()
    try:
        yield port
    finally:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(broker.shutdown(), 2)


def _free_port(preferred: int) -> int:
    try:
        probe = socket.create_server(("127.0.0.1", preferred))
    except OSError:
        probe = socket.create_server(("127.0.0.1", 0))
    with probe:
        return probe.getsockname()[1]
