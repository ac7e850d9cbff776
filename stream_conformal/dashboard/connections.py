"""The limit on open connections, which keeps file descriptors free for journals and saves."""

import asyncio
from typing import Any

from aiohttp import web

MAX_CONNECTIONS = 512

_LINGER_SECONDS = 0.25


class Gate(asyncio.Protocol):
    """Hands a new connection to the server, or answers it with 503 if the server is full."""

    def __init__(self, server: web.Server) -> None:
        self._server = server

    def connection_made(self, transport: Any) -> None:
        if len(self._server.connections) < MAX_CONNECTIONS:
            handler = self._server()
            transport.set_protocol(handler)
            handler.connection_made(transport)
            return
        body = b'{"error":"over the limit of %d open connections"}' % MAX_CONNECTIONS
        transport.write(
            b"HTTP/1.1 503 Service Unavailable\r\nContent-Type: application/json\r\n"
            b"Retry-After: 1\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s"
            % (len(body), body)
        )
        transport.write_eof()
        # Closing while the request is on its way would reset the connection, and lose the reply.
        asyncio.get_running_loop().call_later(_LINGER_SECONDS, transport.abort)
