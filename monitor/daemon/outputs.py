"""The running outputs. A reload disturbs only those whose settings it changes."""

import asyncio
import logging
from collections.abc import Callable, Iterator
from typing import Any

from monitor.config.load import Config
from monitor.outputs.contract import Host, Output
from monitor.problems import Problems
from monitor.registry import registered

_log = logging.getLogger(__name__)

Wanted = dict[str, tuple[type[Output], Any]]
"""The class and settings of each output, by its name."""


def wanted_outputs(config: Config) -> Wanted:
    return {
        name: (kind, settings)
        for kind in (entry.load() for entry in registered("outputs").values())
        for name, settings in kind.configured(config).items()
    }


class Outputs:
    def __init__(self, tasks: asyncio.TaskGroup, problems: Problems) -> None:
        self._tasks, self._problems = tasks, problems
        self._wanted: Wanted = {}
        self._outputs: dict[str, Output] = {}
        self._running: dict[Output, asyncio.Task[None]] = {}

    def __iter__(self) -> Iterator[Output]:
        return iter(self._outputs.values())

    def tell(self, call: Callable[[Output], object]) -> None:
        """Call each. One that raises must not cost the others an alert."""
        for output in self:
            try:
                call(output)
            except Exception as error:
                if "outputs" not in self._problems.by_part:
                    _log.exception("The output %s failed.", output.name)
                    problem = f"{output.name} failed ({type(error).__name__}). See the log."
                    self._problems.report("outputs", problem)

    def configure(self, wanted: Wanted, config: Config, host: Host) -> None:
        """From now on, the wanted outputs get all results. Follow this with `settle`."""
        self._problems.report("outputs", None)
        kept = {n: it for n, it in self._outputs.items() if self._wanted[n] == wanted.get(n)}
        for output in kept.values():
            output.reload(config)
        self._wanted = wanted
        self._outputs = {
            name: kept.get(name) or kind(name, settings, config, host)
            for name, (kind, settings) in wanted.items()
        }

    async def settle(self) -> None:
        """Stop the outputs that were replaced, and then start the new ones."""
        await asyncio.gather(*map(self._stop, self._running.keys() - set(self)))
        new = [output for output in self if output not in self._running]
        for output in new:
            await output.start()
        self._running |= {output: self._tasks.create_task(output.run()) for output in new}

    async def close(self) -> None:
        self._outputs = {}
        await self.settle()

    async def _stop(self, output: Output) -> None:
        (task := self._running.pop(output)).cancel()
        await asyncio.wait([task])
        await output.stop()
