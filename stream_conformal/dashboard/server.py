"""Runs a web application on a thread of its own."""

import asyncio
import concurrent.futures
import functools
import ipaddress
import logging
import socket
import sys
import threading
from typing import cast

from aiohttp import web
from aiohttp.http import HttpProcessingError

from ..display import CLIENT_SECONDS
from ..support import checks
from .connections import Gate

if sys.platform == "win32":
    from asyncio import new_event_loop
else:
    from uvloop import new_event_loop

_READERS = 8
_BACKLOG = 1024
_CLOSING_SECONDS = 2.0


def _is_our_fault(record: logging.LogRecord) -> bool:
    """A malformed request is refused but not logged, since its text may hold a token."""
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError))


logger = logging.getLogger("stream_conformal.http")
logger.addFilter(_is_our_fault)


class Server:
    """Listens from the moment it is made until `close`.

    A connection is closed if `patience` seconds pass without a request's headers arriving whole.
    """

    def __init__(
        self, app: web.Application, host: str, port: int, patience: float = CLIENT_SECONDS
    ) -> None:
        port = checks.whole(port, "port", least=0, most=65_535)
        if not host:
            raise ValueError("host is empty; to listen on every interface, say 0.0.0.0")
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            listener = socket.create_server((host, port), family=family, backlog=_BACKLOG)
        except OSError as error:
            reason = f"the server cannot listen on {host} port {port}: {error.strerror}"
            raise type(error)(f"{reason}; port 0 takes any free one") from None
        self.url = _url(*listener.getsockname()[:2])
        self._started: concurrent.futures.Future[None] = concurrent.futures.Future()
        self._thread = threading.Thread(
            target=self._run, args=(app, listener, patience), name="http", daemon=True
        )
        self._thread.start()
        self._started.result()

    def close(self) -> None:
        """Give the requests in hand a moment to finish, and stop."""
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join()

    def _run(self, app: web.Application, listener: socket.socket, patience: float) -> None:
        try:
            with listener, asyncio.Runner(loop_factory=new_event_loop) as runner:
                runner.run(self._serve(app, listener, patience))
        except BaseException as error:
            if self._started.done():
                raise
            self._started.set_exception(error)

    async def _serve(self, app: web.Application, listener: socket.socket, patience: float) -> None:
        self._loop, self._closing = asyncio.get_running_loop(), asyncio.Event()
        self._loop.set_default_executor(concurrent.futures.ThreadPoolExecutor(_READERS, "reader"))
        runner = web.AppRunner(
            app,
            access_log=None,
            logger=logger,
            auto_decompress=False,
            keepalive_timeout=patience,
            shutdown_timeout=_CLOSING_SECONDS,
        )
        await runner.setup()
        try:
            gate = functools.partial(Gate, cast(web.Server, runner.server))
            site = await self._loop.create_server(gate, sock=listener, backlog=_BACKLOG)
            self._started.set_result(None)
            await self._closing.wait()
            site.close()
        finally:
            await runner.cleanup()


def _url(host: str, port: int) -> str:
    address = ipaddress.ip_address(host)
    if address.is_unspecified:
        return f"http://localhost:{port}/"
    return f"http://[{host}]:{port}/" if address.version == 6 else f"http://{host}:{port}/"
