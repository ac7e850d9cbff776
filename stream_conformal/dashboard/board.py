"""The dashboard's public face."""

import os
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

from ..display import HOST, PORT, engine_of
from ..support.atomic import replacing
from . import report
from .history import History

_SECONDS_BETWEEN_COLLECTIONS = 0.25


class Dashboard:
    """Records what an engine or a river model learns from now on, to serve it or to save it.

    A thread collects the labels four times a second. If more than `capacity` come in between,
    as from one huge table, the charts lack the earliest and the page says so.

    >>> import tempfile
    >>> from stream_conformal import Engine
    >>> engine = Engine()
    >>> with Dashboard(engine) as dashboard, tempfile.TemporaryDirectory() as folder:
    ...     _ = engine.step(5.0, 5.5)
    ...     dashboard.save(f"{folder}/report.html")
    """

    def __init__(self, model: Any, *, title: str = "Calibration", capacity: int = 2**19) -> None:
        self.engine, self.title = engine_of(model), title
        self.history = History(self.engine, capacity)
        self.url: str | None = None
        """Where the live page is, while it is being served."""
        self.collectors: list[Any] = []
        """Further Prometheus collectors for `/metrics`. Add them before `serve`."""
        self._server: Any = None
        self._closed = threading.Event()
        self._collector = threading.Thread(target=self._collect, name="history", daemon=True)
        self._collector.start()

    def serve(
        self, *, host: str = HOST, port: int = PORT, allowed_hosts: Iterable[str] = ()
    ) -> str:
        """Serve the live page and `/metrics` in the background, and return the page's address.

        Port 0 takes any free one. Requests may name an IP address, `localhost`, `host` or one of
        `allowed_hosts`. There is no login.
        """
        from .app import routes
        from .guard import Guard
        from .server import Server

        if self._server or self._closed.is_set():
            raise ValueError("a dashboard can be served only once")
        extra = [allowed_hosts] if isinstance(allowed_hosts, str) else allowed_hosts
        table = routes(self.engine, self.history, self.title, self.collectors)
        self._server = Server(Guard([host, *extra]).application(table), host, port)
        self.url = self._server.url
        return self._server.url

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page as one self-contained file of under 2 MB, atomically."""
        document = report.render(self.engine, self.history, self.title)
        with replacing(Path(path)) as temporary:
            temporary.write_text(document, encoding="utf-8", errors="backslashreplace")

    def close(self) -> None:
        """Stop serving and collecting."""
        self._closed.set()
        self._collector.join()
        if self._server:
            self._server.close()
        self._server = self.url = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _collect(self) -> None:
        while not self._closed.wait(_SECONDS_BETWEEN_COLLECTIONS):
            self.history.collect()


def serve(
    model: Any,
    *,
    host: str = HOST,
    port: int = PORT,
    allowed_hosts: Iterable[str] = (),
    title: str = "Calibration",
) -> Dashboard:
    """Start a `Dashboard` and serve it. The call returns at once, and `url` has the address.

    >>> from stream_conformal import Engine
    >>> with serve(Engine(), port=0) as dashboard:
    ...     dashboard.url
    'http://127.0.0.1:.../'
    """
    dashboard = Dashboard(model, title=title)
    try:
        dashboard.serve(host=host, port=port, allowed_hosts=allowed_hosts)
    except BaseException:
        dashboard.close()
        raise
    return dashboard
