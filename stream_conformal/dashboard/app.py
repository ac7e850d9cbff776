"""The routes of the page and of the metrics. They only read, and never on the server's thread."""

import asyncio
import functools
from collections.abc import Hashable, Iterable

import xxhash
from aiohttp import web
from prometheus_client import CollectorRegistry, registry
from prometheus_client.exposition import choose_encoder

from ..engine import ALL, Engine
from ..prometheus import Collector
from . import page, views
from .history import History
from .pacing import Fresh, Paced

_PAUSE_SECONDS = 0.004


def routes(
    engine: Engine, history: History, title: str, collectors: Iterable[registry.Collector] = ()
) -> web.RouteTableDef:
    """Return the routes. `/metrics` has the engine's figures and those of `collectors`."""
    table, document = web.RouteTableDef(), page.render(title).encode(errors="backslashreplace")
    metrics = CollectorRegistry()
    for collector in (Collector(engine), *collectors):
        metrics.register(collector)
    # The first view loads compiled code, which pacing would take for the cost of every view.
    views.view(engine, history)

    @Paced
    def listing() -> tuple[dict[str, Hashable], str, str]:
        worst = views.worst_groups(engine, _PAUSE_SECONDS)
        groups = {id: status.group for id, status in worst.items()}
        text = page.to_json(views.table(engine, worst))
        return groups, text, xxhash.xxh3_128_hexdigest(text.encode())

    @functools.lru_cache(maxsize=32)
    def view_of(group: Hashable) -> Paced[str]:
        return Paced(lambda: page.to_json(views.view(engine, history, group)))

    @functools.lru_cache(maxsize=8)
    def metrics_as(kind: str) -> Fresh[bytes]:
        return Fresh(functools.partial(choose_encoder(kind)[0], metrics))

    @table.get("/")
    async def home(request: web.Request) -> web.Response:
        return web.Response(body=document, content_type="text/html", charset="utf-8")

    @table.get("/view")
    async def whole(request: web.Request) -> web.Response:
        return web.json_response(text=await asyncio.to_thread(view_of(ALL)))

    @table.get("/view/{id}")
    async def one_group(request: web.Request) -> web.Response:
        groups, id = (await asyncio.to_thread(listing))[0], request.match_info["id"]
        text = await asyncio.to_thread(view_of(groups[id])) if id in groups else "null"
        return web.json_response(text=text)

    @table.get("/groups")
    async def groups(request: web.Request) -> web.Response:
        _, text, tag = await asyncio.to_thread(listing)
        is_known = any(each.value == tag for each in request.if_none_match or ())
        response = web.Response(status=304) if is_known else web.json_response(text=text)
        response.etag = tag
        return response

    @table.get("/metrics")
    async def scrape(request: web.Request) -> web.Response:
        try:
            kind = choose_encoder(request.headers.get("Accept", ""))[1]
        except (ValueError, TypeError):  # a version that is no number
            kind = choose_encoder("")[1]
        return web.Response(body=await metrics_as(kind)(), headers={"Content-Type": kind})

    return table
