"""Noticing another box under this one's node name, by the greetings that both publish."""

import contextlib
import json
import math
import socket
import uuid

GREETING_S = 60.0


class Namesake:
    def __init__(self, node: str) -> None:
        self._node, self._run = node, uuid.uuid4().hex
        self.greeting = json.dumps({"host": socket.gethostname(), "run": self._run})
        self._host, self._heard_s = "", -math.inf

    def hear(self, payload: bytes, now_s: float) -> bool:
        """Whether it is news of another box, which then needs a greeting in return."""
        with contextlib.suppress(ValueError, TypeError, KeyError, RecursionError):
            greeting = json.loads(payload[:1000])
            if greeting["run"] != self._run:
                news = self.problem(now_s) is None
                self._host, self._heard_s = ascii(greeting["host"])[:70], now_s
                return news
        return False

    def forget(self) -> None:
        self._heard_s = -math.inf

    def problem(self, now_s: float) -> str | None:
        if now_s - self._heard_s > 2.5 * GREETING_S:
            return None
        return (
            f"Another box, with the host name {self._host}, also publishes as node {self._node}, "
            "so each overwrites the other's states. Give each its own monitor.node."
        )
