"""Sliding one-second windows from a stream of blocks, the same however the stream is cut."""

import heapq
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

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
_GROUP = 32
"""So many channels of a block are worked on together, since they fit in the processor's cache."""


@dataclass(frozen=True, slots=True)
class Tap:
    """A series of windows from one channel, counted from 0. The first starts at `phase_s`."""

    channel: int
    hop_s: float
    phase_s: float = 0.0


def columns(samples: Samples, channels: NDArray[np.intp]) -> Samples:
    """These channels, which are in order. Neighbours need no copy."""
    if channels[-1] - channels[0] == len(channels) - 1:
        return samples[:, channels[0] : channels[-1] + 1]
    return samples.take(channels, axis=1)


class Windower:
    """Resamples a source once, and cuts windows for each of its taps."""

    def __init__(self, taps: Sequence[Tap], *, high_bands: bool = False) -> None:
        self._taps, self._high_bands = taps, high_bands
        channels = np.unique([tap.channel for tap in taps])
        self._groups = [channels[it : it + _GROUP] for it in range(0, len(channels), _GROUP)]
        self._runs: list[_Run] = []
        self._start_s = 0.0

    @property
    def position_s(self) -> float:
        """The length of all the sound pushed so far."""
        return self._start_s + (self._runs[0].length_s if self._runs else 0.0)

    def push(self, block: AudioBlock) -> list[tuple[int, Window]]:
        """The windows that this finite block completes, each with the index of its tap."""
        restart = block.spliced or (self._runs and block.rate_hz != self._runs[0].rate_hz)
        windows = self.cut() if restart else []
        if len(block.samples):
            self._runs = self._runs or [
                _Run(self._taps, it, block, self._start_s, self._high_bands) for it in self._groups
            ]
            windows += _oldest_first(it.push(block.samples) for it in self._runs)
            # The next snapshot, which would push the last window out, is a long time away.
            if (run := self._runs[0]).snapshot_s and run.length_s >= run.snapshot_s - 1e-9:
                windows += self.cut()
        return windows

    def cut(self) -> list[tuple[int, Window]]:
        """End the unbroken stretch, since a splice inside a window looks like an impact."""
        windows = _oldest_first(it.push(None) for it in self._runs)
        self._start_s, self._runs = self.position_s, []
        return windows


def _oldest_first(groups: Iterable[list[tuple[int, Window]]]) -> list[tuple[int, Window]]:
    return sorted(chain.from_iterable(groups), key=lambda it: (it[1].offset_s, it[0]))


class _Run:
    """One unbroken stretch of sound in some channels."""

    def __init__(
        self,
        taps: Sequence[Tap],
        channels: NDArray[np.intp],
        first: AudioBlock,
        start_s: float,
        high_bands: bool,
    ) -> None:
        self.rate_hz, self.snapshot_s = first.rate_hz, first.snapshot_s
        self._channels = channels
        self._high = HighBands(first.rate_hz, len(channels)) if high_bands else None
        self._full_scale_pa = first.full_scale_pa
        self._start_s = start_s
        # Taking off the first sample keeps a DC offset from ringing the resampler as a step.
        self._offset = first.samples[0, channels]
        self._resampler = soxr.ResampleStream(self.rate_hz, RATE_HZ, len(channels))
        rows = {channel: row for row, channel in enumerate(channels.tolist())}
        self._next = sorted(
            (
                0 if self.snapshot_s else round(tap.phase_s * RATE_HZ),
                index,
                rows[tap.channel],
                max(1, round(tap.hop_s * RATE_HZ)),
            )
            for index, tap in enumerate(taps)
            if tap.channel in rows
        )
        """A heap of each tap's next start, with its index, its row and its hop."""
        self._buffer = np.empty((len(channels), 3 * RATE_HZ), np.float32)
        self._first = self._end = self._received = 0
        self._peak = 0.0
        self._clips: deque[tuple[int, NDArray[np.bool_]]] = deque()

    @property
    def length_s(self) -> float:
        return self._received / self.rate_hz

    def push(self, block: Samples | None) -> list[tuple[int, Window]]:
        """None ends it."""
        samples = np.zeros((0, len(self._channels)), np.float32)
        if block is not None:
            samples = np.ascontiguousarray(columns(block, self._channels))
        peak = max(samples.max(initial=0), -samples.min(initial=0))
        self._peak = max(self._peak, peak)
        if peak >= CLIP_LEVEL and self._peak < _OTHER_UNIT:
            self._clips.append((self._received, np.abs(samples.T) >= CLIP_LEVEL))
        self._received += len(samples)
        if self._high:
            self._high.push(samples)
        resampled = self._resampler.resample_chunk(samples - self._offset, last=block is None)
        windows = []
        for start in range(0, len(resampled), RATE_HZ):
            self._append(resampled[start : start + RATE_HZ])
            while self._next[0][0] + RATE_HZ <= self._end:
                first, tap, row, hop = self._next[0]
                windows.append((tap, self._window(row, first)))
                heapq.heapreplace(self._next, (first + hop, tap, row, hop))
        needed = (self._end - RATE_HZ) * self.rate_hz // RATE_HZ
        if self._high:
            self._high.forget_before(needed)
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
            samples=samples - samples.sum() / np.float32(RATE_HZ),
            offset_s=self._start_s + start / RATE_HZ,
            source_rate_hz=self.rate_hz,
            clipped=clipped / self.rate_hz,
            full_scale_pa=self._full_scale_pa,
            high_db=self._high.levels_db(row, low) if self._high else None,
        )


def sliding_windows(
    blocks: Iterable[AudioBlock], *, hop_s: float = 0.5, channel: int = 0
) -> Iterator[Window]:
    """Every whole window of one channel of a stream."""
    windower = Windower([Tap(channel, hop_s)])
    for block in blocks:
        yield from (window for _, window in windower.push(block))
    yield from (window for _, window in windower.cut())
