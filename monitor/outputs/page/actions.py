"""The only routes that change anything: signing in, and an operator's commands."""

from typing import Annotated, Literal, TypeVar

from aiohttp import web
from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError

from monitor.errors import InputError
from monitor.outputs.contract import Host
from monitor.outputs.page.guard import Guard

MAX_BODY_BYTES = 16_384
"""Room for the longest note, in any script."""
MAX_MUTE_S = 7 * 86_400
_Body = TypeVar("_Body", bound=BaseModel)


class _SignIn(BaseModel):
    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=60)]
    password: str


class _Action(BaseModel):
    """The part of the daemon's requests that the page may make. The daemon checks the rest."""

    model_config = ConfigDict(extra="forbid")

    command: Literal["ack", "mute", "unmute", "accept", "log"]
    asset: str
    note: str | None = None
    duration_s: float = Field(3600, gt=0, le=MAX_MUTE_S)
    force: bool = False
    work: str | None = None
    found: str | None = None


def action_routes(host: Host, guard: Guard) -> web.RouteTableDef:
    routes = web.RouteTableDef()

    async def body(request: web.Request, shape: type[_Body]) -> _Body:
        if not guard.allows_actions:
            raise web.HTTPForbidden(
                text="This page changes nothing without `operator_password_file` under `[page]`."
            )
        try:
            return shape.model_validate_json(await request.read())
        except ValidationError as error:
            first = error.errors()[0]
            raise web.HTTPBadRequest(
                text=": ".join([*map(str, first["loc"]), f"{first['msg']}."])
            ) from None

    @routes.post("/api/sign-in")
    async def sign_in(request: web.Request) -> web.Response:
        given = await body(request, _SignIn)
        name = " ".join(given.name.split())
        if not name.replace("\u200c", "").isprintable():  # Persian is spelt with that one
            raise web.HTTPBadRequest(text="The name holds a character that cannot be shown.")
        return web.json_response({"token": guard.sign_in(request, name, given.password)})

    @routes.post("/api/sign-out")
    async def sign_out(request: web.Request) -> web.Response:
        guard.sign_out(request)
        return web.json_response({})

    @routes.post("/api/action")
    async def act(request: web.Request) -> web.Response:
        action = await body(request, _Action)
        if (name := guard.operator(request)) is None:
            raise web.HTTPForbidden(text="Sign in with your name and the operators' password.")
        try:
            # People type their own names here, so none may pass for an account of the box.
            await host.operate(action.model_dump(), f"{name} (page)")
        except InputError as error:
            raise web.HTTPConflict(text=str(error)) from None
        return web.json_response({})

    return routes
