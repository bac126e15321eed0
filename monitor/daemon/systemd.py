"""Telling systemd about readiness and progress, and logging as its journal expects."""

import contextlib
import logging
import os
import socket
import time

from monitor.redact import redact

REPEATS = 3
REPEAT_WINDOW_S = 3600.0
_PRIORITIES = {logging.DEBUG: 7, logging.INFO: 6, logging.WARNING: 4, logging.ERROR: 3}


def notify(message: str) -> None:
    """Send to the service manager, if there is one. See sd_notify(3)."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sock, contextlib.suppress(OSError):
            target = "\0" + address[1:] if address.startswith("@") else address
            sock.sendto(message.encode(), socket.MSG_DONTWAIT, target)


class LogHandler(logging.StreamHandler):  # type: ignore[type-arg]
    """Writes to stderr without secrets, and the same line only a few times an hour."""

    def __init__(self) -> None:
        super().__init__()
        self._journal = "JOURNAL_STREAM" in os.environ
        self._counts: dict[str, int] = {}
        self._since_s = time.monotonic()
        self.addFilter(self._is_news)

    def _is_news(self, record: logging.LogRecord) -> bool:
        if time.monotonic() - self._since_s > REPEAT_WINDOW_S or len(self._counts) > 2000:
            self._counts, self._since_s = {}, time.monotonic()
        message = record.getMessage()
        self._counts[message] = self._counts.get(message, 0) + 1
        return self._counts[message] <= REPEATS

    def format(self, record: logging.LogRecord) -> str:
        if self._journal:
            start = f"<{_PRIORITIES.get(record.levelno, 2)}>"
        else:
            start = f"{time.strftime('%Y-%m-%d %H:%M:%S')} {record.levelname.lower()}: "
        # Indenting keeps a line break in users' text from passing for an entry of its own.
        return start + f"\n{start}  ".join(redact(super().format(record)).splitlines())


def start_logging(level: int = logging.INFO) -> None:
    logging.basicConfig(level=logging.WARNING, format="%(message)s", handlers=[LogHandler()])
    logging.getLogger("monitor").setLevel(level)
