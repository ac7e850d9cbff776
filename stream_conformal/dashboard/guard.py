"""What every request must pass, and what every response carries."""

import asyncio
import base64
import collections
import functools
import hashlib
import hmac
import ipaddress
from collections.abc import Awaitable, Callable, Iterable
from typing import Any
from urllib.parse import urlsplit

import msgspec
from aiohttp import hdrs, web

from ..display import CLIENT_SECONDS

HEALTH_PATH = "/healthz"
"""The one path that needs no token."""

_HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
    "Cross-Origin-Resource-Policy": "same-origin",
}
# A browser asks its user for a password only under Basic.
_CHALLENGE = {"WWW-Authenticate": 'Basic realm="stream-conformal", charset="UTF-8"'}
_NEVER_WAITS = 2**14  # bytes: well under the amount at which a transport asks writers to wait

_Handler = Callable[[web.Request], Awaitable[web.Response]]


def refusal(status: int, reason: str, headers: dict[str, str] | None = None) -> web.Response:
    body = msgspec.json.encode({"error": reason})
    return web.Response(status=status, body=body, content_type="application/json", headers=headers)


def _refusing(status: int, reason: str, headers: dict[str, str] | None = None) -> _Handler:
    async def refuse(request: web.Request) -> web.Response:
        return refusal(status, reason, headers)

    return refuse


class Guard:
    """Admits requests that name an IP address, `localhost` or one of `hosts`, and bear any token.

    A client has `patience` seconds to take its response.
    """

    def __init__(
        self, hosts: Iterable[str], token: str | None = None, patience: float = CLIENT_SECONDS
    ) -> None:
        self.statuses: collections.Counter[int] = collections.Counter()
        self.patience = patience
        self._names = {name.lower() for name in ("localhost", *hosts)}
        self._token = None if token is None else _digest(token.encode())
        self._knows = functools.lru_cache(maxsize=64)(self._is_known)

    def application(self, routes: Iterable[Any]) -> web.Application:
        """Return an application with one method at each route's path, and all of it guarded."""
        # No middleware, since aiohttp's cache of those would keep a closed page's engine alive.
        app = web.Application()
        for route in routes:
            resource = app.router.add_resource(route.path)
            methods = [route.method, *[hdrs.METH_HEAD] * (route.method == hdrs.METH_GET)]
            for method in methods:
                resource.add_route(method, self._guarded(route.handler))
            other = _refusing(405, f"use {route.method}", {"Allow": ",".join(methods)})
            resource.add_route(hdrs.METH_ANY, self._guarded(other))
        app.router.add_route(hdrs.METH_ANY, "/{any:.*}", self._guarded(_refusing(404, "not found")))
        return app

    def _guarded(self, handler: _Handler) -> _Handler:
        async def guarded(request: web.Request) -> web.Response:
            if (response := self._objection(request)) is None:
                response = await handler(request)
            response.headers.update(_HEADERS)
            self.statuses[response.status] += 1
            body: Any = response.body or b""
            transport = request.transport
            if transport and len(body) + transport.get_write_buffer_size() > _NEVER_WAITS:
                await self._send(request, response, transport)
            return response

        return guarded

    async def _send(
        self, request: web.Request, response: web.StreamResponse, transport: asyncio.Transport
    ) -> None:
        """aiohttp would wait for ever on a client that does not read."""
        try:
            async with asyncio.timeout(self.patience):
                await response.prepare(request)
                await response.write_eof()
        except TimeoutError, ConnectionError:
            transport.abort()

    def _objection(self, request: web.Request) -> web.Response | None:
        headers = request.headers
        # A web page can point a name of its own at this machine, but never an address.
        if not self._knows(headers.get(hdrs.HOST, "localhost")):
            return refusal(400, "unknown host name; add it with allowed_hosts or --allow-host")
        # Browsers add this to whatever a page posts, and other clients do not.
        if request.method == hdrs.METH_POST and hdrs.ORIGIN in headers:
            return refusal(403, "a web page may not post here")
        if self._token is None or request.path == HEALTH_PATH:
            return None
        if hmac.compare_digest(_digest(_offered(headers.get(hdrs.AUTHORIZATION, ""))), self._token):
            return None
        reason = "send the token as 'Authorization: Bearer TOKEN', or as a password"
        return refusal(401, reason, _CHALLENGE)

    def _is_known(self, host: str) -> bool:
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._names or bool(ipaddress.ip_address(name))
        except ValueError:
            return False


def _offered(authorization: str) -> bytes:
    scheme, _, credentials = authorization.encode(errors="replace").partition(b" ")
    if scheme.lower() != b"basic":
        return credentials.strip() if scheme.lower() == b"bearer" else b""
    try:
        return base64.b64decode(credentials).partition(b":")[2]
    except ValueError:
        return b""


def _digest(token: bytes) -> bytes:
    """Digests have one length, so comparing them does not give away the token's."""
    return hashlib.sha256(token).digest()
