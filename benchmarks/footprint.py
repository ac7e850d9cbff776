"""Memory a group, checkpoints beside pickle, and start-up times."""

import pickle
import subprocess
import sys
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

import stream_conformal as sc
from benchmarks import streams
from benchmarks.timing import begin, race, table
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


def memory():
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


if __name__ == "__main__":
    begin("Footprint")
    table(["KB a group", "ten scores", "full, window 1,000"], memory())
    with tempfile.TemporaryDirectory() as name:
        table(["1,000 full groups, synced", "save, ms", "load, ms"], checkpoints(Path(name)))
        table(["start-up", "seconds"], start_up(Path(name)))
        table(["run", "seconds", "peak MB"], large_run(Path(name)))
