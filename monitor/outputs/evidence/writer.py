"""The thread that writes evidence, so that a slow or hung disk holds up nothing else."""

import asyncio
import contextlib
import logging
import queue
import threading
from collections.abc import Callable
from pathlib import Path

from monitor.outputs.evidence.entries import Entry
from monitor.outputs.evidence.folder import EvidenceFolder
from monitor.outputs.evidence.retention import NoRoom

_log = logging.getLogger(__name__)

Job = Callable[[EvidenceFolder], object]
Done = Callable[[str | None], object]
"""Takes the cause of a failure, or None."""
Entries = dict[str | None, list[Entry]]


class Writer:
    """Call it on the event loop, where `know` gets the folder's entries after each job."""

    def __init__(self, folder: Path, know: Callable[[Entries], None]) -> None:
        self.unfinished, self.idle = 0, asyncio.Event()
        self.idle.set()
        self._path, self._folder, self._know = folder, EvidenceFolder(folder), know
        self._jobs: queue.SimpleQueue[tuple[Job, Done | None] | None] = queue.SimpleQueue()
        self._thread: threading.Thread | None = None

    def submit(self, job: Job, done: Done | None = None) -> None:
        self.unfinished += 1
        self.idle.clear()
        self._jobs.put((job, done))
        if self._thread is None:
            # A daemon thread, since a hung disk must not keep the process from ending.
            loop = asyncio.get_running_loop()
            self._thread = threading.Thread(
                target=self._run, args=(loop,), name="evidence", daemon=True
            )
            self._thread.start()

    async def close(self, patience_s: float) -> None:
        if self._thread:
            self._jobs.put(None)
            await asyncio.to_thread(self._thread.join, patience_s)

    def _run(self, loop: asyncio.AbstractEventLoop) -> None:
        for job, done in iter(self._jobs.get, None):
            cause, entries = None, None
            try:
                job(self._folder)
                entries = self._folder.by_asset()
            except NoRoom as error:
                cause = str(error)
            except OSError as error:
                cause = f"{self._path} cannot be written ({error.strerror})"
            except Exception as error:
                _log.exception("Evidence could not be made")
                cause = f"it could not be made ({type(error).__name__})"
            with contextlib.suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(self._finish, done, cause, entries)

    def _finish(self, done: Done | None, cause: str | None, entries: Entries | None) -> None:
        self.unfinished -= 1
        if not self.unfinished:
            self.idle.set()
        if entries is not None:
            self._know(entries)
        if done:
            done(cause)
