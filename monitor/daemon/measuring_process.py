"""A second process that measures windows, since Python's threads cannot share the work.

Samples go to it, and spectra come back, in shared memory. A socket carries the rest.
"""

import mmap
import os
import pickle
import socket
import subprocess
import sys
from collections.abc import Sequence
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

from monitor.acoustic.batches import BATCH
from monitor.contract import Samples
from monitor.detectors.measures import SoundMeasures, measure_windows
from monitor.records import RATE_HZ, Window

SLOTS = 6
"""How many batches it can hold."""
ANSWER_S = 2.0
"""A batch takes a hundredth of this, and the daemon sheds no windows in twice as long."""
_SHAPE = SLOTS, BATCH, RATE_HZ + 2
_BYTES = 4 * SLOTS * BATCH * (RATE_HZ + 2)


def _slots(file: int) -> Samples:
    return np.ndarray(_SHAPE, np.float32, mmap.mmap(file, _BYTES))


class MeasuringProcess:
    """Once it has died or hung, its methods raise OSError or EOFError."""

    def __init__(self, models: Sequence[Any]) -> None:
        self._numbers = {id(model): number for number, model in enumerate(models)}
        self._sent, self._received = 0, -1
        ours, theirs = socket.socketpair()
        with ours, theirs, os.fdopen(os.memfd_create("windows"), "wb") as file:
            file.seek(_BYTES)
            pickle.dump(list(models), file)
            file.flush()
            self._slots = _slots(file.fileno())
            files = file.fileno(), theirs.fileno()
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, *map(str, files)],
                stdin=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=files,
                start_new_session=True,
            )
            self._connection = Connection(ours.detach())

    def offer(self, windows: Sequence[Window], model: Any) -> int | None:
        """Gives a ticket for `take`, or None while it is starting or full."""
        if self._received < 0 and self._connection.poll():
            self._received = self._connection.recv()
        if self._received < 0 or self._sent - self._received == SLOTS:
            return None
        for row, window in zip(self._slots[self._sent % SLOTS], windows, strict=False):
            row[:RATE_HZ] = window.samples
        rest = [(it.source_rate_hz, it.high_db) for it in windows]
        self._connection.send((self._numbers[id(model)], rest))
        self._sent += 1
        return self._sent - 1

    def take(self, ticket: int, windows: Sequence[Window]) -> list[SoundMeasures]:
        """Tickets are taken in order. Any that are passed over are lost."""
        while self._received <= ticket:
            if not self._connection.poll(ANSWER_S):
                raise TimeoutError("it does not answer")
            answer = self._connection.recv()
            self._received += 1
        spectra = self._slots[ticket % SLOTS, : len(windows)].view(np.complex64).copy()
        return list(map(SoundMeasures, windows, spectra, *answer))

    def close(self) -> None:
        self._connection.close()
        self._process.kill()
        self._process.wait()


def _serve(file: int, connection: Connection) -> None:
    """It ends with an error when the other process has gone."""
    slots = _slots(file)
    with os.fdopen(file, "rb") as stored:
        stored.seek(_BYTES)
        models = pickle.load(stored)
    connection.send(0)
    while True:
        for rows in slots:
            number, rest = connection.recv()
            windows = [
                Window(row[:RATE_HZ], 0, rate_hz, high_db=high_db)
                for row, (rate_hz, high_db) in zip(rows, rest, strict=False)
            ]
            measures = measure_windows(windows, models[number])
            for row, it in zip(rows.view(np.complex64), measures, strict=False):
                row[:] = it.spectrum
            levels_db = np.array([it.levels_db for it in measures])
            broad_db = np.array([it.broad_db for it in measures])
            connection.send((levels_db, broad_db, [it.prediction for it in measures]))


if __name__ == "__main__":
    _serve(int(sys.argv[1]), Connection(int(sys.argv[2])))
