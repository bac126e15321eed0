"""The daemon's life: start, reload and stop."""

import asyncio
import contextlib
import gc
import logging
import os
import signal
import time
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from monitor.acoustic.batches import BATCH
from monitor.capture.intake import Plan
from monitor.capture.speed import SpeedReport
from monitor.clock import StepWatch, now, use_timezone
from monitor.config.load import Config, load_config
from monitor.config.problems import explain
from monitor.daemon.analysis import Analysis, Result
from monitor.daemon.commands import Commands, Request
from monitor.daemon.control import Control
from monitor.daemon.dispatch import Dispatcher
from monitor.daemon.feeds import Feed, Feeds
from monitor.daemon.memory import trim_memory
from monitor.daemon.models import Models, load_models
from monitor.daemon.outputs import Outputs, Wanted, wanted_outputs
from monitor.daemon.saved import RECORD_KINDS
from monitor.daemon.systemd import notify
from monitor.daemon.worker import Worker
from monitor.errors import InputError
from monitor.outputs.contract import Host
from monitor.problems import Problems
from monitor.storage.history import History
from monitor.storage.lock import locked
from monitor.storage.store import Store

_log = logging.getLogger(__name__)

_FIXED_KEYS = {
    "monitor": {"node", "state_dir"},
    "metrics": {"host", "port"},
    "page": {"host", "port"},
}
_IN_USE = "another daemon is using this state directory. Stop it, or set another monitor.state_dir."
_Loaded = tuple[Config, Models, Wanted]


def _load(path: Path) -> _Loaded:
    config = load_config(path)
    return config, load_models(config), wanted_outputs(config)


async def serve(path: Path) -> None:
    """Run the daemon on a config file until SIGTERM or SIGINT."""
    os.umask(0o027)
    loaded = _load(path)
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):  # the store reports it, and monitoring goes on
            stack.enter_context(locked(loaded[0].monitor.state_dir, _IN_USE))
        try:
            async with asyncio.TaskGroup() as tasks:
                await Daemon(path, loaded[0], tasks).run(loaded)
        except* InputError as errors:
            raise errors.exceptions[0] from None


class Daemon:
    """Wires the parts together. If one of its tasks fails, all end, and systemd starts it anew."""

    def __init__(self, path: Path, config: Config, tasks: asyncio.TaskGroup) -> None:
        self._path, self._started_with, self._tasks = path, config, tasks
        self._loop = asyncio.get_running_loop()
        self._signals: asyncio.Queue[int] = asyncio.Queue()
        self._problems = problems = Problems()
        self._store = Store(config.monitor.state_dir, problems)
        self._outputs = Outputs(tasks, problems)
        self._history = history = History(config.monitor.state_dir, problems)
        self._dispatcher = it = Dispatcher(
            config.monitor.node, self._store, history, problems, self._outputs
        )
        self._host = Host(
            it.overview, it.recent, problems, it.outbox, self._offer_speed, history, self._operate
        )
        self._results: list[Result] = []
        self._analysis = Analysis(self._collect)
        self._worker = Worker(self._analysis.handle_all, after=self._hand_over)
        self._feeds = Feeds(tasks, self._new_feed)
        self._commands = Commands(self._store, it, self._worker, self._analysis)

    async def run(self, loaded: _Loaded) -> None:
        config, models, outputs = loaded
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            self._loop.add_signal_handler(number, self._signals.put_nowait, number)
        self._outputs.configure(outputs, config, self._host)
        await self._configure_assets(config, models)
        self._dispatcher.configure(config)
        await self._outputs.settle()
        async with Control(self._commands, self._feeds, self._problems).listening(
            config.monitor.state_dir
        ):
            jobs = self._store.run(), self._history.run(), self._tick(), trim_memory()
            chores = [self._tasks.create_task(job) for job in jobs]
            await self._feeds.configure(config)
            _log.info("Monitoring %d asset(s) as node %s.", len(config.assets), config.monitor.node)
            gc.collect()
            gc.freeze()  # a full collection of all that is set up would stall the analysis
            notify("READY=1")
            while await self._signals.get() == signal.SIGHUP:
                await self._reload()
            notify("STOPPING=1")
            for chore in chores:
                chore.cancel()
        await self._stop()

    async def _configure_assets(self, config: Config, models: Models) -> None:
        stored: dict[str, dict[str, bytes]] = {}
        for kind in RECORD_KINDS:
            for name, record in self._store.records(kind).items():
                stored.setdefault(name, {})[kind] = record
        # A speed log is only for `backtest`.
        assets = {
            name: it if it.speed and it.speed.topic else it.model_copy(update={"speed": None})
            for name, it in config.assets.items()
        }
        configure = partial(self._analysis.configure, assets, models, stored)
        for old, new in (await self._worker.call(lambda: configure(now()))).items():
            self._dispatcher.rename(old, new)
        use_timezone(config.monitor.timezone)

    async def _reload(self) -> None:
        notify(f"RELOADING=1\nMONOTONIC_USEC={time.monotonic_ns() // 1000}")
        try:
            config, models, outputs = await asyncio.to_thread(_load, self._path)
            await self._configure_assets(config, models)
        except Exception as error:
            self._problems.report("config", f"The reload was refused, and nothing changed. {error}")
        else:
            self._outputs.configure(outputs, config, self._host)
            self._dispatcher.configure(config)
            await self._outputs.settle()
            await self._feeds.configure(config)
            first, new = (it.model_dump(include=_FIXED_KEYS) for it in (self._started_with, config))
            fixed = [f"[{table}]" for table in _FIXED_KEYS if new[table] != first[table]]
            pending = f"The change to {' and '.join(fixed)} needs a restart." if fixed else None
            self._problems.report("config", pending)
            _log.info("Reloaded the config and models, with %d asset(s).", len(config.assets))
        notify("READY=1")

    async def _tick(self) -> None:
        """Feed the watchdog only after a round trip through the loop and the analysis thread."""
        watchdog_s = int(os.environ.get("WATCHDOG_USEC", "0")) / 1e6
        clock = StepWatch()
        while True:
            await self._worker.call(lambda: self._analysis.tick(now()))
            clock.check()
            self._dispatcher.progress_s = time.monotonic()
            if watchdog_s:
                notify("WATCHDOG=1")
            await asyncio.sleep(min(1.0, watchdog_s / 3 or 1.0))

    async def _stop(self) -> None:
        await self._feeds.close()

        def finish() -> None:
            self._worker.stop()
            self._analysis.save(now())
            self._analysis.close()

        await self._worker.call(finish)
        await self._drain_outbox()
        await self._outputs.close()
        await self._store.settled()
        await self._history.flush()
        _log.info("Stopped.")

    async def _drain_outbox(self) -> None:
        for _ in range(20):
            working = (it for it in self._outputs if it.queued and it.connected is not False)
            if any(len(self._host.outbox.queue(output.name)) for output in working):
                await asyncio.sleep(0.05)

    async def _operate(self, request: dict[str, Any], who: str) -> dict[str, Any]:
        try:
            checked = Request.model_validate(request)
        except ValidationError as error:
            raise InputError(" ".join(explain(error, None))) from None
        return await self._commands.run(checked, who)

    def _collect(self, result: Result) -> None:
        self._results.append(result)
        if len(self._results) == BATCH:
            self._hand_over()

    def _hand_over(self) -> None:
        """On the analysis thread. The loop is woken once for many results."""
        if results := self._results.copy():
            self._results.clear()
            self._loop.call_soon_threadsafe(self._dispatch, results)

    def _dispatch(self, results: list[Result]) -> None:
        for result in results:
            try:
                self._dispatcher.take(result)
            except Exception:
                _log.exception("A result hit a fault in bearing-monitor itself.")

    def _new_feed(self, plan: Plan) -> Feed:
        return Feed(plan, self._worker, self._problems, self._dispatcher.recent)

    def _offer_speed(self, report: SpeedReport) -> None:
        shed = self._worker.offer((report.asset, "speed"), report, capacity=16)
        self._problems.dropped["speed"] += shed
