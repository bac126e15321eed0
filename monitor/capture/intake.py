"""Turning one source's items into windows, due frames and changes of health for its sensors."""

from dataclasses import dataclass

from monitor.capture import health
from monitor.capture.events import Event, HealthChange, Listener, Viewer
from monitor.capture.frame_intake import FrameIntake
from monitor.capture.sound_intake import SoundIntake
from monitor.capture.windows import Tap
from monitor.config.assets import Microphone, Thermal
from monitor.config.load import Config
from monitor.contract import AudioBlock, Frame, Item
from monitor.records import Moment, Sensor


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
        self._sound = SoundIntake(plan.listeners)
        self._frames = FrameIntake(plan.viewers, plan.live)
        names: list[tuple[str, Sensor]] = [(each.asset, each.sensor) for each in plan.listeners]
        names += [(each.asset, "thermal") for each in plan.viewers]
        self._watches = dict(zip(names, self._sound.watches + self._frames.watches, strict=True))
        self._told: dict[tuple[str, Sensor], health.Verdict] = {}

    def feed(self, item: Item, at: Moment) -> list[Event]:
        """Take an item that arrived at this moment."""
        if isinstance(item, AudioBlock):
            observations = self._sound.hear(item, at)
        elif isinstance(item, Frame):
            observations = self._frames.see(item, at)
        else:
            observations = self._sound.skip(item, at)
            self._frames.skip(item, at)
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
