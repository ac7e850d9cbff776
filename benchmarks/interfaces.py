"""Feeding one log through each interface. Each function prepares, and returns the work to time."""

import contextlib
import http.client
import subprocess
import sys
import threading
import urllib.parse
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from river import base

import stream_conformal as sc
from benchmarks.features import HORIZON
from benchmarks.service import SERVE, Server
from stream_conformal.river import ConformalClassifier, ConformalForecaster, ConformalRegressor

COMMAND = [sys.executable, "-m", "stream_conformal.cli"]

Work = Callable[[], object]


def tables(engine: sc.Engine, log: pa.Table, batch: int = 0, context: Sequence[str] = ()) -> Work:
    group, batch = "group" if "group" in log.column_names else None, batch or len(log)
    pieces = [log.slice(start, batch) for start in range(0, len(log), batch)]
    return lambda: [engine.process(each, group=group, context=context or None) for each in pieces]


def _cases(log: pa.Table, names: Sequence[str], context: Sequence[str]) -> Iterator[Any]:
    """Yield each row's prediction, label, keywords and context."""
    classes = {int(name[2:]): name for name in log.column_names if name.startswith("p_")}
    for row in log.to_pylist():
        y_pred = {label: row[name] for label, name in classes.items()} or row["y_pred"]
        keywords = {name: row[name] for name in names if name in row}
        yield y_pred, row["y"], keywords, {name: row[name] for name in context}


def events(engine: sc.Engine, log: pa.Table, context: Sequence[str] = ()) -> Work:
    names = "id", "group", "time", "target_time", *getattr(engine.settings.score, "inputs", ())
    cases = [
        (y_pred, y, keywords | ({"context": known} if known else {}))
        for y_pred, y, keywords, known in _cases(log, names, context)
    ]

    def work() -> None:
        for y_pred, y, keywords in cases:
            if y_pred is None:
                engine.observe(y=y, **keywords)
            elif y is None:
                engine.predict(y_pred, **keywords)
            else:
                engine.step(y_pred, y, **keywords)

    return work


class Echo(base.Regressor):
    """A model of any kind whose prediction is one of its features, so that it takes no time."""

    def learn_one(self, x, y):
        pass

    def predict_one(self, x):
        return x["y_pred"]

    def predict_proba_one(self, x):
        return x["y_pred"]

    def forecast(self, horizon, xs=None):
        return [20.0] * horizon


def river_loop(model: Any, log: pa.Table, context: Sequence[str] = ()) -> Work:
    rows = _cases(log, ("id", "group"), context)
    cases = [(y_pred, {"y_pred": y_pred} | x, y, keywords) for y_pred, y, keywords, x in rows]

    def loop() -> None:
        for y_pred, x, y, keywords in cases:
            if y_pred is not None:
                model.predict_one(x, True, **keywords)
            if y is not None:
                model.learn_one(x, y, **keywords)

    def forecasts() -> None:
        for _, _, y, keywords in cases[::HORIZON]:
            model.forecast(HORIZON, with_interval=True, **keywords)
            model.learn_one(y, **keywords)

    return forecasts if isinstance(model, ConformalForecaster) else loop


def wrapper_for(log: pa.Table, context: Sequence[str] = (), **options: Any) -> Any:
    """Return the river wrapper that suits a log, around a model that takes no time."""
    if "target_time" in log.column_names:
        return ConformalForecaster(Echo(), **options)
    kind = ConformalClassifier if "p_0" in log.column_names else ConformalRegressor
    return kind(Echo(), context=list(context) or None, **options)


def run(flags: Sequence[str], log: pa.Table, folder: Path) -> Work:
    """Parquet in and out, in a process of its own."""
    pq.write_table(log, folder / "log.parquet")
    command = [*COMMAND, "run", folder / "log.parquet", "--out", folder / "out.parquet", *flags]
    return lambda: subprocess.run(command, check=True, capture_output=True)


def _lines(log: pa.Table, batch: int) -> list[tuple[bytes, int]]:
    """Return the rows as batches of JSON lines, each with its number of predictions."""
    frame: Any = pl.from_arrow(log)
    lines = frame.write_ndjson().encode().replace(b'"y_pred":null,', b"").splitlines(True)
    pieces = (lines[start : start + batch] for start in range(0, len(lines), batch))
    return [
        (b"".join(piece), sum(b'"y_pred"' in line or b'"p_0"' in line for line in piece))
        for piece in pieces
    ]


@contextlib.contextmanager
def stream(flags: Sequence[str]) -> Iterator[Callable[[pa.Table, int], Work]]:
    """Write batches of lines to a running `stream`, and wait for the answers to each."""
    pipes: Any = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*COMMAND, "stream", *flags], **pipes) as process:

        def write(data: bytes) -> None:
            process.stdin.write(data)
            process.stdin.flush()

        def exchange(data: bytes, answers: int) -> None:
            if len(data) < 4096:  # it fits in the pipe
                write(data)
            else:
                threading.Thread(target=write, args=(data,)).start()
            while answers > 0:
                if not (piece := process.stdout.read1(2**20)):
                    raise RuntimeError(f"stream {' '.join(flags)} has ended")
                answers -= piece.count(b"\n")

        def feed(log: pa.Table, batch: int) -> Work:
            batches = _lines(log, batch)
            return lambda: [exchange(*each) for each in batches]

        yield feed


@contextlib.contextmanager
def serve(flags: Sequence[str]) -> Iterator[Callable[[pa.Table, int], Work]]:
    """Post batches of lines to a running `serve`, which syncs each to its journal."""
    with contextlib.ExitStack() as stack:
        address = urllib.parse.urlsplit(
            Server(stack, [*SERVE, "--state", "FOLDER/state", *flags]).url
        ).netloc
        connection = stack.enter_context(contextlib.closing(http.client.HTTPConnection(address)))

        def post(data: bytes) -> None:
            connection.request("POST", "/v1/events", data, {"Content-Type": "application/x-ndjson"})
            response = connection.getresponse()
            body = response.read()
            if response.status != 200 or b'"error"' in body:
                raise RuntimeError(body[:500])

        def feed(log: pa.Table, batch: int) -> Work:
            batches = _lines(log, batch)
            return lambda: [post(data) for data, _ in batches]

        yield feed
