"""The page as an output, and its routes that give JSON."""

import asyncio
import contextlib
import time
from collections import Counter
from collections.abc import Awaitable
from pathlib import Path

from aiohttp import web

from monitor.config.load import Config
from monitor.errors import InputError
from monitor.outputs.contract import Host
from monitor.outputs.evidence.folder import evidence_folder
from monitor.outputs.listener import HttpListener
from monitor.outputs.page import actions, charts, guard, timeline, views
from monitor.outputs.page.media import Media
from monitor.outputs.page.queries import asset_in, choice, reply
from monitor.outputs.payloads import Payload

STATIC = Path(__file__).with_name("static")
HISTORY_PATIENCE_S = 3
"""Less than the script waits, so that it can say why there is no history."""


class PageOutput(HttpListener):
    table = "page"

    def __init__(self, name: str, settings: None, config: Config, host: Host) -> None:
        super().__init__(name, settings, config, host)
        self._address = config.page.host, config.page.port
        self._actions: Counter[str] = Counter()
        self._started_s = time.time()

    @classmethod
    def configured(cls, config: Config) -> dict[str, None]:
        config.page.read_passwords()  # an unreadable file refuses the config
        return super().configured(config)

    def application(self) -> web.Application:
        self._guard = guard.Guard(*self.config.page.read_passwords())
        media = Media(self.host, evidence_folder(self.config), lambda: self.config.evidence.enabled)
        app = web.Application(
            middlewares=[self._guard.check], client_max_size=actions.MAX_BODY_BYTES
        )
        app.on_response_prepare.append(guard.add_headers)
        app.add_routes(
            [
                web.get("/", _index),
                web.static("/static", STATIC),
                web.get("/api/overview", self._overview),
                web.get("/api/detail", self._detail),
                web.get("/api/history", self._history),
                web.get("/api/timeline", self._timeline),
                *media.routes(),
                *actions.action_routes(self.host, self._guard),
            ]
        )
        return app

    def reload(self, config: Config) -> None:
        """Passwords that are meant for another address wait for the restart."""
        super().reload(config)
        if (config.page.host, config.page.port) == self._address:
            with contextlib.suppress(InputError):  # a file has gone since it was checked
                self._guard.set_passwords(*config.page.read_passwords())

    def action(self, asset: str, event: Payload) -> None:
        self._actions[asset] += 1

    async def _overview(self, request: web.Request) -> web.Response:
        rights = {
            "allows_actions": self._guard.allows_actions,
            "operator": self._guard.operator(request),
        }
        return reply(views.asset_list(self.host.overview()) | rights)

    async def _detail(self, request: web.Request) -> web.Response:
        """`revision` changes with each event, and tells the script to fetch the past again."""
        (name, _), overview = asset_in(request, self.host), self.host.overview()
        alerts = sum(count for (asset, _), count in overview.alert_counts.items() if asset == name)
        revision = f"{self._started_s} {alerts + self._actions[name]}"
        return reply(
            views.detail(overview, name, self.host.recent.of(name)) | {"revision": revision}
        )

    async def _history(self, request: web.Request) -> web.Response:
        span = choice(request, "span", ("", *charts.SPANS_S))
        name, asset = asset_in(request, self.host)
        return await _or_trouble(charts.history_view(self.host.history, name, asset, span))

    async def _timeline(self, request: web.Request) -> web.Response:
        count = request.query.get("count", "20")
        if not (count.isdecimal() and len(count) < 7):
            raise web.HTTPBadRequest(text="count should be a whole number below a million.")
        name, asset = asset_in(request, self.host)
        return await _or_trouble(timeline.timeline_view(self.host.history, name, asset, int(count)))


async def _index(_request: web.Request) -> web.StreamResponse:
    return web.FileResponse(STATIC / "index.html")


async def _or_trouble(view: Awaitable[Payload]) -> web.Response:
    try:
        return reply(await asyncio.wait_for(view, HISTORY_PATIENCE_S))
    except InputError as error:
        return reply({"trouble": str(error)})
    except TimeoutError:
        return reply({"trouble": "The history file is slow to answer. Trying again…"})
