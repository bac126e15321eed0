"""Sound cards and USB audio interfaces, through PortAudio."""

import contextlib
import queue
import random
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from monitor.contract import AudioBlock, Demand, Device, Gap, Item, Samples, Source, SourceError
from plugins.sound_inputs import BusyError, Input, choose, list_inputs, stable_name

_BLOCK_S = 0.08
"""Waking for a block costs more than its samples do. A window may have to wait for the next."""
_LATENCY_S = 0.4
_QUEUE_BLOCKS = 40
_STALL_S = 1.5
_BUSY_TRIES = 5


@dataclass(frozen=True, kw_only=True)
class SoundCard(Source):
    """A sound card or USB audio interface. Its channels can serve several assets."""

    kinds = frozenset({"acoustic"})

    device: str
    """The name that `devices` shows, or a part of it that fits no other input."""
    sample_rate: int | None = None
    """The rate to capture at, in Hz; by default the device's own."""
    channels: int | None = None
    """How many channels to open; by default as many as the assets use."""

    def __post_init__(self) -> None:
        if not self.device.strip() or re.search(r"^\d{1,2}$|hw:\d", self.device):
            raise ValueError(
                "device must be a name, since card numbers change at boot. "
                "`bearing-monitor devices` lists the names"
            )
        if self.sample_rate is not None and not 4_000 <= self.sample_rate <= 768_000:
            raise ValueError("sample_rate must be 4000 to 768000 Hz")
        if self.channels is not None and not 1 <= self.channels <= 1024:
            raise ValueError("channels must be 1 to 1024")

    def stream(self, demand: Demand) -> Iterator[Item]:
        driver = _driver()
        chosen = _patiently_chosen(self.device, driver)
        rate_hz = self.sample_rate or chosen.rate_hz
        # Asked for one channel, a sound server mixes left and right.
        channels = self.channels or min(max(demand.channels, 2), chosen.channels)
        blocks = BlockQueue()
        try:
            stream = driver.InputStream(
                device=chosen.index,
                samplerate=rate_hz,
                channels=channels,
                dtype="float32",
                blocksize=round(_BLOCK_S * rate_hz),
                latency=_LATENCY_S,
                callback=blocks.put,
            )
            stream.start()
        except driver.PortAudioError as error:
            raise SourceError(
                f"{chosen.name} does not open with {channels} channel(s) at {rate_hz} Hz "
                f"({error.args[0]}). It offers {chosen.channels} at {chosen.rate_hz} Hz."
            ) from None
        # The stream is never stopped: that hangs when the device is gone, and the host kills us.
        while True:
            samples, after_loss = blocks.get()
            if after_loss:
                yield Gap("the sound input overflowed or stalled")
            yield AudioBlock(samples, round(stream.samplerate))

    @classmethod
    def discover(cls, *, network: bool) -> list[Device]:
        inputs = list_inputs(_driver().query_devices())
        return [Device(_describe(one), {"device": stable_name(one, inputs)}) for one in inputs]


class BlockQueue:
    """Carries blocks out of PortAudio's thread, each marked if samples were lost before it."""

    def __init__(self) -> None:
        self._queue: queue.Queue[tuple[Samples, bool]] = queue.Queue(_QUEUE_BLOCKS)
        self._lost = False
        self._last: float | None = None

    def put(self, samples: Samples, _count: int, _time: object, status: Any) -> None:
        now = time.monotonic()
        # A sound server that stalls loses samples without setting a flag.
        stalled = self._last is not None and now - self._last > _STALL_S
        self._last = now
        try:
            self._queue.put_nowait((samples.copy(), self._lost or stalled or bool(status)))
            self._lost = False
        except queue.Full:
            self._lost = True

    def get(self) -> tuple[Samples, bool]:
        return self._queue.get()


def _patiently_chosen(name: str, driver: Any) -> Input:
    """PortAudio opens every card as it starts, so another source may have held this one briefly."""
    for _ in range(_BUSY_TRIES):
        with contextlib.suppress(BusyError):
            return choose(name, list_inputs(driver.query_devices()))
        time.sleep(random.uniform(0.2, 0.8))
        # sounddevice has no public way to list anew.
        driver._terminate()
        driver._initialize()
    return choose(name, list_inputs(driver.query_devices()))


def _describe(one: Input) -> str:
    detail = one.problem or f"{one.channels} channel(s), {one.rate_hz} Hz"
    return f"{one.name}: {detail}"


def _driver() -> Any:
    try:
        import sounddevice
    except OSError:
        raise SourceError("PortAudio is missing. Install the libportaudio2 package.") from None
    except Exception as error:  # it contacts the sound system as it loads
        raise SourceError(f"The sound system does not start ({error}).") from None
    return sounddevice
