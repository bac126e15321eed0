"""The one place where the daemon reads both clocks."""

import time

from monitor.records import Moment


def now() -> Moment:
    return Moment(time.monotonic(), time.time())
