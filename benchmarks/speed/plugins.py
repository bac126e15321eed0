"""What each plugin's process costs while it streams, on a small and a large input."""

import asyncio
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import cv2
import psutil

from benchmarks.speed import load
from benchmarks.speed.load import Row
from monitor.capture.supervisor import Outage, supervise
from monitor.config.sources import build_source
from monitor.contract import Demand
from rigs.daq import serving_daq
from rigs.devices import RtspServer, SoundServer, write_h264
from rigs.gige import FakeAx5

MEASURE_S = 8
FRAMES = Demand(period_s=9)


def rows(data: Path) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def replay(channels: int) -> str:
            path = load.write_sound(data, folder / "sound.wav", 20, channels)
            return _cost({"plugin": "replay", "path": path}, Demand(channels))

        def sound_card(channels: int) -> str:
            path = load.write_sound(data, folder / "sound.wav", 30, channels)
            with SoundServer(path, 48_000, channels) as card, mock.patch.dict(os.environ, card.env):
                card.start()
                return _cost(card.table, Demand(channels))

        def camera(size: tuple[int, int], rate: int) -> str:
            files = sorted((data / "motor-thermal/healthy").iterdir()) * 3
            frames = [cv2.resize(cv2.imread(str(file)), size) for file in files]
            with RtspServer(write_h264(folder / f"{rate}.mkv", frames, rate), folder) as server:
                server.start()
                return _cost(server.table, FRAMES)

        yield "`replay`, 1 and 64 channels", f"{replay(1)}; {replay(64)}", ""
        costs = [_cost({"plugin": "simulator"}, Demand(count, 9)) for count in (1, 64)]
        yield "`simulator`, frames with 1 and 64 channels", "; ".join(costs), ""
        yield "`sounddevice`, 2 and 32 channels", f"{sound_card(2)}; {sound_card(32)}", ""
        costs = [camera((320, 240), 9), camera((1920, 1080), 30)]
        yield "`opencv`, H.264 of 320 x 240 at 9 Hz and 1920 x 1080 at 30 Hz", "; ".join(costs), ""
        with serving_daq() as daq:
            yield "`nidaq`, 2 channels over gRPC", _cost(daq.table, Demand(2)), ""
        # GigE code runs only where there is nothing but loopback.
        isolated = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]
        command = [*isolated, sys.executable, "-m", __name__, folder]
        costs = subprocess.run(command, check=True, capture_output=True, text=True).stdout
        yield "`gige`, 320 x 256 at 9 and 60 Hz", "; ".join(costs.splitlines()), ""


def _cost(table: dict, demand: Demand) -> str:
    async def measure() -> str:
        others, items = set(psutil.Process().children()), asyncio.Queue()
        task = asyncio.create_task(
            supervise("s", build_source("s", table, Path()), demand, items.put_nowait)
        )
        while isinstance(await asyncio.wait_for(items.get(), 30), Outage):
            pass
        (child,) = set(psutil.Process().children()) - others
        await asyncio.sleep(1)
        before_s = load.cpu_s(child.pid)
        await asyncio.sleep(MEASURE_S)
        share = (load.cpu_s(child.pid) - before_s) / MEASURE_S
        cost = f"{share:.1%} of a core, {child.memory_full_info().pss / 1e6:.0f} MB"
        task.cancel()
        await asyncio.wait([task])
        return cost

    return asyncio.run(measure())


if __name__ == "__main__":
    for rate_hz in (9, 60):
        with FakeAx5(Path(sys.argv[1]), 0, 320, 256, rate_hz) as fake:
            fake.start()
            print(_cost(fake.table, FRAMES))
