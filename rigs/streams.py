"""Reading a plugin through the real supervisor."""

import asyncio

import psutil

from monitor.capture.supervisor import Outage, supervise
from monitor.contract import Demand


def outages(items):
    return [item for item in items if isinstance(item, Outage)]


def build(kind, table, **changes):
    return kind(**{key: value for key, value in (table | changes).items() if key != "plugin"})


def collect(source, until=outages, *, channels=1, period_s=None):
    """What the source delivers until the list meets a condition."""
    items = []

    async def main():
        demand = Demand(channels, period_s)
        task = asyncio.create_task(supervise("s", source, demand, items.append))
        for _ in range(2000):
            if until(items):
                break
            assert not (await asyncio.wait([task], timeout=0.02))[0], task.exception()
        else:
            raise AssertionError(f"gave up after {items[-3:]}")
        task.cancel()
        await asyncio.wait([task])

    before = set(psutil.Process().children())
    asyncio.run(main())
    assert set(psutil.Process().children()) <= before
    return items


def only(kind, items):
    return [item for item in items if isinstance(item, kind)]


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
