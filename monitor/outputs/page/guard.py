"""Who may see the page, who may act through it, and what a browser may do with it."""

import hmac
import math
import secrets
import time
import zlib
from urllib.parse import urlsplit

from aiohttp import BasicAuth, web
from aiohttp.typedefs import Handler

from monitor.config.page import is_loopback

MAX_GUESSES = 10
"""Different wrong passwords that one address may try in GUESS_PERIOD_S."""
GUESS_PERIOD_S = 60
SIGN_IN_S = 12 * 3600
"""An operator stays signed in for one long shift."""
TOKEN_HEADER = "X-Operator"
"""The page's script sends it with every request, empty until an operator signs in."""
_MOST_KEPT = 1024
"""Of addresses that guess, and of operators who are signed in. The oldest are forgotten."""
_COOKIE = web.RequestKey("cookie", str)

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "media-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
    "Server": "bearing-monitor",
}


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
    if cookie := request.get(_COOKIE):
        response.headers.add("Set-Cookie", f"{cookie}; HttpOnly; SameSite=Lax; Path=/")


class Guard:
    """Viewers use HTTP basic authentication. Operators get a token besides.

    A browser adds basic credentials and cookies to requests that other sites cause, so neither
    allows an action. The token is known only to the page's own script.
    """

    def __init__(self, viewer: str | None = None, operator: str | None = None) -> None:
        self._key = secrets.token_bytes()
        self._guesses: dict[str | None, tuple[float, set[str]]] = {}
        self._operators: dict[str, tuple[str, float]] = {}
        self._operator: str | None = None
        self.set_passwords(viewer, operator)

    def set_passwords(self, viewer: str | None, operator: str | None) -> None:
        """A new operators' password signs all of them out."""
        self._viewer, before = viewer and self._digest(viewer), self._operator
        self._operator = operator and self._digest(operator)
        if self._operator != before:
            self._operators.clear()

    @property
    def allows_actions(self) -> bool:
        return self._operator is not None

    @web.middleware
    async def check(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.method not in ("GET", "HEAD"):
            _require_same_origin(request)
        if self._viewer:
            self._require_password(request)
        else:
            _require_loopback(request)
        return await handler(request)

    def sign_in(self, request: web.Request, name: str, password: str) -> str:
        """The token under which this person acts."""
        if not self._is_right(request, self._digest(password), self._operator):
            raise web.HTTPForbidden(text="That is not the operators' password.")
        self._operators[token := secrets.token_urlsafe()] = name, time.monotonic() + SIGN_IN_S
        if len(self._operators) > _MOST_KEPT:
            del self._operators[next(iter(self._operators))]
        return token

    def sign_out(self, request: web.Request) -> None:
        self._operators.pop(request.headers.get(TOKEN_HEADER, ""), None)

    def operator(self, request: web.Request) -> str | None:
        """The name of whoever is signed in."""
        name, until_s = self._operators.get(request.headers.get(TOKEN_HEADER, ""), (None, 0))
        return name if time.monotonic() < until_s else None

    def _require_password(self, request: web.Request) -> None:
        """Either password shows the page, under any user name."""
        if header := request.headers.get("Authorization"):
            digest = self._digest(_password_in(header))
            # The cookie proves that this browser gave this very password before, so it is no guess.
            # Browsers share cookies between ports, and two tunnels may end on one host.
            name = f"bearing-monitor-{zlib.crc32(_bytes(request.host)):x}"
            known = hmac.compare_digest(_bytes(request.cookies.get(name, "")), _bytes(digest))
            if known and digest in (self._viewer, self._operator):
                return
            if self._is_right(request, digest, self._viewer, self._operator):
                request[_COOKIE] = f"{name}={digest}"
                return
        # An open tab asks in its own words, rather than with a dialog twice a second.
        quiet = header and TOKEN_HEADER in request.headers
        challenge = {"WWW-Authenticate": 'Basic realm="bearing-monitor", charset="UTF-8"'}
        raise web.HTTPUnauthorized(
            text="Give the page's password, with any user name.", headers={} if quiet else challenge
        )

    def _is_right(self, request: web.Request, digest: str, *right: str | None) -> bool:
        """A tab that repeats a former password has made only one guess."""
        now_s = time.monotonic()
        until_s, wrong = self._guesses.get(request.remote, (now_s, set()))
        if until_s <= now_s:
            until_s, wrong = now_s + GUESS_PERIOD_S, set()
        if len(wrong) >= MAX_GUESSES:
            raise web.HTTPTooManyRequests(
                text="Too many wrong passwords. Wait a minute.",
                headers={"Retry-After": str(math.ceil(until_s - now_s))},
            )
        if digest in right:
            return True
        self._guesses[request.remote] = until_s, wrong | {digest}
        if len(self._guesses) > _MOST_KEPT:
            del self._guesses[next(iter(self._guesses))]
        return False

    def _digest(self, password: str) -> str:
        """Keyed, so that neither it nor the time that a comparison takes tells of the password."""
        return hmac.digest(self._key, _bytes(password), "sha256").hex()


def _require_same_origin(request: web.Request) -> None:
    """Browsers send Sec-Fetch-Site over TLS, where a proxy may have changed Host, else Origin."""
    site, origin = request.headers.get("Sec-Fetch-Site"), request.headers.get("Origin", "")
    if not (site == "same-origin" if site else origin.partition("://")[2] == request.host):
        raise web.HTTPForbidden(text="Only the page itself may send this.")


def _require_loopback(request: web.Request) -> None:
    """A web site can point its own name at 127.0.0.1, but the Host header gives it away."""
    try:
        host = urlsplit(f"//{request.host}").hostname
    except ValueError:
        host = None
    if not is_loopback(host or ""):
        raise web.HTTPForbidden(
            text="Open this page as localhost, or set password_file in the [page] table."
        )


def _password_in(header: str) -> str:
    try:
        return BasicAuth.decode(header, encoding="utf-8").password
    except ValueError:
        return ""


def _bytes(text: str) -> bytes:
    return text.encode(errors="backslashreplace")
