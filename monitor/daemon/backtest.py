"""Playing a config's recordings through the daemon's own analysis, at full speed."""

import heapq
import uuid
from collections.abc import Callable, Iterator
from dataclasses import replace

from monitor.capture.intake import Intake, plan_for
from monitor.capture.validation import validated
from monitor.config.load import Config
from monitor.contract import AudioBlock, Frame, Item, SourceError
from monitor.daemon.analysis import Analysis, Result
from monitor.daemon.models import load_models
from monitor.errors import InputError
from monitor.outputs.payloads import Payload, alert_payload
from monitor.records import Moment


def backtest(
    config: Config, start_wall_s: float, on_result: Callable[[Result], None] = lambda _: None
) -> Iterator[Payload]:
    """Each alert's payload with `offset_s`. The sources start together, and nothing is stored."""
    used = config.used_sources()
    if live := [name for name in used if config.sources[name].live]:
        raise InputError(
            f'sources.{live[0]}: is a live device. A backtest needs plugin = "replay".'
        )
    results: list[Result] = []
    analysis = Analysis(results.append)
    # There is no broker here, so the sound alone tells whether a machine runs.
    assets = {name: each.model_copy(update={"speed": None}) for name, each in config.assets.items()}
    analysis.configure(assets, load_models(config), {}, Moment(0, start_wall_s))
    intakes = {name: Intake(plan_for(config, name)) for name in used}
    streams = [_timed(config, name) for name in used]
    tick_s = 0.0
    for time_s, name, item in heapq.merge(*streams, key=lambda entry: entry[0]):
        at = Moment(time_s, start_wall_s + time_s)
        for event in intakes[name].finish(at) if item is None else intakes[name].feed(item, at):
            analysis.handle(event)
        if time_s >= tick_s:
            analysis.tick(at)
            tick_s = time_s + 1
        for result in results:
            on_result(result)
            for alert in result.outcome.alerts:
                node, alert_id = config.monitor.node, str(uuid.uuid4())
                payload = alert_payload(node, result.asset, result.config, alert, alert_id, None)
                yield payload | {"offset_s": alert.at.time_s}
        results.clear()


def _timed(config: Config, name: str) -> Iterator[tuple[float, str, Item | None]]:
    """A source's items, each with the time at which it would arrive, and then None."""
    demand = replace(config.demand(name), once=True)
    time_s = heard_s = 0.0
    try:
        for raw in config.sources[name].stream(demand):
            item = validated(raw, demand)
            if isinstance(item, AudioBlock):
                heard_s += len(item.samples) / item.rate_hz
            time_s = max(time_s, item.offset_s if isinstance(item, Frame) else heard_s)
            yield time_s, name, item
    except SourceError as error:
        raise InputError(f"sources.{name}: {error}") from None
    yield time_s, name, None
