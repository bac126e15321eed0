"""The one place where the daemon reads both clocks."""

import asyncio
import contextlib
import logging
import os
import time

from monitor.records import Moment

_log = logging.getLogger(__name__)
_BOX_ZONE = os.environ.get("TZ")


def now() -> Moment:
    return Moment(time.monotonic(), time.time())


def use_timezone(name: str | None) -> None:
    """Make this the process's local time, in which all words for people are written."""
    if zone := name or _BOX_ZONE:
        os.environ["TZ"] = zone
    else:
        os.environ.pop("TZ", None)
    time.tzset()


async def within(event: asyncio.Event, timeout_s: float | None) -> bool:
    """Whether the event is set in time."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(timeout_s):
            await event.wait()
    return event.is_set()


class StepWatch:
    """Explains in the log why dates jump."""

    def __init__(self) -> None:
        self._last = now()

    def check(self) -> None:
        last, self._last = self._last, now()
        step_s = (self._last.wall_s - last.wall_s) - (self._last.time_s - last.time_s)
        if abs(step_s) > 60:
            _log.warning(
                "The system clock stepped by %s. Dates follow it; durations are not affected.",
                f"{step_s / 86_400:+.1f} days" if abs(step_s) > 86_400 else f"{step_s:+.0f} s",
            )
