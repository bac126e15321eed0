"""From a source's blocks to windows, and its microphones' health."""

import math
from collections import deque
from dataclasses import replace

import numpy as np

from monitor.capture import health
from monitor.capture.events import Listener, Observation
from monitor.capture.stuck import StuckWatch
from monitor.capture.windows import Windower, columns
from monitor.contract import AudioBlock, Gap
from monitor.records import Moment, Window

_FLAT = (
    "a flat line or invalid samples. Check its cable, power and interface. If this comes whenever "
    "the machine stops, turn off the input's noise gate or noise suppression."
)
_OTHER_SIDE = (
    "channel {} is a flat line, but channel {} has sound. Set `channel`, or move the plug."
)
_STUCK = "the sound is frozen, as one buffer repeats bit for bit. Restart the interface."


class SoundIntake:
    def __init__(self, listeners: tuple[Listener, ...]) -> None:
        self.watches = [health.Watch() for _ in listeners]
        self._listeners = listeners
        self._windower = Windower([each.tap for each in listeners], high_bands=True)
        self._snapshot: tuple[float, float] | None = None
        self._channels = np.array([each.tap.channel for each in listeners], np.intp)
        # Positions in the stream: where each listener's latest flat stretch starts and ends.
        self._flat_from_s = np.zeros(len(listeners))
        self._flat_until_s = np.full(len(listeners), -math.inf)
        self._used, self._columns = np.unique(self._channels, return_inverse=True)
        self._stuck = StuckWatch(len(self._used))
        self._frozen = np.zeros(len(listeners), np.bool_)
        self._latest_s = [-math.inf] * len(listeners)
        self._arrivals: deque[tuple[float, float]] = deque(maxlen=16)

    def hear(self, block: AudioBlock, at: Moment) -> list[Observation]:
        if not self._listeners:
            return []
        if block.spliced:
            self._stuck = StuckWatch(len(self._used))  # a recording that starts again may repeat
            self._snapshot = (
                (block.snapshot_s, block.interval_s)
                if block.snapshot_s and block.interval_s
                else None
            )
        samples, count = block.samples, block.samples.shape[1]
        if (invalid := health.invalid_channels(samples)) is not None:
            samples = np.where(invalid, np.float32(0), samples)
        if (absent := self._used[-1] + 1 - count) > 0:
            samples = np.pad(samples, ((0, 0), (0, absent)))
        start_s = self._windower.position_s
        mended = block if samples is block.samples else replace(block, samples=samples)
        windows = self._windower.push(mended)
        end_s = self._windower.position_s
        self._arrivals.append((end_s, at.time_s))
        self._frozen = self._stuck.stuck(columns(samples, self._used), block.rate_hz)[self._columns]
        for index in self._frozen.nonzero()[0]:
            self._unusable(int(index), _STUCK, at)
        flat = health.flat_channels(samples)
        for index in flat[self._channels].nonzero()[0]:
            own, other = int(self._channels[index]), int(self._channels[index]) ^ 1
            beside = other < count and not flat[other] and other not in self._used
            reason = _OTHER_SIDE.format(own + 1, other + 1) if beside else _FLAT
            if self._flat_until_s[index] < start_s - 1e-6:
                self._flat_from_s[index] = start_s
            self._flat_until_s[index] = end_s
            if self._channels[index] >= count:
                self.watches[index].fail(f"the source has only {count} channel(s)")
            elif end_s - self._flat_from_s[index] >= health.FLAT_S:
                self.watches[index].fail(reason)
            else:
                self._unusable(int(index), reason, at)
        return self._observations(windows, at)

    def skip(self, gap: Gap, at: Moment) -> list[Observation]:
        observations = self.cut(at)
        for index in range(len(self.watches)):
            self._unusable(index, gap.reason, at)
        return observations

    def cut(self, at: Moment) -> list[Observation]:
        return self._observations(self._windower.cut(), at)

    def _share_s(self, listener: Listener) -> float | None:
        """A snapshot's windows share its interval."""
        if self._snapshot is None:
            return None
        length_s, interval_s = self._snapshot
        return interval_s / ((length_s - 1 + 1e-6) // listener.tap.hop_s + 1)

    def _unusable(self, index: int, reason: str, at: Moment) -> None:
        patience_s = health.UNUSABLE_S + self._listeners[index].tap.hop_s
        self.watches[index].unusable(reason, at.time_s, patience_s=patience_s)

    def _observations(self, windows: list[tuple[int, Window]], at: Moment) -> list[Observation]:
        observations = []
        for index, window in windows:
            listener, watch = self._listeners[index], self.watches[index]
            start_s = window.offset_s
            if self._flat_until_s[index] > start_s and self._flat_from_s[index] < start_s + 1:
                continue
            if self._frozen[index]:
                continue
            if window.is_flat:
                watch.fail(_FLAT)
                continue
            if window.clipped > health.CLIPPED_SHARE:
                watch.flaw("the sound clips; turn the gain down if the bearing is sound", at.time_s)
            # The resampler lags, so a good window can come out after the line has gone flat.
            if self._flat_until_s[index] <= start_s:
                watch.usable(at.time_s)
            if listener.full_scale_pa is not None:
                window = replace(window, full_scale_pa=listener.full_scale_pa)
            # Dating from arrival keeps a drifting sample clock from adding up over months.
            age_s = min(self._windower.position_s - start_s - 1, at.time_s - self._latest_s[index])
            self._latest_s[index] = at.time_s - age_s
            ended = Moment(at.time_s - age_s, at.wall_s - age_s)
            arrivals_s = (time_s for end_s, time_s in self._arrivals if end_s > start_s + 0.99999)
            arrived_s = next(arrivals_s, at.time_s)
            observations.append(
                Observation(
                    listener.asset,
                    listener.sensor,
                    window,
                    ended,
                    arrived_s,
                    self._share_s(listener),
                )
            )
        return observations
