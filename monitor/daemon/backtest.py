"""Playing a config's recordings through the daemon's own analysis, at full speed."""

import contextlib
import heapq
import uuid
from collections.abc import Callable, Iterator
from dataclasses import replace
from operator import itemgetter

from monitor.capture.events import Event
from monitor.capture.intake import Intake, plan_for
from monitor.capture.speed import SpeedReport
from monitor.capture.speed_log import read_speed_log
from monitor.capture.timeline import timed
from monitor.capture.validation import validated
from monitor.clock import use_timezone
from monitor.config.assets import Asset
from monitor.config.load import Config
from monitor.contract import SourceError
from monitor.daemon.analysis import Analysis, Result
from monitor.daemon.models import load_models
from monitor.errors import InputError
from monitor.outputs.payloads import Payload, alert_payload
from monitor.records import Moment
from monitor.storage.history_recording import RecordingHistory

_Step = tuple[Moment, Event | SpeedReport | None]
"""None only lets time pass."""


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
    with contextlib.closing(analysis):
        for (at, step), own in analysis.measured(_steps(config, logs, start_wall_s), itemgetter(1)):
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


def _steps(config: Config, logs: list[list[_Step]], start_wall_s: float) -> Iterator[_Step]:
    """In the order in which they came about, however long the sources' blocks are."""
    playing = set(config.used_sources())

    def played(name: str) -> Iterator[_Step]:
        yield from _events(config, name, start_wall_s)
        playing.remove(name)

    tick_s = 0.0
    streams = [*logs, *map(played, config.used_sources())]
    for at, step in heapq.merge(*streams, key=lambda it: it[0].time_s):
        if not playing:
            break
        if step is not None:
            yield at, step
        elif at.time_s >= tick_s:
            yield at, None
            tick_s = at.time_s + 1


def _with_logged_speed(asset: Asset) -> Asset:
    """There is no broker here, and a log's row holds until the next."""
    table = asset.speed if asset.speed and asset.speed.log else None
    return asset.model_copy(update={"speed": table and table.model_copy(update={"expire_s": None})})


def _logged(name: str, asset: Asset, start_wall_s: float) -> list[_Step]:
    """Read whole, so that a bad row is refused before the long part begins."""
    assert asset.speed
    assert asset.speed.log
    reports = (
        SpeedReport(name, Moment(time_s, start_wall_s + time_s), rpm, running)
        for time_s, rpm, running in read_speed_log(asset.speed.log, asset)
    )
    return [(it.at, it) for it in reports]


def _events(config: Config, name: str, start_wall_s: float) -> Iterator[_Step]:
    """What one source's items give, and after each of them None."""
    intake, at = Intake(plan_for(config, name)), Moment(0, start_wall_s)
    demand = replace(config.demand(name), once=True)
    try:
        for time_s, item in timed(
            validated(it, demand) for it in config.sources[name].stream(demand)
        ):
            at = Moment(time_s, start_wall_s + time_s)
            yield from ((it.at, it) for it in intake.feed(item, at))
            yield at, None
    except SourceError as error:
        raise InputError(f"sources.{name}: {error}") from None
    yield from ((it.at, it) for it in intake.finish(at))
    yield at, None
