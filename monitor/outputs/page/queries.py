"""Reading a request's query, and answering with JSON."""

from collections.abc import Sequence
from typing import TypeVar

from aiohttp import web

from monitor.outputs.contract import Host
from monitor.outputs.overview import AssetOverview
from monitor.outputs.payloads import Payload, encode

_Word = TypeVar("_Word", bound=str)


def asset_in(request: web.Request, host: Host) -> tuple[str, AssetOverview]:
    """Names travel in the query, where even ".." is only text."""
    name = request.query.get("asset", "")
    if (asset := host.overview().assets.get(name)) is None:
        raise web.HTTPNotFound(text="There is no such asset.")
    return name, asset


def choice(request: web.Request, key: str, words: Sequence[_Word]) -> _Word:
    """The first word is the default."""
    for word in words:
        if word == request.query.get(key, word):
            return word
    raise web.HTTPBadRequest(text=f"{key} should be one of {', '.join(filter(None, words))}.")


def reply(payload: Payload) -> web.Response:
    return web.Response(text=encode(payload), content_type="application/json")
