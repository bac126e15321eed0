"""What the two HTTP listeners share. A change to their tables needs a restart."""

from abc import abstractmethod
from typing import ClassVar

from aiohttp import web

from monitor.config.load import Config
from monitor.errors import InputError
from monitor.outputs.contract import Output


class HttpListener(Output):
    table: ClassVar[str]
    """The config table that gives its address."""

    @abstractmethod
    def application(self) -> web.Application: ...

    @classmethod
    def configured(cls, config: Config) -> dict[str, None]:
        return {cls.table: None}

    async def start(self) -> None:
        """An address that nobody asked for may be taken."""
        table = getattr(self.config, self.table)
        self._runner = web.AppRunner(self.application(), access_log=None, shutdown_timeout=0.25)
        await self._runner.setup()
        try:
            await web.TCPSite(self._runner, table.host, table.port).start()
        except OSError as error:
            problem = (
                f"cannot listen on {table.host}:{table.port} ({error.strerror}). "
                f"Set another host or port under [{self.table}]."
            )
            if self.table in self.config.model_fields_set:
                raise InputError(f"{self.table}: {problem}") from None
            self.host.problems.report(self.table, problem)

    async def stop(self) -> None:
        await self._runner.cleanup()
