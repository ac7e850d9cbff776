"""Runs a web application on threads of its own."""

import ipaddress
import socket
import threading
from typing import Any

import waitress
from waitress import wasyncore

from ..support import checks


class Server:
    """Listens from the moment it is made until `close`."""

    def __init__(self, app: Any, host: str, port: int) -> None:
        port = checks.whole(port, "port", least=0, most=65_535)
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            listener = socket.create_server((host, port), family=family)
        except OSError as error:
            reason = f"the dashboard cannot listen on {host} port {port}: {error.strerror}"
            raise type(error)(f"{reason}; port 0 takes any free one") from None
        self.url = _url(*listener.getsockname()[:2])
        self._channels: dict[int, Any] = {}
        self._server = waitress.create_server(
            app,
            map=self._channels,
            sockets=[listener],
            threads=8,
            max_request_body_size=1024,
            asyncore_use_poll=True,  # select() fails in a process with many open files
        )
        self._thread = threading.Thread(target=self._server.run, name="dashboard", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._server.task_dispatcher.shutdown()
        # The sockets belong to the server's loop, which ends once it has none.
        self._server.trigger.pull_trigger(lambda: wasyncore.close_all(self._channels))
        self._thread.join()


def _url(host: str, port: int) -> str:
    address = ipaddress.ip_address(host)
    if address.is_unspecified:
        return f"http://localhost:{port}/"
    return f"http://[{host}]:{port}/" if address.version == 6 else f"http://{host}:{port}/"
