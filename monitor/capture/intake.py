"""Turning one source's items into windows, due frames and changes of health for its sensors."""

import math
from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from monitor.capture import health
from monitor.capture.windows import Tap, Windower
from monitor.config.assets import Microphone, Thermal
from monitor.config.load import Config
from monitor.contract import AudioBlock, Frame, Gap, Item
from monitor.records import Health, Moment, Sensor, Window

_FLAT = "a flat line or invalid samples"


@dataclass(frozen=True, slots=True)
class Observation:
    """A window or frame to analyse."""

    asset: str
    sensor: Sensor
    data: Window | Frame
    at: Moment
    arrived_s: float
    """When the block with its last sample arrived, which can be before it could be resampled."""


@dataclass(frozen=True, slots=True)
class HealthChange:
    asset: str
    sensor: Sensor
    health: Health
    reason: str
    at: Moment


Event = Observation | HealthChange


@dataclass(frozen=True, slots=True)
class Listener:
    asset: str
    sensor: Sensor
    tap: Tap
    full_scale_pa: float | None


@dataclass(frozen=True, slots=True)
class Viewer:
    asset: str
    table: Thermal


@dataclass(frozen=True, slots=True)
class Plan:
    """Who takes what from one source."""

    listeners: tuple[Listener, ...]
    viewers: tuple[Viewer, ...]
    live: bool


def plan_for(config: Config, source: str) -> Plan:
    """Assets on one source are staggered across the hop, so that their work does not pile up."""
    sensors = [entry for entry in config.sensors() if entry[2].source == source]
    listening = list(dict.fromkeys(name for name, sensor, _ in sensors if sensor != "thermal"))
    listeners = []
    for name, sensor, table in sensors:
        if isinstance(table, Microphone) and (acoustic := config.assets[name].acoustic):
            phase_s = min(acoustic.hop_s, 1) * listening.index(name) / len(listening)
            tap = Tap(table.channel - 1, acoustic.hop_s, phase_s)
            listeners.append(Listener(name, sensor, tap, table.full_scale_pa))
    viewers = [Viewer(name, table) for name, _, table in sensors if isinstance(table, Thermal)]
    return Plan(tuple(listeners), tuple(viewers), config.sources[source].live)


class Intake:
    """Does no I/O and reads no clock, so `run` and `backtest` share it."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._sound = _Sound(plan.listeners)
        self._sight = _Sight(plan.viewers, plan.live)
        names: list[tuple[str, Sensor]] = [(each.asset, each.sensor) for each in plan.listeners]
        names += [(each.asset, "thermal") for each in plan.viewers]
        self._watches = dict(zip(names, self._sound.watches + self._sight.watches, strict=True))
        self._told: dict[tuple[str, Sensor], health.Verdict] = {}

    def feed(self, item: Item, at: Moment) -> list[Event]:
        """Take an item that arrived at this moment."""
        if isinstance(item, AudioBlock):
            observations = self._sound.hear(item, at)
        elif isinstance(item, Frame):
            observations = self._sight.see(item, at)
        else:
            observations = self._sound.skip(item, at)
            self._sight.skip(item, at)
        return [*self._changes(at), *observations]

    def finish(self, at: Moment) -> list[Event]:
        """No more is coming, so give the windows that the resampler still holds."""
        observations = self._sound.cut(at)
        return [*self._changes(at), *observations]

    def fail(self, reason: str, at: Moment) -> list[Event]:
        events = self.finish(at)
        for watch in self._watches.values():
            watch.fail(reason)
        return [*events, *self._changes(at)]

    def _changes(self, at: Moment) -> list[HealthChange]:
        changes = []
        for name, watch in self._watches.items():
            if watch.verdict and watch.verdict != self._told.get(name):
                self._told[name] = watch.verdict
                changes.append(HealthChange(*name, *watch.verdict, at))
        return changes


class _Sound:
    def __init__(self, listeners: tuple[Listener, ...]) -> None:
        self.watches = [health.Watch() for _ in listeners]
        self._listeners = listeners
        self._windower = Windower([each.tap for each in listeners])
        self._channels = np.array([each.tap.channel for each in listeners], np.intp)
        # Positions in the stream: where each listener's latest flat stretch starts and ends.
        self._flat_from_s = np.zeros(len(listeners))
        self._flat_until_s = np.full(len(listeners), -math.inf)
        self._latest_s = [-math.inf] * len(listeners)
        self._arrivals: deque[tuple[float, float]] = deque(maxlen=16)

    def hear(self, block: AudioBlock, at: Moment) -> list[Observation]:
        if not self._listeners:
            return []
        samples, count = block.samples, block.samples.shape[1]
        if (invalid := health.invalid_channels(samples)) is not None:
            samples = np.where(invalid, np.float32(0), samples)
        if (absent := self._channels.max() + 1 - count) > 0:
            samples = np.pad(samples, ((0, 0), (0, absent)))
        start_s = self._windower.position_s
        windows = self._windower.push(replace(block, samples=samples))
        end_s = self._windower.position_s
        self._arrivals.append((end_s, at.time_s))
        for index in np.flatnonzero(health.flat_channels(samples)[self._channels]):
            if self._flat_until_s[index] < start_s - 1e-6:
                self._flat_from_s[index] = start_s
            self._flat_until_s[index] = end_s
            if self._channels[index] >= count:
                self.watches[index].fail(f"the source has only {count} channel(s)")
            elif end_s - self._flat_from_s[index] >= health.FLAT_S:
                self.watches[index].fail(_FLAT)
            else:
                self._unusable(int(index), _FLAT, at)
        return self._observations(windows, at)

    def skip(self, gap: Gap, at: Moment) -> list[Observation]:
        observations = self.cut(at)
        for index in range(len(self.watches)):
            self._unusable(index, gap.reason, at)
        return observations

    def cut(self, at: Moment) -> list[Observation]:
        return self._observations(self._windower.cut(), at)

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
                Observation(listener.asset, listener.sensor, window, ended, arrived_s)
            )
        return observations


class _Sight:
    def __init__(self, viewers: tuple[Viewer, ...], live: bool) -> None:
        self.watches = [health.Watch() for _ in viewers]
        self._viewers = viewers
        self._live = live
        self._due_s = [-math.inf] * len(viewers)
        self._last: Frame | None = None
        self._changed_s = 0.0

    def see(self, frame: Frame, at: Moment) -> list[Observation]:
        if health.is_repeat(frame, self._last):
            if at.time_s - self._changed_s >= health.FROZEN_S:
                for watch in self.watches:
                    if not watch.verdict or watch.verdict[0] != "failed":
                        watch.fail("the picture is frozen")
            return []
        self._last, self._changed_s = frame, at.time_s
        clock_s = at.time_s if self._live else frame.offset_s
        observations = []
        for index, (viewer, watch) in enumerate(zip(self._viewers, self.watches, strict=True)):
            table = viewer.table
            regions = [region for region in (table.roi, table.reference_roi) if region]
            if defect := health.frame_defect(frame, regions):
                watch.fail(defect)
                continue
            if health.is_saturated(frame, table.roi):
                watch.flaw("the region is saturated; widen the camera's range", at.time_s)
            if watch.verdict and watch.verdict[0] == "failed":
                self._due_s[index] = -math.inf
            watch.usable(at.time_s)
            slack_s = min(table.period_s, 1) / 2
            if clock_s >= self._due_s[index] - slack_s:
                late = clock_s > self._due_s[index] + slack_s
                self._due_s[index] = (clock_s if late else self._due_s[index]) + table.period_s
                observations.append(Observation(viewer.asset, "thermal", frame, at, at.time_s))
        return observations

    def skip(self, gap: Gap, at: Moment) -> None:
        for watch in self.watches:
            watch.unusable(gap.reason, at.time_s, patience_s=health.UNUSABLE_S)
