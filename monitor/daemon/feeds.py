"""The running sources, each feeding its intake and whoever else listens in."""

import asyncio
import contextlib
import math
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

from monitor.capture.events import HealthChange
from monitor.capture.intake import Intake, Plan, plan_for
from monitor.capture.supervisor import Outage, supervise
from monitor.clock import now
from monitor.config.load import Config
from monitor.contract import Frame, Gap, Item
from monitor.daemon.client import fingerprint
from monitor.daemon.worker import Worker
from monitor.outputs.recent import Recent
from monitor.problems import Problems

BACKLOG_S = 4.0
"""How far a sensor's analysis may fall behind before its oldest windows are shed."""

Observer = Callable[[Item | Outage], None]


class Feed:
    """Hands one source's items to the analysis."""

    def __init__(self, plan: Plan, worker: Worker, problems: Problems, recent: Recent) -> None:
        self._worker, self._problems, self._recent = worker, problems, recent
        self._observers: list[Observer] = []
        self._outage: Outage | None = None
        self._intake = Intake(Plan((), (), plan.live))
        self.follow(plan)

    def follow(self, plan: Plan) -> None:
        if plan == self._intake.plan:
            return
        self._intake = Intake(plan)
        steps_s = [each.tap.hop_s for each in plan.listeners]
        steps_s += [each.table.period_s for each in plan.viewers]
        self._capacity = max(2, math.ceil(BACKLOG_S / min(steps_s)))
        if self._outage:
            self.deliver(self._outage)

    def deliver(self, item: Item | Outage) -> None:
        at = now()
        if isinstance(item, Outage):
            self._outage = item
            events = self._intake.fail(item.reason, at)
        else:
            self._outage = self._outage if isinstance(item, Gap) else None
            events = self._intake.feed(item, at)
        for event in events:
            lane = event.asset, event.sensor
            if isinstance(event, HealthChange):
                self._worker.flush(lane, event)
            elif self._worker.offer(lane, event, capacity=self._capacity):
                self._problems.dropped["frames" if event.sensor == "thermal" else "windows"] += 1
        if isinstance(item, Frame):
            for viewer in self._intake.plan.viewers:
                self._recent.see(viewer.asset, item)
        for observer in self._observers:
            observer(item)

    @contextlib.contextmanager
    def observed(self, observer: Observer) -> Iterator[None]:
        if self._outage:
            observer(self._outage)
        self._observers.append(observer)
        try:
            yield
        finally:
            self._observers.remove(observer)


@dataclass(frozen=True, slots=True)
class _Running:
    fingerprint: str
    feed: Feed
    task: asyncio.Task[None]


class Feeds:
    """Keeps open the sources that assets use. A reload disturbs only those that it changes."""

    def __init__(self, tasks: asyncio.TaskGroup, new_feed: Callable[[Plan], Feed]) -> None:
        self._tasks, self._new_feed = tasks, new_feed
        self._running: dict[str, _Running] = {}

    def find(self, name: str, settings: str) -> Feed | None:
        running = self._running.get(name)
        return running.feed if running and running.fingerprint == settings else None

    async def configure(self, config: Config) -> None:
        wanted = {name: fingerprint(config, name) for name in config.used_sources()}
        await self.close(keep=[name for name in wanted if self.find(name, wanted[name])])
        for name, settings in wanted.items():
            plan = plan_for(config, name)
            if name in self._running:
                self._running[name].feed.follow(plan)
            else:
                feed = self._new_feed(plan)
                job = supervise(name, config.sources[name], config.demand(name), feed.deliver)
                self._running[name] = _Running(settings, feed, self._tasks.create_task(job))

    async def close(self, keep: Collection[str] = ()) -> None:
        """Returns once the devices are free to be opened again."""
        tasks = [self._running.pop(name).task for name in list(self._running) if name not in keep]
        for task in tasks:
            task.cancel()
        if tasks:
            await asyncio.wait(tasks)
