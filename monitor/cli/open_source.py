"""A source's items for a command, whether or not the daemon holds the device."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncGenerator, AsyncIterator
from dataclasses import dataclass

from monitor.capture.supervisor import Outage, supervise
from monitor.config.load import Config
from monitor.contract import Gap, Item
from monitor.daemon.client import NotRunning, tap

_QUEUE_ITEMS = 200


@dataclass(frozen=True, slots=True)
class OpenSource:
    items: AsyncIterator[Item | Outage]
    through_daemon: bool


@contextlib.asynccontextmanager
async def open_source(config: Config, source: str) -> AsyncIterator[OpenSource]:
    async with contextlib.AsyncExitStack() as stack:
        try:
            feed = OpenSource(
                await stack.enter_async_context(tap(config, source)), through_daemon=True
            )
        except NotRunning:
            own = await stack.enter_async_context(contextlib.aclosing(_own_items(config, source)))
            feed = OpenSource(own, through_daemon=False)
        yield feed


async def _own_items(config: Config, source: str) -> AsyncGenerator[Item | Outage, None]:
    logging.getLogger("monitor.capture").setLevel(logging.ERROR)  # the command tells of outages
    queue: asyncio.Queue[Item | Outage | None] = asyncio.Queue()

    def deliver(item: Item | Outage) -> None:
        if queue.qsize() >= _QUEUE_ITEMS:
            while not queue.empty():
                queue.get_nowait()
            queue.put_nowait(Gap("this machine could not keep up"))
        queue.put_nowait(item)

    task = asyncio.create_task(
        supervise(source, config.sources[source], config.demand(source), deliver)
    )
    task.add_done_callback(lambda _: queue.put_nowait(None))
    try:
        while (item := await queue.get()) is not None:
            yield item
        task.result()
    finally:
        task.cancel()
        await asyncio.wait([task])
