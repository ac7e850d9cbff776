"""The routes that `serve` has beyond the dashboard's."""

import asyncio
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import xxhash
from aiohttp import hdrs, web
from aiohttp.http import HttpProcessingError
from prometheus_client import registry
from prometheus_client.core import Metric

from ..dashboard.guard import HEALTH_PATH, Guard, refusal
from ..dashboard.pacing import Fresh
from ..display import to_json
from ..engine import Engine
from ..pipeline.metrics import family
from . import journal, posts
from .inbox import Inbox
from .posts import JSON, JSON_LINES, LINES, MAX_BODY_BYTES, MAX_KEY_LENGTH, Post, RefusedError

MAX_HELD_BYTES = 64 * 2**20
"""Of all the bodies that are being received or answered."""

_TOO_LONG = f"the body is longer than the limit of {MAX_BODY_BYTES:,} bytes"


class Service(registry.Collector):
    """Answers requests, and is the collector of their metrics."""

    def __init__(
        self, engine: Engine, state: Path, inbox: Inbox, guard: Guard, description: dict[str, Any]
    ) -> None:
        self._state, self._inbox, self._guard = state, inbox, guard
        self._description = to_json(description)
        self._status = Fresh(lambda: to_json(engine.status().to_dict()))
        self._held = 0

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/v1/events", self._post),
            web.get("/v1/status", self._get_status),
            web.get(HEALTH_PATH, self._get_health),
            web.get("/openapi.json", self._get_description),
        ]

    def collect(self) -> Iterator[Metric]:
        statuses = {(status,): count for status, count in dict(self._guard.statuses).items()}
        yield family("http_responses_total", "Responses on every route.", statuses, "status")
        yield family("journal_bytes", "The journal's size.", {(): journal.size_of(self._state)})

    async def _get_status(self, request: web.Request) -> web.Response:
        return web.json_response(text=await self._status())

    async def _get_health(self, request: web.Request) -> web.Response:
        trouble = self._inbox.trouble
        return refusal(503, trouble) if trouble else web.json_response({"status": "ok"})

    async def _get_description(self, request: web.Request) -> web.Response:
        return web.json_response(text=self._description)

    async def _post(self, request: web.Request) -> web.Response:
        pieces: list[bytes] = []
        try:
            kind, key = _media_type(request), _key(request)
            await self._receive(request, pieces)
            body = b"".join(pieces)
            form = posts.form_of(body) if kind == JSON else LINES
            reply = await self._inbox.submit(Post(form, key, body))
        except RefusedError as error:
            return _refuse(error)
        finally:
            self._held -= sum(map(len, pieces))
        if isinstance(reply, RefusedError):
            return _refuse(reply)
        return web.Response(status=reply.status, body=reply.body, content_type=kind)

    async def _receive(self, request: web.Request, pieces: list[bytes]) -> None:
        content = request.content
        try:
            if content.is_eof():  # it has all come, so there is no need for a timer
                self._hold(content.read_nowait(), pieces, content.total_bytes)
                return
            if (request.content_length or 0) > MAX_BODY_BYTES:
                raise RefusedError(413, _TOO_LONG)
            async with asyncio.timeout(self._guard.patience):
                async for piece in content.iter_any():
                    self._hold(piece, pieces, content.total_bytes)
        except TimeoutError:
            reason = f"the body took longer than the limit of {self._guard.patience:g} seconds"
            raise RefusedError(408, reason) from None
        except OSError, HttpProcessingError, web.RequestPayloadError:
            raise RefusedError(400, "the body was cut short") from None

    def _hold(self, piece: bytes, pieces: list[bytes], received: int) -> None:
        pieces.append(piece)
        self._held += len(piece)
        if received > MAX_BODY_BYTES:
            raise RefusedError(413, _TOO_LONG)
        if self._held > MAX_HELD_BYTES:
            raise RefusedError(503, f"over {MAX_HELD_BYTES:,} bytes of requests are waiting")


def _media_type(request: web.Request) -> str:
    """Take only JSON types, which a browser will not post from another site unasked."""
    kind = request.headers.get(hdrs.CONTENT_TYPE, "").partition(";")[0].strip().lower()
    if kind != JSON and kind not in JSON_LINES:
        raise RefusedError(415, f"the Content-Type must be {JSON} or {JSON_LINES[0]}")
    if request.headers.get(hdrs.CONTENT_ENCODING, "identity") != "identity":
        raise RefusedError(415, "the body must not be compressed")
    return kind


def _key(request: web.Request) -> bytes | None:
    if not (key := request.headers.get("Idempotency-Key")):
        return None
    if len(key) > MAX_KEY_LENGTH:
        raise RefusedError(400, f"the Idempotency-Key is over {MAX_KEY_LENGTH} characters long")
    return xxhash.xxh3_128_digest(key.encode(errors="surrogateescape"))


def _refuse(error: RefusedError) -> web.Response:
    headers = {"Retry-After": "1"} if error.status == 503 else None
    response = refusal(error.status, str(error), headers)
    if error.status == 408:
        response.force_close()
    return response
