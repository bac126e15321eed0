"""Showing text that people have typed."""

import re

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def one_line(text: str) -> str:
    """Without what would break a log's line or steer a terminal."""
    return _CONTROLS.sub(" ", text)
