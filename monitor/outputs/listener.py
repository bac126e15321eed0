"""What the two HTTP listeners share. A change of address needs a restart."""

import asyncio
import time
from abc import abstractmethod
from typing import ClassVar

from aiohttp import web

from monitor.config.load import Config
from monitor.errors import InputError
from monitor.outputs.contract import Output

MOST_CONNECTIONS = 128
"""Beyond this the oldest is dropped, so that idle ones use up neither descriptors nor the page."""
LIFETIME_S = 60
"""A connection is closed when it next idles after this, and cut after twice this."""


class HttpListener(Output):
    table: ClassVar[str]
    """The config table that gives its address."""

    _server: asyncio.Server | None = None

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
        self._connections: dict[web.RequestHandler, float] = {}
        try:
            loop = asyncio.get_running_loop()
            self._server = await loop.create_server(self._accept, table.host, table.port)
        except OSError as error:
            problem = (
                f"cannot listen on {table.host}:{table.port} ({error.strerror}). "
                f"Set another host or port under [{self.table}]."
            )
            if self.table in self.config.model_fields_set:
                raise InputError(f"{self.table}: {problem}") from None
            self.host.problems.report(self.table, problem)

    async def stop(self) -> None:
        if self._server:
            self._server.close()
        await self._runner.cleanup()

    async def run(self) -> None:
        while True:
            await asyncio.sleep(LIFETIME_S / 10)
            for handler, opened_s in list(self._connections.items()):
                age_s = time.monotonic() - opened_s
                if age_s > 2 * LIFETIME_S or not handler.transport:
                    self._cut(handler)
                elif age_s > LIFETIME_S:
                    handler.close()

    def _accept(self) -> web.RequestHandler:
        assert self._runner.server
        self._connections[handler := self._runner.server()] = time.monotonic()
        if len(self._connections) > MOST_CONNECTIONS:
            connected = [it for it in self._connections if it.transport]
            for oldest in connected[:-MOST_CONNECTIONS]:
                self._cut(oldest)
        return handler

    def _cut(self, handler: web.RequestHandler) -> None:
        del self._connections[handler]
        if handler.transport:
            handler.transport.abort()
