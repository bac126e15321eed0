"""What each asset has lately heard and seen, for the status page and for evidence."""

import time
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from monitor.alarms.policy import stale_after_s
from monitor.contract import Frame, Kind, Samples
from monitor.detectors.contract import Diagnosis
from monitor.records import RATE_HZ, Window

SOUND_S = 8
PAUSE_SAMPLES = RATE_HZ // 4
_PAUSE = np.zeros(PAUSE_SAMPLES, np.float32)
_PAUSE.flags.writeable = False


@dataclass(frozen=True, slots=True)
class Piece:
    """The part of a window that the window before it did not hold."""

    samples: Samples
    follows: bool
    """It continues the previous piece with no sample missing."""
    number: int
    source_rate_hz: int


def join(pieces: Sequence[Piece]) -> Samples:
    """One sound, with a pause wherever samples are missing: a splice sounds like an impact."""
    parts = [pieces[0].samples]
    for piece in pieces[1:]:
        parts += [piece.samples] if piece.follows else [_PAUSE, piece.samples]
    return np.concatenate(parts)


@dataclass(slots=True)
class Latest:
    """One asset's last seconds of sound and its newest frame, until the policy calls them stale."""

    sound: deque[Piece] = field(default_factory=deque)
    frame: Frame | None = None
    """The newest frame to arrive, diagnosed or not."""
    frame_number: int = 0
    _frame_s: float = 0.0
    _sees_all: bool = False
    _fresh_until_s: dict[Kind, float] = field(default_factory=dict)
    _sound_end: int = 0
    _sound_length: int = 0

    def is_fresh(self, sensor: Kind) -> bool:
        """Whether the sensor's diagnoses are still arriving."""
        return time.monotonic() < self._fresh_until_s.get(sensor, 0)

    def frame_age_s(self) -> float:
        return time.monotonic() - self._frame_s

    def live_sound(self) -> list[Piece]:
        return list(self.sound) if self.is_fresh("acoustic") else []

    def live_frame(self) -> Frame | None:
        fresh = self.frame_age_s() < stale_after_s(0) or self.is_fresh("thermal")
        return self.frame if fresh else None

    def add(self, diagnosis: Diagnosis, data: Window | Frame) -> None:
        if isinstance(data, Window):
            self._hear(data)
        elif not self._sees_all:  # otherwise a newer one may be there already
            self._hold(data)
        patience_s = stale_after_s(diagnosis.duration_s)
        self._fresh_until_s[diagnosis.sensor] = time.monotonic() + patience_s

    def see(self, frame: Frame) -> None:
        self._sees_all = True
        self._hold(frame)

    def _hold(self, frame: Frame) -> None:
        self.frame, self.frame_number = frame, self.frame_number + 1
        self._frame_s = time.monotonic()

    def _hear(self, window: Window) -> None:
        number = self.sound[-1].number + 1 if self.sound else 0
        if not self.is_fresh("acoustic"):
            self.sound.clear()
            self._sound_length = 0
        end = round(window.offset_s * RATE_HZ) + len(window.samples)
        new = end - self._sound_end
        follows = bool(self.sound) and 0 < new <= len(window.samples)
        samples = window.samples[-new:].copy() if follows else window.samples.copy()
        self.sound.append(Piece(samples, follows, number, window.source_rate_hz))
        self._sound_end = end
        self._sound_length += len(samples)
        while self._sound_length - len(self.sound[0].samples) >= SOUND_S * RATE_HZ:
            self._sound_length -= len(self.sound.popleft().samples)


class Recent:
    """Every asset's latest data, in bounded memory. Use it only on the event loop."""

    def __init__(self) -> None:
        self._assets: defaultdict[str, Latest] = defaultdict(Latest)

    def add(self, asset: str, diagnosis: Diagnosis, data: Window | Frame) -> None:
        self._assets[asset].add(diagnosis, data)

    def see(self, asset: str, frame: Frame) -> None:
        """Note a frame whether or not it is diagnosed, so that a camera can be aimed."""
        self._assets[asset].see(frame)

    def retain(self, assets: Iterable[str]) -> None:
        """Forget all other assets."""
        for asset in self._assets.keys() - set(assets):
            del self._assets[asset]

    def of(self, asset: str) -> Latest:
        return self._assets.get(asset) or Latest()
