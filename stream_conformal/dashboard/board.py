"""The dashboard's public face."""

import os
from collections.abc import Iterable
from typing import Any, Self

from ..display import HOST, PORT, TITLE, engine_of
from . import page, report
from .views import Respell
lazy from .app import routes
lazy from .guard import Guard
lazy from .server import Server


class Dashboard:
    """Shows the history of an engine or a river model: served, saved, or inline in a notebook.

    >>> import tempfile
    >>> from stream_conformal import Engine
    >>> engine = Engine()
    >>> _ = engine.step(5.0, 5.5)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     Dashboard(engine).save(f"{folder}/report.html")
    """

    def __init__(self, model: Any, *, title: str = TITLE) -> None:
        self.engine, self.title = engine_of(model), title
        self.remarks: list[str] = []
        """Sentences for a report to show under its verdict."""
        self.url: str | None = None
        """Where the live page is, while it is being served."""
        self.collectors: list[Any] = []
        """Further Prometheus collectors for `/metrics`. Add them before `serve`."""
        self.respell: Respell = str
        self._server: Any = None

    def serve(
        self, *, host: str = HOST, port: int = PORT, allowed_hosts: Iterable[str] = ()
    ) -> str:
        """Serve the live page and `/metrics` in the background, and return the page's address.

        Port 0 takes any free one. Requests may name an IP address, `localhost`, `host` or one of
        `allowed_hosts`. There is no login.
        """
        if self._server:
            raise ValueError(f"this dashboard is being served already, at {self.url}")
        extra = [allowed_hosts] if isinstance(allowed_hosts, str) else allowed_hosts
        table = routes(self.engine, self.title, self.collectors, self.respell)
        self._server = Server(Guard([host, *extra]).application(table), host, port)
        self.url = self._server.url
        return self._server.url

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page as one self-contained file of under 2 MB, atomically."""
        report.save(path, self._as_report())

    def _as_report(self) -> str:
        return page.render(self.title, self.remarks, report.of_engine(self.engine, self.respell))

    def _repr_html_(self) -> str:
        return page.framed(self.title, self._as_report())

    def close(self) -> None:
        """Stop serving."""
        if self._server:
            self._server.close()
        self._server = self.url = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def serve(
    model: Any,
    *,
    host: str = HOST,
    port: int = PORT,
    allowed_hosts: Iterable[str] = (),
    title: str = TITLE,
) -> Dashboard:
    """Start a `Dashboard` and serve it. The call returns at once, and `url` has the address.

    >>> from stream_conformal import Engine
    >>> with serve(Engine(), port=0) as dashboard:
    ...     dashboard.url
    'http://127.0.0.1:.../'
    """
    dashboard = Dashboard(model, title=title)
    dashboard.serve(host=host, port=port, allowed_hosts=allowed_hosts)
    return dashboard
