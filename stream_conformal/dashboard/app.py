"""The web application. Every route only reads."""

import functools
import ipaddress
from collections.abc import Collection, Hashable
from urllib.parse import urlsplit

import flask
from prometheus_client import CollectorRegistry
from prometheus_client.exposition import choose_encoder

from ..engine import ALL, Engine
from ..prometheus import Collector
from . import page, views
from .history import History
from .pacing import Paced

_HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
    "Cross-Origin-Resource-Policy": "same-origin",
}


def create(engine: Engine, history: History, title: str, names: Collection[str]) -> flask.Flask:
    """Return an application that answers to any IP address, and to these host names."""
    app = flask.Flask(__name__, static_folder=None)
    document = page.render(title)
    metrics = CollectorRegistry()
    metrics.register(Collector(engine))

    @Paced
    def listing() -> tuple[dict[str, Hashable], str]:
        worst = views.worst_groups(engine)
        groups = {id: status.group for id, status in worst.items()}
        return groups, page.to_json(views.table(engine, worst))

    @functools.lru_cache(maxsize=32)
    def view_of(group: Hashable) -> Paced[str]:
        return Paced(lambda: page.to_json(views.view(engine, history, group)))

    @app.before_request
    def check_host() -> None:
        # A web page can point a name of its own at this machine, but never an address.
        name = urlsplit(f"//{flask.request.host}").hostname or ""
        if name not in names and not _is_address(name):
            flask.abort(400, "Unknown host name. Add it with allowed_hosts or --allow-host.")

    @app.after_request
    def add_headers(response: flask.Response) -> flask.Response:
        response.headers.update(_HEADERS)
        return response

    @app.get("/")
    def home() -> str:
        return document

    @app.get("/view")
    def whole() -> flask.Response:
        return _json(view_of(ALL)())

    @app.get("/view/<id>")
    def one_group(id: str) -> flask.Response:
        groups, _ = listing()
        return _json(view_of(groups[id])() if id in groups else "null")

    @app.get("/groups")
    def table() -> flask.Response:
        response = _json(listing()[1])
        response.add_etag()
        response.make_conditional(flask.request)
        return response

    @app.get("/metrics")
    def scrape() -> flask.Response:
        encode, content_type = choose_encoder(flask.request.headers.get("Accept", ""))
        return flask.Response(encode(metrics), content_type=content_type)

    return app


def _json(text: str) -> flask.Response:
    return flask.Response(text, mimetype="application/json")


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True
