"""`run` on a file, in and out, beside pyarrow's own read and write with `process` between them.

    python -m benchmarks.files [parquet] [text] [commands] [--rounds N]

In `parquet` and `text` both sides run in this process, so neither pays for starting Python or for
imports. In `commands` each side is a new process, so both do. pyarrow has no writer for JSON Lines,
so there polars writes. Both sides sync the file that they wrote.
"""

import argparse
import contextlib
import inspect
import io
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from stream_conformal.cli import main

from . import timing

SHAPES = {
    "plain": [],
    "text ids": ["id"],
    "100 groups": ["shop"],
    "times": ["time", "label_time"],
    "times, shuffled": ["time", "label_time"],
    "ids, groups, times": ["id", "shop", "time", "label_time"],
}
"""The columns of each log, beside y_pred and y."""


def make_log(shape: str, count: int) -> pa.Table:
    random = np.random.default_rng(0)
    y_pred = random.normal(50, 10, count)
    time = np.datetime64("2024-01-01", "us") + random.integers(1, 10**7, count).cumsum()
    columns = {
        "y_pred": y_pred,
        "y": y_pred + random.normal(size=count),
        "id": np.char.add("order-", np.arange(count).astype(str)),
        "shop": np.char.add("shop-", random.integers(0, 100, count).astype(str)),
        "time": time,
        "label_time": time + random.integers(1, 10**9, count),
    }
    log = pa.table({name: columns[name] for name in ["y_pred", "y", *SHAPES[shape]]})
    return log.take(random.permutation(count)) if "shuffled" in shape else log


def write(table, path):
    if path.endswith(".parquet"):
        import pyarrow.parquet

        pyarrow.parquet.write_table(table, path)
    elif path.endswith(".csv"):
        import pyarrow.csv

        pyarrow.csv.write_csv(table, path)
    else:
        import polars

        polars.from_arrow(table).write_ndjson(path)


def by_hand(path, out, group=None):
    """What a user would write in place of `run`. It holds the whole log in memory."""
    import os

    import stream_conformal as sc

    if path.endswith(".parquet"):
        import pyarrow.parquet

        table = pyarrow.parquet.ParquetFile(path).read()  # sooner than read_table
    elif path.endswith(".csv"):
        import pyarrow.csv

        table = pyarrow.csv.read_csv(path)
    else:
        import pyarrow.json

        table = pyarrow.json.read_json(path)
    write(sc.Engine().process(table, group=group), out)
    file = os.open(out, os.O_RDWR)
    os.fsync(file)
    os.close(file)


def run(*arguments: str) -> None:
    with contextlib.redirect_stdout(io.StringIO()):
        main(["run", *arguments], standalone_mode=False)


def _python(*arguments: str) -> None:
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)


def ratios(
    formats: Sequence[str], shapes: Sequence[str], sizes: Sequence[int], apart: bool, rounds: int
) -> Iterator[list[str]]:
    script = f"{inspect.getsource(write)}\n{inspect.getsource(by_hand)}\n"
    script += "import sys; by_hand(*sys.argv[1:])"
    for format, shape, count in ((f, s, n) for f in formats for s in shapes for n in sizes):
        with tempfile.TemporaryDirectory() as folder:
            path, out = (str(Path(folder, f"{name}.{format}")) for name in ("log", "out"))
            write(make_log(shape, count), path)
            group = ["shop"] if "shop" in SHAPES[shape] else []
            options = [path, "--out", out, *(f"--group={name}" for name in group)]
            ours, theirs = partial(run, *options), partial(by_hand, path, out, *group)
            if apart:
                ours = partial(_python, "-m", "stream_conformal.cli", "run", *options)
                theirs = partial(_python, "-c", script, path, out, *group)
            jobs = {"run": lambda work=ours: work, "by hand": lambda work=theirs: work}
            best = timing.race(jobs, rounds)
        times = [f"{1000 * seconds:,.1f}" for seconds in best.values()]
        yield [format, shape, f"{count:,}", *times, f"{best['run'] / best['by hand']:.2f}"]


_HEADER = ["Format", "Log", "Rows", "`run`, ms", "pyarrow and `process`, ms", "Ratio"]
_ENDS = ["plain", "ids, groups, times"]

SECTIONS: dict[str, timing.Section] = {
    "parquet": (_HEADER, partial(ratios, ["parquet"], SHAPES, [1000, 100_000, 2_000_000], False)),
    "text": (_HEADER, partial(ratios, ["csv", "jsonl"], _ENDS, [1000, 500_000], False)),
    "commands": (_HEADER, partial(ratios, ["parquet"], _ENDS, [1000, 2_000_000], True)),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="|".join(SECTIONS))
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    timing.report("Files", SECTIONS, arguments.sections, arguments.rounds)
