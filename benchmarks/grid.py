"""Looks for cliffs: cost by interface, score, method, window, groups, batch size and input.

Cells are nanoseconds an event, with full windows and the monitor on. Arguments choose sections.
"""

import itertools
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

import stream_conformal as sc
from benchmarks import streams
from benchmarks.footprint import COMMAND
from benchmarks.peers import Idle
from benchmarks.timing import race, report
from stream_conformal.engine.methods import METHODS
from stream_conformal.engine.settings import ALL_SCORES
from stream_conformal.river import ConformalRegressor

WINDOWS = (100, 1000, 10_000, 100_000, 1_000_000)
KINDS = {
    "sliding": sc.Sliding,
    "fixed": sc.Fixed,
    "timed": sc.Timed,
    "expanding": lambda _: sc.Expanding(),
}
EVENTS, ROWS = 20_000, 300_000
LENGTHS = (30_000, 300_000, 3_000_000)
SILENT = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def log_for(score, count, **layout):
    log = streams.regression_log(count, **layout)
    if not sc.Settings(score=score).classifies:
        return log
    classes = streams.classifier_log(*streams.class_probabilities(count))
    return pa.table(
        {name: source[name] for source in (log, classes) for name in source.column_names}
    )


def process(engine, log, batch=None):
    group = "group" if "group" in log.column_names else None
    pieces = [log.slice(start, batch) for start in range(0, len(log), batch or len(log))]
    return lambda: [engine.process(piece, group=group) for piece in pieces]


def step(engine, log):
    score, events = engine.settings.score, []
    for row in log.to_pylist():
        keywords = {
            name: row.get(name) for name in ("group", "time", *getattr(score, "inputs", ()))
        }
        y_pred = {c: row[f"p_{c}"] for c in range(10)} if "p_0" in row else row["y_pred"]
        events.append((y_pred, row["y"], keywords))

    def work():
        for y_pred, y, keywords in events:
            engine.step(y_pred, y, **keywords)

    return work


def cost(drive, count, fill=1000, layout=(), **options):
    """Time `count` events on an engine that has seen `fill`, in nanoseconds an event."""
    warm = count // 10  # long enough for a band to find its width
    log = log_for(options.get("score", "absolute"), fill + warm + count, **dict(layout))

    def job():
        engine = sc.Engine(**options)
        if fill:
            process(engine, log.slice(0, fill))()
        drive(engine, log.slice(fill, warm))() if warm else None
        return drive(engine, log.slice(fill + warm))

    return 1e9 * race({"": job}, 3)[""] / count


def calibrator_cost(window, shape):
    scores = abs(streams.errors(shape, 2 * window + 5 * EVENTS))

    def work(calibrator, later):
        for score in later:
            calibrator.add(score)
            calibrator.threshold(0.1)

    def job():
        calibrator = sc.Calibrator(window)
        calibrator.extend(scores[:window])
        calibrator.threshold(0.1)
        return partial(work, calibrator, scores[window:].tolist())

    # A whole window's worth, so that the amortised work is all in it.
    return 1e9 * race({"": job}, 2)[""] / (window + 5 * EVENTS)


def river_cost(window, shape):
    log = streams.regression_log(window + 5 * EVENTS, shape)
    ys, x = (log["y"].to_numpy()[window:] - 64).tolist(), {"a": 1.0}

    def work(model):
        for y in ys:
            model.predict_one(x, with_interval=True)
            model.learn_one(x, y)

    def job():
        model = ConformalRegressor(Idle(), window=window)
        model.engine.process(log.slice(0, window))
        return partial(work, model)

    return 1e9 * race({"": job}, 3)[""] / len(ys)


def row(name, costs):
    """Spell a row of costs that are a factor of ten apart, with its steepest step."""
    costs = list(costs)
    steepest = max(later / earlier for earlier, later in itertools.pairwise(costs))
    return name, *(f"{cost:,.0f}" for cost in costs), f"{steepest:.2f}"


def both_ways(name, kind=sc.Sliding, layout=(), **options):
    for label, drive, count in ("step", step, 5 * EVENTS), ("process", process, 1_000_000):
        costs = (cost(drive, count, size, layout, window=kind(size), **options) for size in WINDOWS)
        yield row(f"{label}, {name}", costs)


def by_window():
    for shape in streams.SHAPES:
        yield row(f"Calibrator, {shape}", (calibrator_cost(size, shape) for size in WINDOWS))
        yield row(f"river, {shape}", (river_cost(size, shape) for size in WINDOWS))
        yield from both_ways(shape, layout={"shape": shape})
    for name, kind in list(KINDS.items())[1:]:
        yield from both_ways(name, kind, {"timed": name == "timed"})
    for method in list(METHODS)[1:]:
        yield from both_ways(method, method=method)


def by_score():
    for score in ALL_SCORES:
        cells = [{"method": method} for method in METHODS]
        cells += [
            {"window": kind(1000), "layout": {"timed": name == "timed"}}
            for name, kind in list(KINDS.items())[1:]
        ]
        ways = (step, EVENTS // 4), (process, ROWS // 3)
        yield (
            score,
            *(
                " / ".join(f"{cost(*way, score=score, **cell):,.0f}" for way in ways)
                for cell in cells
            ),
        )


def by_groups():
    for late in (False, True):
        layouts = [{"groups": 10**power, "late": late} for power in range(6)]
        costs = [cost(process, 2_000_000, 0, layout) for layout in layouts]
        yield row(f"process, labels {'late' if late else 'at once'}", costs)
    yield row("step", (cost(step, 10 * EVENTS, 1_000_000, {"groups": 10**p}) for p in range(6)))


def by_batch():
    variants = {
        "plain": {},
        "window 1,000,000": {"window": 1_000_000, "fill": 1_000_000},
        "1,000 groups": {"layout": {"groups": 1000}, "fill": 200_000},
        "timed": {"window": sc.Timed(1000), "layout": {"timed": True}},
        "adaptive": {"method": "adaptive"},
        "lac": {"score": "lac"},
    }
    for name, options in variants.items():
        sizes = [10**power for power in range(7 if name == "lac" else 8)]
        costs = [
            cost(partial(process, batch=size), min(500 * size, max(size, ROWS)), **options)
            for size in sizes
        ]
        cells = [f"{cost:,.0f}" for cost in costs] + ["-"] * (8 - len(costs))
        yield name, f"{cost(step, EVENTS, **options):,.0f}", *cells, row(name, costs)[-1]


def command_costs(folder, counts, options, **layout):
    """Return the costs of `run` and of `stream`, start-up included, for logs of each length."""
    runs, streamed = [], []
    for count in counts:
        log = streams.regression_log(count, **layout)
        pq.write_table(log, folder / "log.parquet")
        pl.from_arrow(log).with_row_index("id").write_ndjson(folder / "log.jsonl")
        group = ["--group", "group"] * ("group" in log.column_names)
        run = [COMMAND, "run", folder / "log.parquet", "--out", folder / "out.parquet", *group]
        for costs, command in (runs, run), (streamed, [COMMAND, "stream"]):

            def work(command=command):
                with (folder / "log.jsonl").open() as lines:
                    subprocess.run([*command, *options], stdin=lines, check=True, **SILENT)

            costs.append(1e9 * race({"": lambda work=work: work}, 1)[""] / count)
    return runs, streamed


def by_command():
    variants = {
        "plain": ([], {}),
        "window 100": (["--window", "100"], {}),
        "window 1,000,000, sorted": (["--window", "1000000"], {"shape": "sorted"}),
        "adaptive, drifting": (["--method", "adaptive"], {"shape": "drifting"}),
        "cqr, 1,000 groups, late": (["--score", "cqr"], {"groups": 1000, "late": True}),
        "100,000 groups": ([], {"groups": 100_000}),
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, (options, layout) in variants.items():
            runs, streamed = command_costs(Path(folder), LENGTHS, options, **layout)
            yield from (row(f"run, {name}", runs), row(f"stream, {name}", streamed))


SECTIONS = {
    "commands": (["rows", *(f"{count:,}" for count in LENGTHS), "steepest step"], by_command),
    "windows": (["window", *(f"{size:,}" for size in WINDOWS), "steepest step"], by_window),
    "scores": (["step / process", *METHODS, *list(KINDS)[1:]], by_score),
    "groups": (["groups", *(f"{10**power:,}" for power in range(6)), "steepest step"], by_groups),
    "batches": (
        ["rows a batch", "step", *(f"{10**p:,}" for p in range(8)), "steepest step"],
        by_batch,
    ),
}

if __name__ == "__main__":
    report("The grid, in nanoseconds an event", SECTIONS, sys.argv[1:])
