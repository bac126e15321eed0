"""What each asset has lately heard and seen, for the status page and for evidence."""

import time
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from monitor.contract import Frame, Kind, Samples
from monitor.detectors.contract import Diagnosis
from monitor.records import RATE_HZ, Window

SOUND_S = 8
TREND_POINTS = 240
_LONGEST_STEP_S = 512  # the trend then spans 34 hours
_PAUSE = np.zeros(RATE_HZ // 4, np.float32)
_PAUSE.flags.writeable = False
_STALE_AFTER_S = 10
_TRENDS = ("anomaly", "level_dbfs", "hot_spot_c")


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


class Trend:
    """Mean readings in steps of capture time. The steps double as time passes, up to a limit."""

    def __init__(self) -> None:
        self.step_s = 1
        self._steps: dict[int, dict[str, tuple[float, int]]] = {}

    def add(self, time_s: float, readings: dict[str, float | None]) -> None:
        while self._steps and time_s // self.step_s - next(iter(self._steps)) >= TREND_POINTS:
            if self.step_s < _LONGEST_STEP_S:
                self._coarsen()
            else:
                del self._steps[next(iter(self._steps))]
        for name, value in readings.items():
            if value is not None:
                self._count(int(time_s // self.step_s), name, value, 1)

    def series(self) -> dict[str, list[tuple[int, float]]]:
        """Each reading as pairs of a step's start and its mean, oldest first."""
        series = defaultdict(list)
        for step, sums in sorted(self._steps.items()):
            for name, (total, count) in sums.items():
                series[name].append((step * self.step_s, total / count))
        return dict(series)

    def _count(self, step: int, name: str, total: float, count: int) -> None:
        sums = self._steps.setdefault(step, {})
        old_total, old_count = sums.get(name, (0.0, 0))
        sums[name] = old_total + total, old_count + count

    def _coarsen(self) -> None:
        fine, self._steps = self._steps, {}
        self.step_s *= 2
        for step, sums in fine.items():
            for name, (total, count) in sums.items():
                self._count(step // 2, name, total, count)


@dataclass(slots=True)
class History:
    """One asset's recent past."""

    sound: deque[Piece] = field(default_factory=deque)
    frame: Frame | None = None
    """The newest frame to arrive, diagnosed or not."""
    frame_number: int = 0
    trend: Trend = field(default_factory=Trend)
    _capture_lead_s: float = 0.0
    _frames_due_s: float = 0.0
    _fresh_until_s: dict[Kind, float] = field(default_factory=dict)
    _sound_end: int = 0
    _sound_length: int = 0

    def now_s(self) -> float:
        """The present in capture time."""
        return time.monotonic() + self._capture_lead_s

    def is_fresh(self, sensor: Kind) -> bool:
        """Whether the sensor's diagnoses are still arriving."""
        return time.monotonic() < self._fresh_until_s.get(sensor, 0)

    def frames_arrive(self) -> bool:
        return time.monotonic() < self._frames_due_s

    def live_sound(self) -> list[Piece]:
        return list(self.sound) if self.is_fresh("acoustic") else []

    def live_frame(self) -> Frame | None:
        return self.frame if self.frames_arrive() or self.is_fresh("thermal") else None

    def add(self, diagnosis: Diagnosis, data: Window | Frame) -> None:
        if isinstance(data, Window):
            self._hear(data)
        elif not self.frames_arrive():  # otherwise a newer one may be there already
            self.frame, self.frame_number = data, self.frame_number + 1
        values = diagnosis.values
        readings = {f"{diagnosis.sensor}_{name}": values.get(name) for name in _TRENDS}
        self._capture_lead_s = diagnosis.at.time_s - time.monotonic()
        self.trend.add(diagnosis.at.time_s, readings)
        patience_s = _STALE_AFTER_S + 2 * diagnosis.duration_s
        self._fresh_until_s[diagnosis.sensor] = time.monotonic() + patience_s

    def see(self, frame: Frame) -> None:
        self.frame, self.frame_number = frame, self.frame_number + 1
        self._frames_due_s = time.monotonic() + _STALE_AFTER_S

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
    """Every asset's history, in bounded memory. Use it only on the event loop."""

    def __init__(self) -> None:
        self._histories: defaultdict[str, History] = defaultdict(History)

    def add(self, asset: str, diagnosis: Diagnosis, data: Window | Frame) -> None:
        self._histories[asset].add(diagnosis, data)

    def see(self, asset: str, frame: Frame) -> None:
        """Note a frame whether or not it is diagnosed, so that a camera can be aimed."""
        self._histories[asset].see(frame)

    def retain(self, assets: Iterable[str]) -> None:
        """Forget all other assets."""
        for asset in self._histories.keys() - set(assets):
            del self._histories[asset]

    def of(self, asset: str) -> History:
        return self._histories.get(asset) or History()
