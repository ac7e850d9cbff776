"""Memory a group, checkpoints beside pickle, and start-up times with and without the cache."""

import os
import pickle
import subprocess
import sys
import tempfile
import time
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

import stream_conformal as sc
from benchmarks import streams
from benchmarks.timing import race, report
from stream_conformal.engine import intake_of, saving
from stream_conformal.support.atomic import replacing

COMMAND = str(Path(sys.executable).with_name("stream-conformal"))


def filled(groups, scores, **options):
    """Return an engine whose groups have each seen this many timed labels, the last singly."""
    engine = sc.Engine(**options)
    log = streams.regression_log(groups * (scores - 1), timed=True)
    engine.process(log.append_column("g", [np.arange(len(log)) % groups]), group="g")
    for group in range(groups):
        engine.step(0.0, 1.0, group=group)
    return engine


def memory(_):
    for method in ("split", "adaptive"):
        filled(1, 200, method=method)
        sizes = []
        for groups, scores in (5000, 10), (200, 8000):
            tracemalloc.start()
            engine = filled(groups, scores, method=method)
            sizes.append(f"{tracemalloc.get_traced_memory()[0] / groups / 1000:.1f}")
            tracemalloc.stop()
            del engine
        yield method, *sizes


def checkpoints(folder):
    engine, path = filled(1000, 6000), folder / "state"
    captured = saving.capture(intake_of(engine), {})
    # The same numbers as a Python engine would hold them, and as fifty bare arrays.
    as_lists = captured._replace(columns={k: v.tolist() for k, v in captured.columns.items()})

    def dump(value, path):
        with replacing(path) as temporary, temporary.open("wb") as file:
            pickle.dump(value, file, protocol=5)

    def load(path):
        with path.open("rb") as file:
            return pickle.load(file)

    ways = {"Engine.save and load": (partial(engine.save, path), partial(sc.Engine.load, path))}
    for name, value in ("the engine", engine), ("lists", as_lists), ("arrays", captured):
        ways[f"pickle of {name}"] = (
            partial(dump, value, folder / name),
            partial(load, folder / name),
        )
    jobs = {
        f"{name} {i}": (lambda work=work: work)
        for name in ways
        for i, work in enumerate(ways[name])
    }
    times = race(jobs)
    for name in ways:
        yield name, *(f"{1000 * times[f'{name} {index}']:.0f}" for index in range(2))


def start_up(folder):
    log = streams.regression_log(1000)
    pq.write_table(log, folder / "log.parquet")
    log.to_pandas().to_csv(folder / "log.csv", index=False)
    commands = {
        "import stream_conformal": [sys.executable, "-c", "import stream_conformal"],
        "--help": [COMMAND, "--help"],
        "run, 1,000 rows of Parquet": [COMMAND, "run", folder / "log.parquet"],
        "run, 1,000 rows of CSV": [COMMAND, "run", folder / "log.csv"],
    }
    for name, command in commands.items():
        work = partial(subprocess.run, command, check=True, capture_output=True)
        yield name, f"{race({name: lambda work=work: work})[name]:.2f}"


_RIVER = """
from river import datasets, linear_model, preprocessing
from stream_conformal.river import ConformalRegressor
model = ConformalRegressor(preprocessing.StandardScaler() | linear_model.LinearRegression())
for x, y in datasets.TrumpApproval():
    answered(model.predict_one(x, with_interval=True))
    model.learn_one(x, y)
"""
_SERVE = """
import json, os, signal, threading, urllib.request
from stream_conformal.cli import main
JSON = {"Content-Type": "application/json"}
def ask(url):
    for id in range(100):
        for event in {"id": id, "y_pred": 1.0}, {"id": id, "y": 2.0}:
            sent = url + "v1/events", json.dumps(event).encode(), JSON
            answered(urllib.request.urlopen(urllib.request.Request(*sent)).read())
    os.kill(os.getpid(), signal.SIGTERM)
class Listener(io.StringIO):
    def write(self, text):
        if text.startswith("Listening: "):
            threading.Thread(target=ask, args=[text.split()[1]]).start()
        return super().write(text)
sys.stderr = Listener()
main(["serve", "--state", "state", "--port", "0"])
"""
_COMMAND = "from stream_conformal.cli import main; main({}, standalone_mode=False); answered(0)"
_FIRST_JOBS = {
    "predict, then observe": (
        "e = sc.Engine()\nfor i in range(1000): answered(e.predict(0.0, id=i)); e.observe(i, 1.0)"
    ),
    "step": "e = sc.Engine()\nfor i in range(1000): answered(e.step(0.0, 1.0))",
    "a river loop": _RIVER,
    "process": "answered(sc.Engine().process({'y_pred': [0.0] * 1000, 'y': [1.0] * 1000}))",
    "run": _COMMAND.format(["run", "../log.parquet"]),
    "demo": _COMMAND.format(["demo"]),
    "serve": _SERVE,
    "compile": _COMMAND.format(["compile"]),
}
_TIMED = """
import atexit, io, sys, time, stream_conformal as sc
times = []
answered = lambda _: times.append(time.time())
atexit.register(lambda: print(times[0], time.time()))
"""


def first_use(folder, rounds=3):
    """Time each job in a new process with an empty cache, from its start, imports included."""
    pq.write_table(streams.regression_log(1000), folder / "log.parquet")

    def measure(job):
        with tempfile.TemporaryDirectory(dir=folder) as empty:
            caches = dict.fromkeys(("NUMBA_CACHE_DIR", "XDG_CACHE_HOME"), empty)
            start = time.time()
            result = subprocess.run(
                [sys.executable, "-c", _TIMED + job],
                cwd=empty,
                env=os.environ | caches,
                check=True,
                capture_output=True,
            )
        return [float(moment) - start for moment in result.stdout.split()[-2:]]

    for name, job in _FIRST_JOBS.items():
        yield name, *(f"{best:.1f}" for best in np.min([measure(job) for _ in range(rounds)], 0))


def large_run(folder):
    piece = streams.regression_log(1_000_000, groups=16).select(["group", "y_pred", "y"])
    with pq.ParquetWriter(folder / "large.parquet", piece.schema) as writer:
        for _ in range(50):
            writer.write_table(piece)
    # A small process of its own starts the command, since a child inherits its parent's peak.
    script = (
        "import resource, subprocess, sys, time; start = time.time();"
        "subprocess.run(sys.argv[1:], check=True, capture_output=True);"
        "print(round(time.time() - start), resource.getrusage(resource.RUSAGE_CHILDREN)[2] // 1000)"
    )
    run = [
        COMMAND,
        "run",
        folder / "large.parquet",
        "--group",
        "group",
        "--out",
        folder / "out.parquet",
    ]
    result = subprocess.run([sys.executable, "-c", script, *run], check=True, capture_output=True)
    yield "50 million Parquet rows, in and out", *result.stdout.decode().split()


SECTIONS = {
    "memory": (["KB a group", "ten scores", "full, window 1,000"], memory),
    "checkpoints": (["1,000 full groups, synced", "save, ms", "load, ms"], checkpoints),
    "start": (["start-up", "seconds"], start_up),
    "first": (["empty cache, seconds", "first answer", "whole job"], first_use),
    "large": (["run", "seconds", "peak MB"], large_run),
}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        report("Footprint", SECTIONS, sys.argv[1:], Path(name))
