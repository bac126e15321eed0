"""The process in which one source runs: settings come in on stdin, and items leave on stdout."""

import signal

if __name__ == "__main__":
    # systemd signals every process of a unit. Dying before the daemon would look like an outage,
    # so this comes before the slow imports.
    for _number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(_number, signal.SIG_IGN)

import os
import pickle
import sys
import time
import traceback
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from monitor.capture.timeline import timed
from monitor.capture.validation import validated
from monitor.capture.wire import KEEP_ALIVE, Outage, parts
from monitor.contract import Demand, Frame, Gap, Item, SourceError
from monitor.redact import redact

_MAX_REASON = 1000
_GAP_INTERVAL_S = 0.1


def thinned(items: Iterable[Item], demand: Demand) -> Iterator[Item]:
    """A live stream without the frames that are not due, and without floods of gaps."""
    interval_s = min(demand.period_s or 1.0, 1.0)
    frame_due = gap_due = 0.0
    for item in items:
        now = time.monotonic()
        if isinstance(item, Frame):
            if now < frame_due:
                continue
            # Keeping to a grid stops a camera's jitter from lowering the rate.
            frame_due = (frame_due if now < frame_due + interval_s else now) + interval_s
        elif isinstance(item, Gap):
            if now < gap_due:
                continue
            gap_due = now + _GAP_INTERVAL_S
        else:
            gap_due = 0.0  # every break in sound counts
        yield item


def paced(items: Iterable[Item]) -> Iterator[Item | None]:
    """A recording in real time, with a None for each second of waiting."""
    start = None
    for time_s, item in timed(items):
        start = time.monotonic() if start is None else start
        due = start + time_s
        while (wait_s := due - time.monotonic()) > 1:
            time.sleep(1)
            yield None
        time.sleep(max(0.0, wait_s))
        yield item


def _send(pipe: BinaryIO, item: Item | Outage | None) -> None:
    if isinstance(item, Gap):
        item = Gap(_presentable(item.reason))
    pipe.writelines([KEEP_ALIVE] if item is None else parts(item))
    pipe.flush()


def _presentable(reason: str) -> str:
    return redact(" ".join(reason.split()))[:_MAX_REASON]


def explain(error: BaseException) -> str:
    """One line for people about what a plugin raised."""
    if isinstance(error, SourceError):
        return _presentable(str(error))
    place = traceback.extract_tb(error.__traceback__)[-1]
    where = f"{Path(place.filename).name}, line {place.lineno}"
    return _presentable(f"The plugin failed with {type(error).__name__}: {error} ({where})")


def private_stdout() -> BinaryIO:
    """Take stdout for data. Whatever a driver prints then goes to stderr."""
    pipe = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    return pipe


def main() -> None:
    pipe = private_stdout()
    started_recording = False
    try:
        source, demand = pickle.load(sys.stdin.buffer)
        # Holding on to the stream puts off the driver's clean-up, which may hang.
        stream = source.stream(demand)
        items = (validated(item, demand) for item in stream)
        for item in thinned(items, demand) if source.live else paced(items):
            started_recording = not source.endless
            _send(pipe, item)
        ending = "The device ended its stream." if source.live else "The recording ended."
        _send(pipe, Outage(ending, final=not source.live))
    except (Exception, SystemExit) as error:
        # To reopen a recording that broke half way would play its first half for ever.
        _send(pipe, Outage(explain(error), final=started_recording))
    os._exit(0)


if __name__ == "__main__":
    main()
