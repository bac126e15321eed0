"""Sliding one-second windows from a stream of blocks, the same however the stream is cut."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import soxr
from numpy.typing import NDArray

from monitor.capture.high_bands import HighBands
from monitor.contract import AudioBlock, Samples
from monitor.records import RATE_HZ, Window

# The largest 16-bit sample is 0.99997, and converters often stop a few counts short of it.
CLIP_LEVEL = 0.999
# Well beyond full scale, samples are in some other unit, and their converter's limit is not known.
_OTHER_UNIT = 1.5


@dataclass(frozen=True, slots=True)
class Tap:
    """A series of windows from one channel, counted from 0. The first starts at `phase_s`."""

    channel: int
    hop_s: float
    phase_s: float = 0.0


class Windower:
    """Resamples a source once, and cuts windows for each of its taps."""

    def __init__(self, taps: Sequence[Tap], *, high_bands: bool = False) -> None:
        self._taps, self._high_bands = taps, high_bands
        self._channels = sorted({tap.channel for tap in taps})
        self._run: _Run | None = None
        self._start_s = 0.0

    @property
    def position_s(self) -> float:
        """The length of all the sound pushed so far."""
        return self._start_s + (self._run.length_s if self._run else 0.0)

    def push(self, block: AudioBlock) -> list[tuple[int, Window]]:
        """The windows that this finite block completes, each with the index of its tap."""
        restart = block.spliced or (self._run is not None and block.rate_hz != self._run.rate_hz)
        windows = self.cut() if restart else []
        if len(block.samples):
            samples = block.samples.take(self._channels, axis=1)
            if self._run is None:
                self._run = _Run(self._taps, self._channels, block, samples[0], self._start_s)
                if self._high_bands:
                    self._run.high = HighBands(block.rate_hz, len(self._channels))
            windows += self._run.push(samples)
            # The next snapshot, which would push the last window out, is a long time away.
            if self._run.snapshot_s and self._run.length_s >= self._run.snapshot_s - 1e-9:
                windows += self.cut()
        return windows

    def cut(self) -> list[tuple[int, Window]]:
        """End the unbroken stretch, since a splice inside a window looks like an impact."""
        if self._run is None:
            return []
        windows = self._run.push(np.zeros((0, len(self._channels)), np.float32), last=True)
        self._start_s, self._run = self.position_s, None
        return windows


class _Run:
    """One unbroken stretch of sound."""

    def __init__(
        self,
        taps: Sequence[Tap],
        channels: list[int],
        first: AudioBlock,
        offset: Samples,
        start_s: float,
    ) -> None:
        self.rate_hz, self.snapshot_s = first.rate_hz, first.snapshot_s
        self.high: HighBands | None = None
        self._full_scale_pa = first.full_scale_pa
        self._start_s = start_s
        # Taking off the first sample keeps a DC offset from ringing the resampler as a step.
        self._offset = offset.copy()
        self._resampler = soxr.ResampleStream(self.rate_hz, RATE_HZ, len(channels))
        self._rows = [channels.index(tap.channel) for tap in taps]
        self._hops = [max(1, round(tap.hop_s * RATE_HZ)) for tap in taps]
        self._next = [0 if self.snapshot_s else round(tap.phase_s * RATE_HZ) for tap in taps]
        self._buffer = np.empty((len(channels), 3 * RATE_HZ), np.float32)
        self._first = self._end = self._received = 0
        self._peak = 0.0
        self._clips: deque[tuple[int, NDArray[np.bool_]]] = deque()

    @property
    def length_s(self) -> float:
        return self._received / self.rate_hz

    def push(self, samples: Samples, *, last: bool = False) -> list[tuple[int, Window]]:
        peak = max(samples.max(initial=0), -samples.min(initial=0))
        self._peak = max(self._peak, peak)
        if peak >= CLIP_LEVEL and self._peak < _OTHER_UNIT:
            self._clips.append((self._received, np.abs(samples.T) >= CLIP_LEVEL))
        self._received += len(samples)
        if self.high:
            self.high.push(samples)
        resampled = self._resampler.resample_chunk(samples - self._offset, last=last)
        windows = []
        for start in range(0, len(resampled), RATE_HZ):
            self._append(resampled[start : start + RATE_HZ])
            for tap, hop in enumerate(self._hops):
                while self._next[tap] + RATE_HZ <= self._end:
                    windows.append((tap, self._window(self._rows[tap], self._next[tap])))
                    self._next[tap] += hop
        needed = (self._end - RATE_HZ) * self.rate_hz // RATE_HZ
        if self.high:
            self.high.forget_before(needed)
        while self._clips and self._clips[0][0] + self._clips[0][1].shape[1] <= needed:
            self._clips.popleft()
        return windows

    def _append(self, resampled: Samples) -> None:
        used = self._end - self._first
        if used + len(resampled) > self._buffer.shape[1]:
            self._buffer[:, :RATE_HZ] = self._buffer[:, used - RATE_HZ : used]
            self._first, used = self._end - RATE_HZ, RATE_HZ
        self._buffer[:, used : used + len(resampled)] = resampled.T
        self._end += len(resampled)

    def _window(self, row: int, start: int) -> Window:
        samples = self._buffer[row, start - self._first : start - self._first + RATE_HZ]
        low = start * self.rate_hz // RATE_HZ
        clipped = sum(
            int(np.count_nonzero(mask[row, max(0, low - at) : max(0, low + self.rate_hz - at)]))
            for at, mask in self._clips
        )
        return Window(
            samples=samples - samples.mean(),
            offset_s=self._start_s + start / RATE_HZ,
            source_rate_hz=self.rate_hz,
            clipped=clipped / self.rate_hz,
            full_scale_pa=self._full_scale_pa,
            high_db=self.high.levels_db(row, low) if self.high else None,
        )


def sliding_windows(
    blocks: Iterable[AudioBlock], *, hop_s: float = 0.5, channel: int = 0
) -> Iterator[Window]:
    """Every whole window of one channel of a stream."""
    windower = Windower([Tap(channel, hop_s)])
    for block in blocks:
        yield from (window for _, window in windower.push(block))
    yield from (window for _, window in windower.cut())
