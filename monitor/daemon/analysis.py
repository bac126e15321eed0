"""All assets' monitors behind one door, which `run` and `backtest` both use."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TypeVar

from monitor.alarms.records import AssetStatus, Outcome, SpectrumView
from monitor.assets.monitor import AssetMonitor
from monitor.capture.events import Event, HealthChange, Observation
from monitor.capture.speed import SpeedReport
from monitor.config.assets import Asset
from monitor.contract import Frame
from monitor.daemon.measurer import Measurer, Request
from monitor.daemon.models import Models, are_equal
from monitor.daemon.renames import renames
from monitor.daemon.saved import Saved, records_of, restore
from monitor.detectors.measures import SoundMeasures
from monitor.errors import InputError
from monitor.records import Moment, Sensor, Window

_log = logging.getLogger(__name__)

_Item = TypeVar("_Item")
Action = Callable[[AssetMonitor], Outcome]
_STATUS_S = 2.0
"""While only its figures move, a status serves this long."""
_SAVE = Outcome(save_state=True, save_baselines=True)


@dataclass(frozen=True, slots=True)
class Result:
    """All that the outputs need to know of one step, so that they never touch a monitor."""

    asset: str
    config: Asset
    outcome: Outcome
    status: AssetStatus
    saved: Saved
    damaged: tuple[str, ...] = ()
    view: SpectrumView | None = None
    observation: Observation | None = None


class Analysis:
    """Used from one thread. Results are emitted in the order in which they came about."""

    def __init__(self, emit: Callable[[Result], None]) -> None:
        self._emit = emit
        self._models: Models = {}
        self._measurer = Measurer(())
        self._assets: dict[str, tuple[Asset, AssetMonitor]] = {}
        self._health: dict[tuple[str, Sensor], HealthChange] = {}
        self._broken: set[tuple[str, Sensor]] = set()
        self._statuses: dict[str, tuple[AssetStatus, float]] = {}
        self._speeds: dict[str, SpeedReport] = {}

    def configure(
        self, assets: Mapping[str, Asset], models: Models, stored: Mapping[str, Saved], at: Moment
    ) -> dict[str, str]:
        """Replace the monitors that changed or, on an InputError, none. State carries over.

        Gives the new name of each asset that was renamed.
        """
        changed = {n: it for n, it in assets.items() if not self._is_unchanged(n, it, models)}
        records = {name: self._saved(name) or stored.get(name, {}) for name in changed}
        gone = {name: it for name, it in stored.items() if name not in assets}
        gone |= {name: self._saved(name) for name in self._assets if name not in assets}
        renamed = renames({name: it for name, it in changed.items() if not records[name]}, gone)
        records |= {new: gone[old] for old, new in renamed.items()}
        built = {n: restore(n, it, models, records[n], at) for n, it in changed.items()}
        self.save(at)
        former, self._models = self._assets, models
        self.close()
        self._measurer = Measurer(it for key, it in models.items() if key[1] == "acoustic")
        self._assets = {
            name: (config, built[name][0]) if name in built else former[name]
            for name, config in assets.items()
        }
        self._health = {
            (name, sensor): change
            for (name, sensor), change in self._health.items()
            if name in assets and getattr(assets[name], sensor)
        }
        self._speeds = {
            name: report
            for name, report in self._speeds.items()
            if name in assets and assets[name].speed == former[name][0].speed
        }
        self._statuses.clear()
        for name, (_, damaged) in built.items():
            self._resume(name, at, damaged)
        for name in renamed.values():
            self._report(name, _SAVE, at)
        return renamed

    def restore_baselines(self, asset: str, record: bytes, at: Moment) -> None:
        config, _ = self._assets[asset]
        saved = {**self._saved(asset), "baselines": record}
        monitor, damaged = restore(asset, config, self._models, saved, at)
        if damaged:
            raise InputError(f"The kept baseline of {asset} is damaged.")
        self._assets[asset] = config, monitor
        self._resume(asset, at, ())
        self._report(asset, _SAVE, at)

    def measured(
        self, items: Iterable[_Item], event_of: Callable[[_Item], object] = lambda it: it
    ) -> Iterator[tuple[_Item, SoundMeasures | None]]:
        """Each item, with the measures for `handle`. It reads a little ahead."""
        return self._measurer.measured(items, lambda it: self._request(event_of(it)))

    def handle_all(self, events: Iterable[Event | SpeedReport]) -> None:
        for event, measures in self.measured(events):
            self.handle(event, measures)

    def handle(self, event: Event | SpeedReport, measures: SoundMeasures | None = None) -> None:
        entry = self._assets.get(event.asset)
        if entry is None or getattr(entry[0], event.sensor) is None:
            return  # it was queued before a reload
        if isinstance(event, SpeedReport):
            self._speeds[event.asset] = event
            self._report(event.asset, _tell_speed(entry[1], event), event.at)
        elif isinstance(event, HealthChange):
            self._health[event.asset, event.sensor] = event
            self._broken.discard((event.asset, event.sensor))
            self.apply(event.asset, _telling(event, event.at), event.at)
        else:
            self._analyse(entry[1], event, measures)

    def apply(self, asset: str, action: Action, at: Moment) -> None:
        self._report(asset, action(self._assets[asset][1]), at)

    def tick(self, at: Moment) -> None:
        for asset, (_, monitor) in self._assets.items():
            if monitor.needs_tick(at):
                self._report(asset, monitor.tick(at), at)

    def save(self, at: Moment) -> None:
        """Store everything, unfinished work too."""
        for asset in self._assets:
            self._report(asset, _SAVE, at, unfinished=True)

    def baselines(self, asset: str) -> bytes:
        return records_of(self._assets[asset][1], state=False)["baselines"]

    def close(self) -> None:
        self._measurer.close()

    def _request(self, event: object) -> Request | None:
        if not (isinstance(event, Observation) and isinstance(event.data, Window)):
            return None
        entry = self._assets.get(event.asset)
        asks = event.sensor == "acoustic" and entry and not entry[1].stopped
        return event.data, self._models.get((event.asset, "acoustic")) if asks else None

    def _is_unchanged(self, name: str, config: Asset, models: Models) -> bool:
        return (
            name in self._assets
            and self._assets[name][0] == config
            and all(
                are_equal(model, self._models[key])
                for key, model in models.items()
                if key[0] == name
            )
        )

    def _analyse(
        self, monitor: AssetMonitor, observation: Observation, measures: SoundMeasures | None
    ) -> None:
        asset, sensor, data, at = (
            observation.asset,
            observation.sensor,
            observation.data,
            observation.at,
        )
        try:
            if isinstance(data, Frame):
                outcome = monitor.see(data, at)
            elif sensor == "ambient":
                outcome = monitor.hear_ambient(measures or data, at)
            else:
                outcome = monitor.hear(measures or data, at, observation.duration_s)
        except Exception as error:
            # A sensor that cannot be analysed must not go on reading as it last did.
            if (asset, sensor) not in self._broken:
                self._broken.add((asset, sensor))
                _log.exception("The %s analysis of %s failed.", sensor, asset)
                reason = f"its analysis failed ({type(error).__name__}); see the log"
                self._report(asset, monitor.sensor_health(sensor, "failed", reason, at), at)
            return
        self._report(asset, outcome, at, observation=observation)
        if (asset, sensor) in self._broken and (change := self._health.get((asset, sensor))):
            self._broken.remove((asset, sensor))
            self.apply(asset, _telling(change, at), at)

    def _resume(self, asset: str, at: Moment, damaged: tuple[str, ...]) -> None:
        """Tell a new monitor what its predecessor knew of the sensors."""
        if damaged:
            self._report(asset, Outcome(), at, damaged=damaged)
        monitor = self._assets[asset][1]
        outcomes = [Outcome()]
        for sensor in ("acoustic", "thermal", "ambient"):
            self._broken.discard((asset, sensor))
            if change := self._health.get((asset, sensor)):
                outcomes.append(_telling(change, at)(monitor))
        if asset in self._speeds:
            outcomes.append(_tell_speed(monitor, replace(self._speeds[asset], old=True)))
        for outcome in outcomes:
            self._report(asset, outcome, at)

    def _saved(self, asset: str) -> Saved:
        return records_of(self._assets[asset][1]) if asset in self._assets else {}

    def _report(
        self,
        asset: str,
        outcome: Outcome,
        at: Moment,
        *,
        observation: Observation | None = None,
        damaged: tuple[str, ...] = (),
        unfinished: bool = False,
    ) -> None:
        config, monitor = self._assets[asset]
        saved = records_of(
            monitor,
            state=outcome.save_state,
            baselines=outcome.save_baselines,
            unfinished=unfinished,
        )
        (status, until_s), view = self._statuses.get(asset, (None, 0.0)), None
        news = outcome.save_state or outcome.new_state or not observation
        if news or status is None or at.time_s >= until_s:
            status, view = monitor.status(at), monitor.spectrum_view()
            self._statuses[asset] = status, at.time_s + _STATUS_S
        self._emit(Result(asset, config, outcome, status, saved, damaged, view, observation))


def _tell_speed(monitor: AssetMonitor, report: SpeedReport) -> Outcome:
    if report.problem:
        return monitor.speed_lost(report.problem, report.at)
    return monitor.speed(report.rpm, report.running, report.at, report.old)


def _telling(change: HealthChange, at: Moment) -> Action:
    return lambda monitor: monitor.sensor_health(change.sensor, change.health, change.reason, at)
