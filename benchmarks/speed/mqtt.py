"""What the MQTT output costs for each diagnosis, at the rate of 512 channels."""

import asyncio
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.speed.load import Row
from monitor.clock import now
from monitor.detectors.contract import Diagnosis
from monitor.detectors.registry import measurements
from rigs.broker import Broker
from rigs.devices import certificate
from rigs.mqtt_output import Box, listeners
from rigs.processes import free_port, wait_for

CHANNELS, WINDOWS_HZ, MEASURE_S = 512, 2, 5
FAULTS = ("outer_race", "inner_race", "ball", "cage")


def rows(data: Path) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        certificate(folder := Path(name), "broker")
        port = free_port()
        settings = (
            f"allow_anonymous true\nlistener {port} 127.0.0.1\nprotocol websockets\n"
            f"socket_domain ipv4\ncertfile {folder}/broker.pem\nkeyfile {folder}/broker.key"
        )
        with Broker(folder, settings) as broker:
            secure = 'transport = "websockets"\nca_file = "broker.pem"'
            for way, where, mqtt in [
                ("TCP", broker.port, ""),
                ("WebSockets and TLS", port, secure),
            ]:
                for burst in (1, 32):
                    cost_us = 1e6 * _cpu_s(Box(folder, where, listeners("a"), mqtt=mqtt), burst)
                    yield (
                        f"Publish a diagnosis over {way}, {burst} at a time",
                        f"{cost_us:.0f} µs",
                        "",
                    )


def _cpu_s(box: Box, burst: int) -> float:
    """Of all threads, less what the same pacing costs without the output."""
    values = {
        it.name: dict.fromkeys(FAULTS, 1.234567) if it.per else 12.345678
        for it in measurements("acoustic")
    }
    count = CHANNELS * WINDOWS_HZ * MEASURE_S

    async def paced(publish) -> float:
        started_s = time.process_time()
        for number in range(count):
            diagnosis = Diagnosis(sensor="acoustic", at=now(), duration_s=0.5, values=values)
            publish(f"pump{number % CHANNELS}", diagnosis)
            if number % burst == 0:
                await asyncio.sleep(burst / (CHANNELS * WINDOWS_HZ))
        return time.process_time() - started_s

    with box:
        wait_for(lambda: box.output.connected)
        idle_s, busy_s = (
            asyncio.run_coroutine_threadsafe(paced(publish), box.loop).result()
            for publish in (lambda *_: None, box.output.diagnosis)
        )
    assert not box.problems.dropped["diagnoses"]
    return (busy_s - idle_s) / count
