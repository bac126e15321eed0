"""Sole use of a state folder."""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from pathlib import Path

from monitor.errors import InputError


@contextlib.contextmanager
def locked(state_dir: Path, refusal: str) -> Iterator[None]:
    """The lock is on the folder itself, which works on a full or read-only disk too."""
    state_dir.resolve().mkdir(0o750, parents=True, exist_ok=True)
    folder = os.open(state_dir, os.O_RDONLY)
    try:
        try:
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"{state_dir}: {refusal}") from None
        yield
    finally:
        os.close(folder)
