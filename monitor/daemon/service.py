"""The daemon's life: start, reload and stop."""

import asyncio
import contextlib
import fcntl
import logging
import os
import signal
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from monitor.alarms.records import SpectrumView
from monitor.capture.intake import Plan
from monitor.clock import StepWatch, now
from monitor.config.load import Config, load_config
from monitor.daemon.analysis import Action, Analysis, Result
from monitor.daemon.commands import Commands
from monitor.daemon.control import Control
from monitor.daemon.dispatch import Dispatcher
from monitor.daemon.feeds import Feed, Feeds
from monitor.daemon.listeners import listening, metrics_app
from monitor.daemon.models import Models, load_models
from monitor.daemon.publisher import Publisher
from monitor.daemon.speed import SpeedFeed
from monitor.daemon.systemd import notify
from monitor.daemon.worker import Worker
from monitor.errors import InputError
from monitor.outputs.board import Board
from monitor.outputs.mqtt import Account, load_account
from monitor.outputs.page import create_app
from monitor.storage.outbox import Outbox
from monitor.storage.store import Store

_log = logging.getLogger(__name__)

STUCK_S = 30.0
_FIXED_TABLES = ("monitor", "metrics", "page")
_Loaded = tuple[Config, Models, Account | None]


def _load(path: Path) -> _Loaded:
    config = load_config(path)
    return config, load_models(config), load_account(config)


async def serve(path: Path) -> None:
    """Run the daemon on a config file until SIGTERM or SIGINT."""
    os.umask(0o027)
    loaded = _load(path)
    with _sole_owner(loaded[0].monitor.state_dir):
        try:
            async with asyncio.TaskGroup() as tasks:
                await Daemon(path, loaded[0], tasks).run(loaded)
        except* InputError as errors:
            raise errors.exceptions[0] from None


@contextlib.contextmanager
def _sole_owner(state_dir: Path) -> Iterator[None]:
    """Lock the directory itself, which works on a full or read-only disk too."""
    with contextlib.ExitStack() as stack:
        try:
            state_dir.mkdir(parents=True, exist_ok=True)
            stack.callback(os.close, folder := os.open(state_dir, os.O_RDONLY))
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(
                f"{state_dir}: another daemon is using this state directory. "
                "Stop it, or set another monitor.state_dir."
            ) from None
        except OSError:
            pass  # the store reports it, and monitoring goes on
        yield


class Daemon:
    """Wires the parts together. If one of its tasks fails, all end, and systemd starts it anew."""

    def __init__(self, path: Path, config: Config, tasks: asyncio.TaskGroup) -> None:
        self._path, self._started_with, self._tasks = path, config, tasks
        self._loop = asyncio.get_running_loop()
        self._signals: asyncio.Queue[int] = asyncio.Queue()
        self._progress_s = time.monotonic()
        self._broker: tuple[Account, asyncio.Task[None]] | None = None
        self.board = Board(config.monitor.node, self._spectrum)
        self._store = Store(config.monitor.state_dir, self.board)
        self._outbox = Outbox(self._store, self.board)
        self._speeds = SpeedFeed(self._offer_speed)
        self._publisher = Publisher(self.board, self._outbox, self._speeds)
        self._dispatcher = Dispatcher(
            config, self.board, self._store, self._outbox, self._publisher
        )
        self._worker = Worker()
        self._analysis = Analysis(self._emit)
        self._feeds = Feeds(tasks, self._new_feed)

    async def run(self, loaded: _Loaded) -> None:
        config, board, dispatcher = loaded[0], self.board, self._dispatcher
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            self._loop.add_signal_handler(number, self._signals.put_nowait, number)
        password = config.page.read_password()
        page = create_app(board, dispatcher.recent, dispatcher.evidence_folder, password)
        metrics = metrics_app(board, lambda: time.monotonic() - self._progress_s < STUCK_S)
        commands = Commands(
            board, self._store, self._outbox, dispatcher, self._worker, self._analysis
        )
        await self._configure_assets(*loaded[:2])
        async with (
            listening("metrics", metrics, config, board),
            listening("page", page, config, board),
            Control(commands, self._feeds, board).listening(config.monitor.state_dir),
        ):
            chores = [self._tasks.create_task(job) for job in (self._store.run(), self._tick())]
            await self._use_broker(loaded[2])
            await self._feeds.configure(config)
            _log.info("Monitoring %d asset(s) as node %s.", len(config.assets), board.node)
            notify("READY=1")
            while await self._signals.get() == signal.SIGHUP:
                await self._reload()
            notify("STOPPING=1")
            for chore in chores:
                chore.cancel()
        await self._stop()

    async def _configure_assets(self, config: Config, models: Models) -> None:
        stored = {
            name: {
                kind: self._store.records(kind)[name]
                for kind in ("state", "baselines")
                if name in self._store.records(kind)
            }
            for name in config.assets
        }
        await self._worker.call(
            lambda: self._analysis.configure(config.assets, models, stored, now())
        )
        self._speeds.configure(config.assets)
        self._publisher.resubscribe()
        self._dispatcher.configure(config)

    async def _use_broker(self, account: Account | None) -> None:
        if self._broker and self._broker[0] != account:
            self._broker[1].cancel()
            await asyncio.wait([self._broker[1]])
            self._broker, self.board.broker_connected = None, None
            self.board.problems.pop("broker", None)
        if account and not self._broker:
            self._broker = account, self._tasks.create_task(self._publisher.run(account))

    async def _reload(self) -> None:
        notify(f"RELOADING=1\nMONOTONIC_USEC={time.monotonic_ns() // 1000}")
        try:
            config, models, account = await asyncio.to_thread(_load, self._path)
            await self._configure_assets(config, models)
        except Exception as error:
            self.board.report("config", f"The reload was refused, and nothing changed. {error}")
        else:
            await self._use_broker(account)
            await self._feeds.configure(config)
            first = self._started_with
            fixed = [f"[{t}]" for t in _FIXED_TABLES if getattr(config, t) != getattr(first, t)]
            pending = f"The change to {' and '.join(fixed)} needs a restart." if fixed else None
            self.board.report("config", pending)
            _log.info("Reloaded the config and models, with %d asset(s).", len(config.assets))
        notify("READY=1")

    async def _tick(self) -> None:
        """Feed the watchdog only after a round trip through the loop and the analysis thread."""
        watchdog_s = int(os.environ.get("WATCHDOG_USEC", "0")) / 1e6
        clock = StepWatch()
        while True:
            await self._worker.call(lambda: self._analysis.tick(now()))
            clock.check()
            self._progress_s = time.monotonic()
            if watchdog_s:
                notify("WATCHDOG=1")
            await asyncio.sleep(min(1.0, watchdog_s / 3 or 1.0))

    async def _stop(self) -> None:
        await self._feeds.close()

        def finish() -> None:
            self._worker.stop()
            self._analysis.save(now())

        await self._worker.call(finish)
        await asyncio.gather(self._dispatcher.evidence.close(), self._drain_outbox())
        await self._use_broker(None)
        await self._store.settled()
        _log.info("Stopped.")

    async def _drain_outbox(self) -> None:
        for _ in range(20):
            if self.board.outbox_size and "broker" not in self.board.problems and self._broker:
                await asyncio.sleep(0.05)

    def _emit(self, result: Result) -> None:
        self._loop.call_soon_threadsafe(self._dispatcher.take, result)

    def _new_feed(self, plan: Plan) -> Feed:
        return Feed(plan, self._worker, self._analysis, self.board, self._dispatcher.recent)

    def _offer_speed(self, asset: str, action: Action) -> None:
        job = partial(self._analysis.speed, asset, action, now())
        self.board.dropped["speed"] += self._worker.offer((asset, "speed"), job, capacity=16)

    async def _spectrum(self, asset: str) -> SpectrumView | None:
        return await self._worker.call(lambda: self._analysis.spectrum(asset))
