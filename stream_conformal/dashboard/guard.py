"""What every request must pass, and what every response carries."""

import asyncio
import base64
import collections
import functools
import hashlib
import hmac
import ipaddress
from collections.abc import Iterable
from urllib.parse import urlsplit

import msgspec
from aiohttp import hdrs, web
from aiohttp.typedefs import Handler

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


def refusal(status: int, reason: str, headers: dict[str, str] | None = None) -> web.Response:
    body = msgspec.json.encode({"error": reason})
    return web.Response(status=status, body=body, content_type="application/json", headers=headers)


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

    def application(self) -> web.Application:
        return web.Application(middlewares=[self._handle])

    @web.middleware
    async def _handle(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        response: web.StreamResponse | None = self._objection(request)
        try:
            if response is None:
                response = await handler(request)
        except (web.HTTPNotFound, web.HTTPMethodNotAllowed) as error:
            allowed = {name: text for name, text in error.headers.items() if name == hdrs.ALLOW}
            response = refusal(error.status, error.reason.lower(), allowed)
        response.headers.update(_HEADERS)
        self.statuses[response.status] += 1
        transport, size = request.transport, response.content_length or 0
        if transport is not None and size + transport.get_write_buffer_size() > _NEVER_WAITS:
            await self._send(request, response, transport)
        return response

    async def _send(
        self, request: web.Request, response: web.StreamResponse, transport: asyncio.Transport
    ) -> None:
        """aiohttp would wait for ever on a client that does not read."""
        try:
            async with asyncio.timeout(self.patience):
                await response.prepare(request)
                await response.write_eof()
        except (TimeoutError, ConnectionError):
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
