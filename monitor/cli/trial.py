"""A few seconds of a source, cut and judged as the daemon would."""

import asyncio
import contextlib
from dataclasses import dataclass, field

from monitor.capture import health
from monitor.capture.events import HealthChange
from monitor.capture.intake import Intake, plan_for
from monitor.capture.supervisor import MAX_OPEN_S, Outage
from monitor.cli.open_source import open_source
from monitor.clock import now
from monitor.config.load import Config
from monitor.contract import AudioBlock, Frame, Item
from monitor.records import Window

LENGTH_S = 2.5
_LONGEST_S = health.FROZEN_S + 3


@dataclass(slots=True)
class Trial:
    """Sensors are keyed by asset and kind."""

    through_daemon: bool
    outage: Outage | None = None
    block: AudioBlock | None = None
    frame: Frame | None = None
    frame_changed: bool = False
    verdicts: dict[tuple[str, str], HealthChange] = field(default_factory=dict)
    latest: dict[tuple[str, str], Window | Frame] = field(default_factory=dict)

    def note(self, item: Item) -> None:
        if isinstance(item, AudioBlock):
            self.block = item
        elif isinstance(item, Frame):
            if self.frame is not None and not health.is_repeat(item, self.frame):
                self.frame_changed = True
            self.frame = item


async def try_source(config: Config, source: str) -> Trial:
    """Listen until every sensor has a verdict, and a live picture has moved or is frozen."""
    plan = plan_for(config, source)
    intake, sensors = Intake(plan), len(plan.listeners) + len(plan.viewers)
    started_s = None
    async with open_source(config, source) as feed:
        trial = Trial(feed.through_daemon)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(MAX_OPEN_S + (config.demand(source).period_s or 0)) as limit:
                async for item in feed.items:
                    at = now()
                    if isinstance(item, Outage):
                        trial.outage = item
                        break
                    trial.note(item)
                    for event in intake.feed(item, at):
                        if isinstance(event, HealthChange):
                            trial.verdicts[event.asset, event.sensor] = event
                        else:
                            trial.latest[event.asset, event.sensor] = event.data
                    started_s = started_s or at.time_s
                    may_be_frozen = plan.live and plan.viewers and not trial.frame_changed
                    settled = len(trial.verdicts) == sensors and not may_be_frozen
                    limit.reschedule(started_s + (LENGTH_S if settled else _LONGEST_S))
    return trial
