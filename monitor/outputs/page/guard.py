"""Who may see the page, and what a browser may do with it."""

import hashlib
import hmac
import math
import time

from aiohttp import BasicAuth, web
from aiohttp.typedefs import Handler, Middleware

from monitor.config.page import is_loopback

MAX_GUESSES = 10
"""Wrong passwords that one address may try in GUESS_PERIOD_S."""
GUESS_PERIOD_S = 60
_MAX_ADDRESSES = 1024

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "media-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
    "Server": "bearing-monitor",
}


async def add_headers(_request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


class Guard:
    def __init__(self, password: str | None) -> None:
        self.set_password(password)

    def set_password(self, password: str | None) -> None:
        self._rule = _password_only(password) if password else _loopback_only

    @web.middleware
    async def check(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        return await self._rule(request, handler)


async def _loopback_only(request: web.Request, handler: Handler) -> web.StreamResponse:
    """A web site can point its own name at 127.0.0.1, but the Host header gives it away."""
    try:
        host = request.url.host
    except ValueError:
        host = None
    if not is_loopback(host or ""):
        raise web.HTTPForbidden(
            text="Open this page as localhost, or set password_file in the [page] table."
        )
    return await handler(request)


def _password_only(password: str) -> Middleware:
    """HTTP basic authentication, under any user name."""
    expected = _digest(password)
    guesses: dict[str | None, tuple[float, int]] = {}

    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        now = time.monotonic()
        until, count = guesses.get(request.remote, (now, 0))
        if until <= now:
            until, count = now + GUESS_PERIOD_S, 0
        if count >= MAX_GUESSES:
            raise web.HTTPTooManyRequests(
                text="Too many wrong passwords. Wait a minute.",
                headers={"Retry-After": str(math.ceil(until - now))},
            )
        if header := request.headers.get("Authorization"):
            if hmac.compare_digest(_digest(_password_in(header)), expected):
                return await handler(request)
            guesses[request.remote] = until, count + 1
            if len(guesses) > _MAX_ADDRESSES:
                del guesses[next(iter(guesses))]
        raise web.HTTPUnauthorized(
            text="Give the page's password, with any user name.",
            headers={"WWW-Authenticate": 'Basic realm="bearing-monitor", charset="UTF-8"'},
        )

    return guard


def _password_in(header: str) -> str:
    try:
        return BasicAuth.decode(header, encoding="utf-8").password
    except ValueError:
        return ""


def _digest(password: str) -> bytes:
    """Of one length, so that a comparison does not give away the password's."""
    return hashlib.sha256(password.encode()).digest()
