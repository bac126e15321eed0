"""Writing a file so that a power cut leaves either the old one or the new."""

import contextlib
import os
from functools import partial
from pathlib import Path


def write_atomically(path: Path, content: bytes, *, mode: int = 0o666) -> None:
    """A link at the path is replaced, and never written through. Raises OSError."""
    draft = path.with_name(f".{os.urandom(8).hex()}.partial")
    try:
        with open(draft, "xb", opener=partial(os.open, mode=mode)) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
