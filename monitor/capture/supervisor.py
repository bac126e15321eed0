"""Keeping a source open: a deadline outside the driver, a kill, and retries for ever."""

import asyncio
import contextlib
import logging
import signal
import time
from collections.abc import Callable

from monitor.capture.process import Child, spawn
from monitor.capture.wire import Outage, next_message
from monitor.contract import AudioBlock, Demand, Gap, Item, Source

__all__ = ["Outage", "supervise"]

log = logging.getLogger(__name__)

SILENCE_S = 6.0
"""A source that has been giving data has failed after this long without any."""
OPEN_S = 10.0
"""The time to reopen, unless the source has shown that it needs more."""
MAX_OPEN_S = 60.0
FIRST_RETRY_S = 0.5
MAX_RETRY_S = 4.0
STABLE_S = 30.0
"""After this long with data, the next outage counts as a new one."""
_TICKS = 6


async def supervise(
    name: str, source: Source, demand: Demand, deliver: Callable[[Item | Outage], None]
) -> None:
    """Deliver a source's items, and each change in why there are none, until cancelled."""
    await _Supervisor(name, source, demand, deliver).run()


class _Supervisor:
    def __init__(
        self, name: str, source: Source, demand: Demand, deliver: Callable[[Item | Outage], None]
    ) -> None:
        self._name, self._source, self._demand, self._deliver = name, source, demand, deliver
        self._outage: Outage | None = None
        self._logged: set[str] = set()
        self._open_s = 2 * OPEN_S  # at the start, every source competes for the processor
        self._has_opened = False
        # These describe the present attempt.
        self._started = 0.0
        self._opened: float | None = None
        self._silent_s = 0.0
        self._last_gap: Gap | None = None

    async def run(self) -> None:
        retry_s = FIRST_RETRY_S
        while True:
            self._started, self._opened = time.monotonic(), None
            self._silent_s, self._last_gap = 0.0, None
            await self._attempt()
            if self._outage and self._outage.final:
                await asyncio.Event().wait()
            retry_s = FIRST_RETRY_S if self._was_stable() else min(2 * retry_s, MAX_RETRY_S)
            await asyncio.sleep(retry_s)

    async def _attempt(self) -> None:
        async with contextlib.AsyncExitStack() as stack:
            try:
                child = await stack.enter_async_context(spawn(self._source, self._demand))
            except OSError as error:
                self._report(Outage(f"The source's process cannot start ({error.strerror})."))
            else:
                self._report(await self._watch(child))
                await child.end()  # so that children stuck in the kernel cannot pile up

    async def _watch(self, child: Child) -> Outage:
        pump = asyncio.create_task(self._pump(child))
        try:
            # Counting ticks, not reading a clock, keeps a stall of ours from blaming the device.
            while self._silent_s < (self._open_s if self._opened is None else SILENCE_S):
                await asyncio.wait([pump], timeout=SILENCE_S / _TICKS)
                if pump.done():
                    return pump.result()
                self._silent_s += SILENCE_S / _TICKS
        finally:
            pump.cancel()
        if self._last_gap:
            return Outage(f"The device gives only spoiled data: {self._last_gap.reason}")
        if self._opened is not None:
            return Outage(f"No data for {SILENCE_S:.0f} s. Check the device and its cable.")
        if not self._has_opened:
            self._open_s = min(2 * self._open_s, MAX_OPEN_S)
        return Outage("The device does not answer. Check its power and its cable.")

    async def _pump(self, child: Child) -> Outage:
        while True:
            try:
                item = await next_message(child.reader)
            except asyncio.IncompleteReadError:
                return await _death(child)
            except ValueError:
                return Outage("The source's process sent garbled data.")
            if isinstance(item, Outage):
                return item
            if isinstance(item, Gap):
                self._last_gap = item
                if self._opened is not None:
                    self._deliver(item)
            elif item is None:
                self._silent_s = 0.0
            elif not isinstance(item, AudioBlock) or len(item.samples):
                self._note_data()
                self._deliver(item)

    def _note_data(self) -> None:
        self._silent_s, self._last_gap = 0.0, None
        if self._opened is None:
            self._opened, self._has_opened, self._outage = time.monotonic(), True, None
            self._open_s = min(max(OPEN_S, 2 * (self._opened - self._started)), MAX_OPEN_S)
        if self._logged and self._was_stable():
            self._logged.clear()
            log.info("Source %s is steady again.", self._name)

    def _was_stable(self) -> bool:
        return self._opened is not None and time.monotonic() - self._opened > STABLE_S

    def _report(self, outage: Outage) -> None:
        if outage.reason not in self._logged and len(self._logged) < 10:
            self._logged.add(outage.reason)
            log.warning("Source %s: %s", self._name, outage.reason)
        if outage != self._outage:
            self._outage = outage
            self._deliver(outage)


async def _death(child: Child) -> Outage:
    status = await child.end()
    if status in (-signal.SIGTERM, -signal.SIGINT):
        # The whole unit is being stopped, and this child was too young to ignore it.
        await asyncio.sleep(2)
    cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
    return Outage(f"The source's process died ({cause}).")
