"""The two HTTP listeners: metrics with /healthz, and the status page."""

import contextlib
from collections.abc import AsyncIterator, Callable

from aiohttp import web
from prometheus_client import generate_latest

from monitor.config.load import Config
from monitor.errors import InputError
from monitor.outputs.board import Board
from monitor.outputs.metrics import Collector


def metrics_app(board: Board, is_alive: Callable[[], bool]) -> web.Application:
    collector = Collector(board)

    async def metrics(_: web.Request) -> web.Response:
        headers = {"Content-Type": "text/plain; version=0.0.4; charset=utf-8"}
        return web.Response(body=generate_latest(collector), headers=headers)

    async def health(_: web.Request) -> web.Response:
        if is_alive():
            return web.Response(text="ok\n")
        return web.Response(status=503, text="the analysis is stuck\n")

    app = web.Application()
    app.add_routes([web.get("/metrics", metrics), web.get("/healthz", health)])
    return app


@contextlib.asynccontextmanager
async def listening(
    name: str, app: web.Application, config: Config, board: Board
) -> AsyncIterator[None]:
    """Serve on the address in a config table. One that nobody asked for may be taken."""
    table = getattr(config, name)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.25)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, table.host, table.port).start()
        except OSError as error:
            problem = (
                f"cannot listen on {table.host}:{table.port} ({error.strerror}). "
                f"Set another host or port under [{name}]."
            )
            if name in config.model_fields_set:
                raise InputError(f"{name}: {problem}") from None
            board.report(name, problem)
        yield
    finally:
        await runner.cleanup()
