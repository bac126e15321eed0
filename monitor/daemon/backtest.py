"""Playing a config's recordings through the daemon's own analysis, at full speed."""

import heapq
import uuid
from collections.abc import Callable, Iterator
from dataclasses import replace

from monitor.capture.events import Event, Observation
from monitor.capture.intake import Intake, plan_for
from monitor.capture.speed import SpeedReport
from monitor.capture.speed_log import read_speed_log
from monitor.capture.timeline import timed
from monitor.capture.validation import validated
from monitor.clock import use_timezone
from monitor.config.assets import Asset
from monitor.config.load import Config
from monitor.contract import Item, SourceError
from monitor.daemon.analysis import Analysis, Result
from monitor.daemon.models import load_models
from monitor.errors import InputError
from monitor.outputs.payloads import Payload, alert_payload
from monitor.records import Moment
from monitor.storage.history_recording import RecordingHistory

_Entry = tuple[float, str, Item | SpeedReport | None]
_Step = tuple[Moment, Event | SpeedReport | None]
"""None only lets time pass."""
_BATCH = 32


def backtest(
    config: Config,
    start_wall_s: float,
    on_result: Callable[[Result], None] = lambda _: None,
    history: RecordingHistory | None = None,
) -> Iterator[Payload]:
    """Each alert and notice, with `offset_s`. Sources start together, and nothing is stored."""
    used = config.used_sources()
    if live := [name for name in used if config.sources[name].live]:
        raise InputError(
            f'sources.{live[0]}: is a live device. A backtest needs plugin = "replay".'
        )
    use_timezone(config.monitor.timezone)
    results: list[Result] = []
    analysis = Analysis(results.append)
    assets = {name: _with_logged_speed(asset) for name, asset in config.assets.items()}
    analysis.configure(assets, load_models(config), {}, Moment(0, start_wall_s))
    logs = [_logged(name, asset, start_wall_s) for name, asset in assets.items() if asset.speed]
    for batch in _batches(_steps(config, logs, start_wall_s)):
        measures = analysis.measure([step for _, step in batch])
        for (at, step), own in zip(batch, measures, strict=True):
            if step is None:
                analysis.tick(at)
            else:
                analysis.handle(step, own)
            for result in results:
                on_result(result)
                if history:
                    history.add(result.asset, result.status, result.outcome.diagnosis, at.time_s)
                for alert in result.outcome.alerts:
                    node, alert_id = config.monitor.node, str(uuid.uuid4())
                    payload = alert_payload(
                        node, result.asset, result.config, alert, alert_id, None
                    )
                    yield payload | {"offset_s": alert.at.time_s}
            results.clear()


def _steps(config: Config, logs: list[list[_Entry]], start_wall_s: float) -> Iterator[_Step]:
    intakes = {name: Intake(plan_for(config, name)) for name in config.used_sources()}
    streams = [_timed(config, name) for name in intakes]
    tick_s, playing = 0.0, len(streams)
    for time_s, name, item in heapq.merge(*logs, *streams, key=lambda entry: entry[0]):
        if not playing:
            break
        at = Moment(time_s, start_wall_s + time_s)
        if isinstance(item, SpeedReport):
            yield at, item
            continue
        playing -= item is None
        for event in intakes[name].finish(at) if item is None else intakes[name].feed(item, at):
            yield at, event
        if time_s >= tick_s:
            yield at, None
            tick_s = time_s + 1


def _batches(steps: Iterator[_Step]) -> Iterator[list[_Step]]:
    """What came before a broken file is still judged."""
    batch, observations = [], 0
    try:
        for step in steps:
            batch.append(step)
            observations += isinstance(step[1], Observation)
            if observations == _BATCH or len(batch) == 100 * _BATCH:
                yield batch
                batch, observations = [], 0
    except InputError:
        yield batch
        raise
    yield batch


def _with_logged_speed(asset: Asset) -> Asset:
    """There is no broker here, and a log's row holds until the next."""
    table = asset.speed if asset.speed and asset.speed.log else None
    return asset.model_copy(update={"speed": table and table.model_copy(update={"expire_s": None})})


def _logged(name: str, asset: Asset, start_wall_s: float) -> list[_Entry]:
    """Read whole, so that a bad row is refused before the long part begins."""
    assert asset.speed
    assert asset.speed.log
    return [
        (time_s, name, SpeedReport(name, Moment(time_s, start_wall_s + time_s), rpm, running))
        for time_s, rpm, running in read_speed_log(asset.speed.log, asset)
    ]


def _timed(config: Config, name: str) -> Iterator[_Entry]:
    """A source's items, each with the time at which it would arrive, and then None."""
    demand, time_s = replace(config.demand(name), once=True), 0.0
    try:
        for time_s, item in timed(
            validated(it, demand) for it in config.sources[name].stream(demand)
        ):
            yield time_s, name, item
    except SourceError as error:
        raise InputError(f"sources.{name}: {error}") from None
    yield time_s, name, None
