"""What is wrong with the daemon itself."""

import logging
from collections import Counter

from monitor.redact import redact

_log = logging.getLogger(__name__)

QUEUES = ("windows", "frames", "diagnoses", "outbox", "evidence", "taps", "speed", "history")


class Problems:
    def __init__(self) -> None:
        self.by_part: dict[str, str] = {}
        """Such as broker, storage and config."""
        self.dropped = Counter(dict.fromkeys(QUEUES, 0))
        """How many items each full queue has given up."""

    def report(self, part: str, problem: str | None) -> None:
        """Note that a part has a problem, or has none. Only a change is logged."""
        problem = problem and redact(problem)
        if problem == self.by_part.get(part):
            return
        if problem is None:
            del self.by_part[part]
            _log.info("%s: in order again", part)
        else:
            self.by_part[part] = problem
            _log.error("%s: %s", part, problem)
