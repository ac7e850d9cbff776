"""Ways to start `serve` and to talk to it."""

import contextlib
import http.client
import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.pipeline.support import wait_for


class Launcher(subprocess.Popen):
    def __init__(self, root):
        command = [sys.executable, "-m", "tests.pipeline.launcher"]
        pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
        super().__init__(command, cwd=root, text=True, **pipes)

    def ask(self, line=""):
        print(line, file=self.stdin, flush=True)
        return int(self.stdout.readline())

    @contextlib.contextmanager
    def serve(self, *options, before="", waits=True, **environment):
        """The Python statement `before` runs first, in the server's process."""
        Path("said").write_text("")
        arguments = ["serve", "--state", "state", "--port", "0", "--checkpoint-every", "1h"]
        order = {
            "arguments": [*arguments, *map(str, options)],
            "folder": str(Path.cwd()),
            "environment": environment,
            "before": before,
        }
        server = Server(self, self.ask(json.dumps(order)))
        try:
            if waits:
                wait_for(lambda: "Listening: " in server.said or "Error" in server.said)
                assert "Listening: " in server.said, server.said
            yield server
        finally:
            server.end(signal.SIGKILL)
        assert "Traceback" not in server.said


class Server:
    def __init__(self, launcher, pid):
        self._launcher, self.pid, self._status = launcher, pid, None

    @property
    def said(self):
        return Path("said").read_text()

    @property
    def url(self):
        return self.said.partition("Listening: ")[2].split()[0].rstrip('"}')

    @property
    def address(self):
        return "127.0.0.1", int(self.url.rstrip("/").rpartition(":")[2])

    def end(self, number=signal.SIGTERM):
        """Returns the exit status."""
        if self._status is None:
            os.kill(self.pid, number)
            self._status = self._launcher.ask()
        return self._status

    def request(self, method, path, body=None, **headers):
        """Returns the status, and the body: parsed, if it is JSON."""
        headers = {name.replace("_", "-"): text for name, text in headers.items()}
        with contextlib.closing(http.client.HTTPConnection(*self.address, timeout=30)) as client:
            client.request(method, path, body, headers)
            response = client.getresponse()
            self.headers, text = response.headers, response.read().decode()
        is_json = response.headers.get_content_type() == "application/json"
        return response.status, json.loads(text, parse_constant=pytest.fail) if is_json else text

    def post(self, events, **headers):
        body = json.dumps(events) if isinstance(events, dict | list) else events
        headers = {"Content_Type": "application/json"} | headers
        return self.request("POST", "/v1/events", body, **headers)

    def get(self, path, **headers):
        return self.request("GET", path, **headers)

    def status(self):
        return self.get("/v1/status")[1]

    def metric(self, name, **labels):
        return metric_in(self.get("/metrics")[1], name, **labels)

    def connect(self, data=b""):
        client = socket.create_connection(self.address, timeout=30)
        client.sendall(data)
        return client


def metric_in(text, name, **labels):
    wanted = f"stream_conformal_{name}", {"model": "default", **labels}
    samples = (each for family in text_string_to_metric_families(text) for each in family.samples)
    return next((sample.value for sample in samples if sample[:2] == wanted), None)
