"""Starting a source's process, and making sure that it ends."""

import asyncio
import contextlib
import fcntl
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import AsyncIterator
from dataclasses import dataclass

from monitor.contract import Demand, Source

_PIPE_BYTES = 2**20


@dataclass(frozen=True, slots=True)
class Child:
    process: "subprocess.Popen[bytes]"
    reader: asyncio.StreamReader

    async def end(self) -> int:
        """Kill the child and all that it started, and give its exit status."""
        if self.process.returncode is None:  # until it is reaped, its id cannot be reused
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
        wait_s = 0.005
        while (status := self.process.poll()) is None:
            await asyncio.sleep(wait_s)
            wait_s = min(2 * wait_s, 0.2)
        return status


@contextlib.asynccontextmanager
async def spawn(source: Source, demand: Demand) -> AsyncIterator[Child]:
    """A child that streams this source. It dies with the block, or with this process."""
    loop = asyncio.get_running_loop()
    async with contextlib.AsyncExitStack() as stack:
        lifeline, held = os.pipe()
        stack.callback(os.close, held)
        try:
            child = Child(_start(lifeline), asyncio.StreamReader(limit=_PIPE_BYTES))
        finally:
            os.close(lifeline)
        stack.push_async_callback(_end_soon, child)
        settings, items = child.process.stdin, child.process.stdout
        assert settings
        assert items
        with contextlib.suppress(OSError):  # over the user's pipe quota, the default size serves
            fcntl.fcntl(items, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        protocol = asyncio.StreamReaderProtocol(child.reader)
        reading, _ = await loop.connect_read_pipe(lambda: protocol, items)
        stack.callback(reading.close)
        writing, _ = await loop.connect_write_pipe(asyncio.Protocol, settings)
        writing.write(pickle.dumps((source, demand)))
        writing.close()
        yield child


def _start(lifeline: int) -> "subprocess.Popen[bytes]":
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", "monitor.capture.child"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,  # FFmpeg prints URLs, passwords and all
        pass_fds=[lifeline],
        start_new_session=True,
    )
    # When the lifeline's other end closes, as it does however this process dies, the kernel kills
    # the child's whole group. That needs no help from a child that is hung or stopped.
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, -process.pid)
    fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    return process


async def _end_soon(child: Child) -> None:
    # A process stuck inside a kernel driver dies only when the driver lets go.
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(1):
            await child.end()
