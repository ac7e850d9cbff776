"""The routes of the page and of the metrics. They only read, and never on the server's thread."""

import asyncio
import functools
from collections.abc import Iterable

import msgspec
from aiohttp import web
from prometheus_client import CollectorRegistry, registry
from prometheus_client.exposition import choose_encoder

from ..display import TITLE
from ..engine import Engine
from ..prometheus import Collector
from . import page, views
from .guard import refusal
from .pacing import Fresh, Pace

SHARE, LONGEST_REST = 0.01, 15.0
"""The share of one core that open pages take to stay fresh, however many they are; and seconds."""


def routes(
    engine: Engine,
    title: str = TITLE,
    collectors: Iterable[registry.Collector] = (),
    respell: views.Respell = str,
) -> web.RouteTableDef:
    """Return the routes. `/metrics` has the engine's figures and those of `collectors`."""
    table, document = web.RouteTableDef(), page.render(title).encode()
    metrics, pace = CollectorRegistry(), Pace(SHARE, LONGEST_REST)
    for collector in (Collector(engine), *collectors):
        metrics.register(collector)

    def read(query: views.Query) -> bytes:
        return page.to_json(views.live(engine, query, respell))

    @functools.lru_cache(maxsize=32)
    def paced(query: views.Query) -> Fresh[bytes]:
        return Fresh(functools.partial(read, query), pace)

    @functools.lru_cache(maxsize=8)
    def metrics_as(kind: str) -> Fresh[bytes]:
        return Fresh(functools.partial(choose_encoder(kind)[0], metrics))

    @table.get("/")
    async def home(request: web.Request) -> web.Response:
        return web.Response(body=document, content_type="text/html", charset="utf-8")

    @table.get("/view")
    async def view(request: web.Request) -> web.Response:
        try:
            query = msgspec.convert(dict(request.query), views.Query, strict=False)
        except msgspec.ValidationError as error:
            return refusal(400, str(error))
        # Someone is waiting for a new range or place, so only routine refreshes are paced.
        body = await (
            paced(query)() if "again" in request.query else asyncio.to_thread(read, query)
        )
        return web.Response(body=body, content_type="application/json")

    @table.get("/metrics")
    async def scrape(request: web.Request) -> web.Response:
        try:
            kind = choose_encoder(request.headers.get("Accept", ""))[1]
        except ValueError, TypeError:  # a version that is no number
            kind = choose_encoder("")[1]
        return web.Response(body=await metrics_as(kind)(), headers={"Content-Type": kind})

    return table
