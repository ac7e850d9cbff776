"""The join on id: its speed in tables, its memory, and a backlog far past `max_pending`."""

import resource
import subprocess
import sys
import tempfile
import threading
import time
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import stream_conformal as sc

from .timing import race, report

ROWS = 1_000_000
RATE, DELAY = 2000, 3 * 3600  # predictions a second, and the seconds that each label takes


def ids(kind, numbers):
    if kind == "text":
        return pc.binary_join_element_wise(
            "order-", pa.array(numbers + 10**9).cast(pa.string()), ""
        )
    return pa.array(numbers)


def in_turn(engine, tables):
    for table in tables:
        engine.process(table)


def speed():
    rng = np.random.default_rng(0)
    y_pred, y, numbers = np.zeros(ROWS), rng.normal(size=ROWS), np.arange(ROWS)
    for kind in ("integer", "text"):
        predictions = pa.table({"id": ids(kind, numbers), "y_pred": y_pred})
        labels = pa.table({"id": predictions["id"], "y": y})
        ways = {
            "plain": [pa.table({"y_pred": y_pred, "y": y})],
            "all predictions, then all labels": [predictions, labels],
            "the same, labels shuffled": [predictions, labels.take(rng.permutation(ROWS))],
            "10,000 of each in turn": [
                table.slice(start, 10_000)
                for start in range(0, ROWS, 10_000)
                for table in (predictions, labels)
            ],
            "rows with both, checked for duplicates": [predictions.append_column("y", [y])],
        }
        times = race({n: lambda t=t: partial(in_turn, sc.Engine(), t) for n, t in ways.items()})
        plain = times.pop("plain")
        for name, seconds in times.items():
            figures = (f"{1e9 * each / ROWS:.0f}" for each in (seconds, plain))
            yield name, kind, *figures, f"{seconds / plain:.2f}"


def bytes_each(count, **options):
    """Return the most memory for each prediction at any point from half this count on."""
    engine, worst = sc.Engine(**options), 0
    sc.Engine(**options).process(pa.table({"id": ["a"], "y_pred": [0.0], "time": [1e9]}))
    tracemalloc.start()
    for end in range(10_000, count + 1, 10_000):
        numbers = np.arange(end - 10_000, end)
        engine.process({"id": ids("text", numbers), "y_pred": 0 * numbers, "time": numbers + 1e9})
        if end >= count // 2:
            worst = max(worst, tracemalloc.get_traced_memory()[0] / end)
    tracemalloc.stop()
    return worst


def memory():
    for name, options in {
        "split": {},
        "split, with max_age": {"max_age": 10**7},
        "adaptive": {"method": "adaptive"},
    }.items():
        yield name, f"{bytes_each(ROWS, **options):.0f}"


def longest_wait_during_save(engine, path):
    saver, longest = threading.Thread(target=engine.save, args=[path]), 0.0
    start = last = time.perf_counter()
    saver.start()
    while saver.is_alive():
        engine.predict(0.0)
        now = time.perf_counter()
        longest, last = max(longest, now - last), now
        time.sleep(0.001)
    return longest, time.perf_counter() - start


def run_backlog():
    """Feed nine hours of traffic, a minute at a time, and print a row of figures."""
    engine, size, rng = sc.Engine(), 60 * RATE, np.random.default_rng(0)
    for minute in range(3 * DELAY // 60):
        numbers = minute * size + np.arange(size)
        engine.process(pa.table({"id": ids("text", numbers), "y_pred": np.zeros(size)}))
        if minute >= DELAY // 60:
            due = ids("text", numbers - RATE * DELAY)
            engine.process(pa.table({"id": due, "y": rng.normal(size=size)}))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "state")
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
        engine.save(path)
        pause, whole = longest_wait_during_save(engine, path)
        saved = path.stat().st_size
    status, peak = engine.status(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    shares = f"{status.share_used:.1%}", f"{status.labels:,}", f"{status.coverage:.1%}"
    times = f"{1000 * whole:.0f}", f"{1000 * pause:.0f}"
    print(f"{RATE * DELAY:,}", *shares, before, peak, saved // 2**20, *times)


def backlog():
    # By way of a small process, since a child inherits its parent's peak memory.
    command = [sys.executable, "-c", "from benchmarks.join import run_backlog; run_backlog()"]
    yield subprocess.check_output(["sh", "-c", '"$@"; true', "sh", *command], text=True).split()


SECTIONS = {
    "speed": (["a million labels", "ids", "ns a label", "plain table, ns", "ratio"], speed),
    "memory": (["outstanding predictions", "bytes each"], memory),
    "backlog": (
        [
            "in flight",
            "share used",
            "labels learnt",
            "coverage",
            "peak MB",
            "with saves",
            "checkpoint MB",
            "save, ms",
            "longest pause, ms",
        ],
        backlog,
    ),
}

if __name__ == "__main__":
    report("The join", SECTIONS, sys.argv[1:])
