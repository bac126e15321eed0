"""Times as text."""

from datetime import datetime


def parse_time(text: str) -> float:
    """Unix time, from the RFC 3339 form that messages and records hold."""
    return datetime.fromisoformat(text).timestamp()


def local_minute(wall_s: float) -> str:
    return f"{datetime.fromtimestamp(wall_s):%Y-%m-%d %H:%M}"


def local_second(wall_s: float) -> str:
    return f"{datetime.fromtimestamp(wall_s).astimezone():%Y-%m-%d %H:%M:%S %Z}"
