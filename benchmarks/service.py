"""`serve` beside a FastAPI wrapper that saves nothing: rates, waits, checkpoints and a soak.

python -m benchmarks.service [SECTION ...] [--seconds 3] [--soak 120] [--examples 1000]

It needs the `ci` group of packages, and Linux. The state goes in a temporary folder, so point
TMPDIR at a real disk.
"""

import argparse
import contextlib
import itertools
import json
import math
import selectors
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks import pipeline, timing
from stream_conformal.service.receipts import MOST_KEYS

SERVE = [sys.executable, "-m", "stream_conformal.cli", "serve", "--port", "0"]
FASTAPI = """
import math, socket, sys
import fastapi, pydantic, uvicorn
import stream_conformal as sc

engine, app = sc.Engine(), fastapi.FastAPI()
engine.step(0.0, 0.0, id="warm")

class Event(pydantic.BaseModel):
    id: str
    y_pred: float
    y: float | None = None

@app.post("/v1/events")
async def post(event: Event):
    answer = engine.step(event.y_pred, event.y, id=event.id)
    lower, upper = (end if math.isfinite(end) else None for end in answer)
    return {"id": event.id, "lower": lower, "upper": upper, "state": answer.state}

listener = socket.socket(proto=socket.IPPROTO_TCP)  # or asyncio would leave Nagle's delay on
listener.bind(("127.0.0.1", 0))
listener.listen(1024)
print(f"Listening: http://127.0.0.1:{listener.getsockname()[1]}/", file=sys.stderr, flush=True)
config = uvicorn.Config(app, http=sys.argv[1], loop=sys.argv[2], log_level="error")
uvicorn.Server(config).run([listener])
"""
READER = """
import sys, time, urllib.request
opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
while True:
    opener.open(sys.argv[1]).read()
    time.sleep(0.1)
"""
ROUNDS = 3
BAD_BODIES = (b"{", b"[1, {}]", b'{"y_pred": "x"}', b"[" * 5000, b"\xff" * 999, b"")


class Run(NamedTuple):
    rate: float
    waits: np.ndarray
    """In milliseconds."""
    cpu: float
    """The server's, in microseconds a request."""

    def figures(self) -> list[str]:
        median, late = np.percentile(self.waits, [50, 99])
        return [f"{self.rate:,.0f}", f"{median:.2f}", f"{late:.2f}", f"{self.waits.max():.0f}"]


class Server:
    def __init__(self, stack: contextlib.ExitStack, command: list[str]) -> None:
        log = Path(stack.enter_context(tempfile.TemporaryDirectory()), "log")
        command = [part.replace("FOLDER", str(log.parent)) for part in command]
        with log.open("w") as file:
            self.process = stack.enter_context(subprocess.Popen(command, stderr=file))
        stack.callback(self.process.kill)
        while "Listening: " not in (said := log.read_text()):
            if self.process.poll() is not None:
                raise RuntimeError(said)
            time.sleep(0.05)
        self.url = said.partition("Listening: ")[2].split()[0]
        self._address = "127.0.0.1", int(self.url.rstrip("/").rpartition(":")[2])

    def cpu_seconds(self) -> float:
        ticks = Path(f"/proc/{self.process.pid}/stat").read_text().split()[13:15]
        return sum(map(int, ticks)) / 100

    def load(self, requests: Iterator[bytes], clients: int, seconds: float, ok=b"200") -> Run:
        """Each client sends its next request once it has the whole of the last response."""
        with contextlib.ExitStack() as stack:
            selector, waits = stack.enter_context(selectors.DefaultSelector()), []
            cpu, start = self.cpu_seconds(), time.perf_counter()
            for request in itertools.islice(requests, clients):
                client = stack.enter_context(socket.create_connection(self._address))
                selector.register(client, selectors.EVENT_READ, [time.perf_counter(), b""])
                client.sendall(request)
            while selector.get_map():
                for (client, _, _, progress), _ in selector.select():
                    if not (piece := client.recv(2**17)):
                        raise RuntimeError("the server closed a connection")
                    progress[1] += piece
                    if not _is_whole(progress[1]):
                        continue
                    if not progress[1].startswith(ok, 9):
                        raise RuntimeError(progress[1][:500])
                    waits.append((now := time.perf_counter()) - progress[0])
                    if now - start < seconds and (request := next(requests, None)):
                        progress[:] = time.perf_counter(), b""
                        client.sendall(request)
                    else:
                        selector.unregister(client)
        rate, cpu = len(waits) / (time.perf_counter() - start), self.cpu_seconds() - cpu
        return Run(rate, 1000 * np.array(waits), 1e6 * cpu / len(waits))


def _is_whole(response: bytes) -> bool:
    if (end := response.find(b"\r\n\r\n")) < 0:
        return False
    length = response[:end].lower().partition(b"content-length:")[2].partition(b"\r")[0]
    return len(response) - end - 4 >= int(length)


def post(body: bytes, kind: bytes = b"json", headers: bytes = b"") -> bytes:
    return (
        b"POST /v1/events HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/%s\r\n"
        b"%sContent-Length: %d\r\n\r\n%s" % (kind, headers, len(body), body)
    )


def get(path: bytes) -> bytes:
    return b"GET %s HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n" % path


def single_events() -> Iterator[bytes]:
    ys = itertools.cycle(np.random.default_rng(0).normal(50, 9, 100_000).tolist())
    return (post(b'{"id": "s%d", "y_pred": 50.0, "y": %f}' % each) for each in enumerate(ys))


def serve(stack: contextlib.ExitStack, *options: str) -> Server:
    return Server(stack, [*SERVE, "--state", "FOLDER/state", *options])


def singles(arguments: argparse.Namespace) -> Iterator[list[str]]:
    with contextlib.ExitStack() as stack:
        wrapper, requests = [sys.executable, "-c", FASTAPI], single_events()
        servers = {
            "serve": serve(stack),
            "FastAPI, uvicorn": Server(stack, [*wrapper, "h11", "asyncio"]),
            "FastAPI, uvicorn[standard]": Server(stack, [*wrapper, "httptools", "uvloop"]),
        }
        for clients in (64, 16, 4, 1):
            runs = {name: [] for name in servers}
            for _, (name, server) in itertools.product(range(ROUNDS), servers.items()):
                runs[name].append(server.load(requests, clients, arguments.seconds))
            for name, each in runs.items():
                best = max(each, key=lambda run: run.rate)
                yield [name, clients, *best.figures(), f"{best.cpu:.0f}"]


def batches(arguments: argparse.Namespace) -> Iterator[list[str]]:
    count, size = 300_000, 1000
    with contextlib.ExitStack() as stack:
        server, stream = serve(stack), pipeline.Service(stack, pipeline.STREAM)
        lines = pipeline.event_lines(10**9, together=True)

        def piped():
            data = pipeline.take(lines, count)
            return lambda: stream.pass_through(data)

        def posted(as_array: bool, clients: int):
            bodies = [pipeline.take(lines, size) for _ in range(count // size)]
            requests = [
                post(b"[%s]" % b",".join(body.splitlines())) if as_array else post(body, b"jsonl")
                for body in bodies
            ]
            return lambda: server.load(iter(requests), clients, math.inf)

        best = timing.race(
            {
                "stream": piped,
                "serve, JSON lines, 4 clients": lambda: posted(False, 4),
                "serve, arrays, 4 clients": lambda: posted(True, 4),
                "serve, arrays, 1 client": lambda: posted(True, 1),
            },
            ROUNDS,
        )
        for name, seconds in best.items():
            yield [name, f"{count / seconds:,.0f}", f"{best['stream'] / seconds:.2f}"]


def pauses(arguments: argparse.Namespace) -> Iterator[list[str]]:
    states = {
        "small": lambda n: [],
        "1,000,000 pending": lambda n: [{"id": 5000 * n + i, "y_pred": 50} for i in range(5000)],
        "10,000 groups": lambda n: [{"y_pred": 0, "y": n % 7, "group": i} for i in range(10_000)],
    }
    for name, events in states.items():
        for beside, every in {"nothing": "1h", "checkpoints": "1s", "readers": "1h"}.items():
            with contextlib.ExitStack() as stack:
                server = serve(stack, "--checkpoint-every", every)
                filling = (post(json.dumps(events(n)).encode()) for n in range(200))
                server.load(filling, 2, math.inf)
                for path in ("v1/status", "metrics", "view", "groups") * (beside == "readers"):
                    command = [sys.executable, "-c", READER, server.url + path]
                    stack.callback(stack.enter_context(subprocess.Popen(command)).kill)
                run = server.load(single_events(), 16, 2 * arguments.seconds)
                yield [name, beside, *run.figures()]


def untidy_requests() -> Iterator[bytes]:
    """Good events, with and without keys, between bad requests and readings."""
    readings = [get(path) for path in (b"/healthz", b"/nowhere", b"/view")]
    refused = [*map(post, BAD_BODIES), post(b"{}", b"xml"), post(b"{}", headers=b"Origin: x\r\n")]
    others = itertools.cycle(readings + refused)
    for number, request in enumerate(single_events()):
        yield request
        yield post(b'{"y_pred": 1, "y": 2}', headers=b"Idempotency-Key: %d\r\n" % number)
        yield next(others)


def soak(arguments: argparse.Namespace) -> Iterator[list[str]]:
    with contextlib.ExitStack() as stack:
        server = serve(stack, "--max-pending", "10000", "--checkpoint-every", "0.3s")
        requests, count = untidy_requests(), 0
        # First fill what is bounded: the page's record of labels, and the keys.
        server.load(iter([post(b'{"y_pred": 1, "y": 2}\n' * 10_000, b"jsonl")] * 120), 1, math.inf)
        keys = (b"Idempotency-Key: a%d\r\n" % n for n in range(MOST_KEYS))
        server.load((post(b'{"y_pred": 1}', headers=key) for key in keys), 64, math.inf)
        for _ in range(10):
            count += len(server.load(requests, 32, arguments.soak / 10, ok=(b"2", b"4")).waits)
            yield [f"{count:,}", f"{pipeline.megabytes(server.process):.0f}"]


def fuzz(arguments: argparse.Namespace) -> Iterator[list[str]]:
    for score in ("absolute", "lac"):
        with contextlib.ExitStack() as stack:
            server = serve(stack, "--score", score)
            result = run_schemathesis(server.url, arguments.examples)
            cases = result.stdout.partition("Test cases:")[2].strip().partition("\n")[0]
            yield [score, cases, "none" if result.returncode == 0 else result.stdout]


def run_schemathesis(url: str, examples: int, *options: str) -> subprocess.CompletedProcess:
    """Check for server errors, and that each response is one that the description allows."""
    checks = "not_a_server_error,status_code_conformance,content_type_conformance"
    command = [str(Path(sys.executable).with_name("schemathesis")), "run", url + "openapi.json"]
    command += ["--checks", checks + ",response_schema_conformance", "--seed", "0"]
    with tempfile.TemporaryDirectory() as folder:
        command += ["--max-examples", str(examples), *options]
        return subprocess.run(command, capture_output=True, text=True, cwd=folder)


WAITS = ["Requests a second", "median, ms", "99th percentile", "worst"]
SECTIONS: dict[str, timing.Section] = {
    "singles": (["Single events", "Clients", *WAITS, "Server CPU, us"], singles),
    "batches": (["Batches of 1,000", "Events a second", "Share of stream's"], batches),
    "pauses": (["State", "Beside 16 clients", *WAITS], pauses),
    "soak": (["Requests, a third of them bad or readings", "Resident MB"], soak),
    "fuzz": (["Score", "schemathesis's cases", "Failures"], fuzz),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=", ".join(SECTIONS))
    parser.add_argument("--seconds", type=float, default=3)
    parser.add_argument("--soak", type=float, default=120, help="seconds")
    parser.add_argument("--examples", type=int, default=1000)
    arguments = parser.parse_args()
    timing.report("serve, over loopback", SECTIONS, arguments.sections, arguments)


if __name__ == "__main__":
    main()
