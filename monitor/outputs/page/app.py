"""The page's routes. All of them only read."""

import asyncio
import contextlib
from pathlib import Path

from aiohttp import web

from monitor.config.load import Config
from monitor.contract import Frame
from monitor.errors import InputError
from monitor.outputs import pictures
from monitor.outputs.contract import Host
from monitor.outputs.evidence.files import VIEWABLE
from monitor.outputs.evidence.folder import FOLDER_PATTERN, evidence_folder
from monitor.outputs.listener import HttpListener
from monitor.outputs.page import guard, views
from monitor.outputs.payloads import Payload, encode
from monitor.outputs.recent import SOUND_S, Piece, join

STATIC = Path(__file__).with_name("static")


class PageOutput(HttpListener):
    table = "page"

    @classmethod
    def configured(cls, config: Config) -> dict[str, None]:
        config.page.read_password()  # an unreadable file refuses the config
        return super().configured(config)

    def application(self) -> web.Application:
        self._address = self.config.page.host, self.config.page.port
        self._guard = guard.Guard(self.config.page.read_password())
        return create_app(self.host, evidence_folder(self.config), self._guard)

    def reload(self, config: Config) -> None:
        """A password that is meant for another address waits for the restart."""
        super().reload(config)
        if (config.page.host, config.page.port) == self._address:
            with contextlib.suppress(InputError):  # it has gone since it was checked
                self._guard.set_password(config.page.read_password())


def create_app(host: Host, folder: Path, admission: guard.Guard) -> web.Application:
    recent = host.recent
    routes = web.RouteTableDef()
    routes.static("/static", STATIC)
    # However many people look, pictures take at most one thread from the diagnosis.
    drawing = asyncio.Lock()

    def asset_in(request: web.Request) -> str:
        """Names travel in the query, where even ".." is only text."""
        name = request.query.get("asset", "")
        if name not in host.overview().assets:
            raise web.HTTPNotFound(text="There is no such asset.")
        return name

    @routes.get("/")
    async def index(_request: web.Request) -> web.StreamResponse:
        return web.FileResponse(STATIC / "index.html")

    @routes.get("/api/overview")
    async def overview(_request: web.Request) -> web.Response:
        return _json(views.asset_list(host.overview(), recent))

    @routes.get("/api/detail")
    async def detail(request: web.Request) -> web.Response:
        name = asset_in(request)
        return _json(views.detail(host.overview(), name, recent.of(name)))

    @routes.get("/api/spectrogram")
    async def spectrogram(request: web.Request) -> web.Response:
        async with drawing:
            if not (sound := recent.of(asset_in(request)).live_sound()):
                raise web.HTTPNotFound(text="No sound is arriving.")
            return await asyncio.to_thread(_spectrogram, sound)

    @routes.get("/api/frame")
    async def frame(request: web.Request) -> web.Response:
        async with drawing:
            if not (newest := recent.of(asset_in(request)).live_frame()):
                raise web.HTTPNotFound(text="No frames are arriving.")
            return await asyncio.to_thread(_frame, newest)

    @routes.get(f"/evidence/{{folder:{FOLDER_PATTERN}}}/{{file}}")
    async def evidence(request: web.Request) -> web.StreamResponse:
        if request.match_info["file"] not in VIEWABLE.values():
            raise web.HTTPNotFound
        return web.FileResponse(folder / request.match_info["folder"] / request.match_info["file"])

    app = web.Application(middlewares=[admission.check])
    app.on_response_prepare.append(guard.add_headers)
    app.add_routes(routes)
    return app


def _json(payload: Payload) -> web.Response:
    return web.Response(text=encode(payload), content_type="application/json")


def _spectrogram(sound: list[Piece]) -> web.Response:
    picture = pictures.spectrogram(join(sound), SOUND_S)
    return web.Response(body=pictures.encode(picture, ".jpg"), content_type="image/jpeg")


def _frame(frame: Frame) -> web.Response:
    shown = pictures.show_frame(frame)
    return web.Response(
        body=pictures.encode(shown.picture, ".jpg"),
        content_type="image/jpeg",
        headers={"X-Span-Celsius": "{:.1f} {:.1f}".format(*shown.span_c)} if shown.span_c else {},
    )
