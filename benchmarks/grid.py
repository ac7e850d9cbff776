"""Looks for cliffs: cost by feature, interface, score, method, window, groups and batch size.

python -m benchmarks.grid [SECTION ...] [--only TEXT]

Cells are nanoseconds a row unless the header says otherwise: processor time within Python, and
elapsed time for the commands. `--only` keeps the rows whose names
hold the text.
"""

import argparse
import functools
import gc
import itertools
import tempfile
import time
from functools import partial
from pathlib import Path

import pyarrow as pa

import stream_conformal as sc
from benchmarks import interfaces, streams
from benchmarks.features import FEATURES
from benchmarks.interfaces import events, tables
from benchmarks.timing import race, report
from stream_conformal.engine.methods import METHODS
from stream_conformal.engine.settings import ALL_SCORES

WINDOWS = (100, 1000, 10_000, 100_000, 1_000_000)
GROUPS = (1, 10, 100, 1000, 10_000, 100_000)
BATCHES = (1, 10, 100, 1000, 10_000, 100_000, 1_000_000)
LENGTHS = (10_000, 100_000, 1_000_000)
KINDS = {"fixed": sc.Fixed, "timed": sc.Timed, "expanding": lambda _: sc.Expanding()}
EVENTS, ROWS, SWEEPS = 20_000, 300_000, 3


@functools.lru_cache(1)
def log_for(classifies, count, **layout):
    log = streams.regression_log(count, **layout)
    if not classifies:
        return log
    classes = streams.classifier_log(*streams.class_probabilities(count))
    return pa.table({name: each[name] for each in (log, classes) for name in each.column_names})


def best(job, count, rounds=2):
    return 1e9 * race({"": job}, rounds, time.process_time)[""] / count


def cost(drive, count, fill=1000, layout=(), rounds=2, **options):
    """Time `count` rows on an engine that has seen `fill`."""
    warm = count // 10 if fill else 0  # long enough for a band to find its width
    classifies = sc.Settings(score=options.get("score", "absolute")).classifies
    log = log_for(classifies, fill + warm + count, **dict(layout))

    def job():
        engine = sc.Engine(**options)
        if fill:
            tables(engine, log.slice(0, fill))()
        if warm:
            drive(engine, log.slice(fill, warm))()
        return drive(engine, log.slice(fill + warm))

    return best(job, count, rounds)


def spelt(costs):
    return [f"{cost:,.0f}" for cost in costs]


def with_steepest(costs):
    """Spell costs at sizes that are a factor of ten apart, and the largest rise between two."""
    costs = list(costs)
    return [*spelt(costs), f"{max(b / a for a, b in itertools.pairwise(costs)):.2f}"]


def swept(measure, sizes):
    """Return the best cost at each size. They take turns, so that a slow spell is not growth."""
    sweeps = [[measure(size) for size in sizes] for _ in range(SWEEPS)]
    return with_steepest(map(min, *sweeps))


def along(measure, sizes):
    return partial(swept, measure, sizes)


def in_python(feature):
    log, context = feature.log(LENGTHS[-1]), feature.context

    def warmed(make_feed, warm, count):
        def job():
            feed = make_feed()
            feed(log.slice(0, warm))()
            return feed(log.slice(warm, count))

        return best(job, count)

    def with_engine(drive, **keywords):
        return lambda: partial(drive, sc.Engine(**feature.options), context=context, **keywords)

    def with_river():
        model = interfaces.wrapper_for(log, context, **feature.options)
        return partial(interfaces.river_loop, model, context=context)

    def whole(length):
        return best(lambda: with_engine(tables)()(log.slice(0, length)), length, 1)

    small = [
        warmed(with_engine(events), 2000, 5000),
        warmed(with_river, 2000, 5000),
        warmed(with_engine(tables, batch=100), 2000, 10_000),
    ]
    return [*spelt(small), *swept(whole, LENGTHS)]


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def in_commands(feature):
    few, many, lines = 1000, 500_000, 30_000
    log = feature.log(many)
    flags = feature.flags(log)
    with tempfile.TemporaryDirectory() as folder:
        runs = (interfaces.run(flags, log.slice(0, length), Path(folder)) for length in (few, many))
        short, long = (min(seconds(run), seconds(run)) for run in runs)
    cells = [f"{short:.2f}", f"{long:.2f}"]
    for interface, batch in (interfaces.stream, lines), (interfaces.serve, 1000):
        with interface(flags) as feed:
            feed(log.slice(0, 2000), 1000)()
            feed(log.slice(2000, 100), 1)()
            lone = seconds(feed(log.slice(2100, 200), 1)) / 200
            together = seconds(feed(log.slice(2300, lines), batch)) / lines
        cells += [f"{1e6 * lone:,.0f}", f"{1e9 * together:,.0f}"]
    return cells


def by_feature(measure):
    return {name: partial(measure, feature) for name, feature in FEATURES.items()}


def calibrator_cost(shape, window):
    count = min(window, 200_000) + EVENTS
    scores = abs(streams.errors(shape, window + count))

    def work(calibrator, later):
        for score in later:
            calibrator.add(score)
            calibrator.threshold(0.1)

    calibrator = sc.Calibrator(window)
    calibrator.extend(scores[:window])
    calibrator.threshold(0.1)
    return best(lambda: partial(work, calibrator, scores[window:].tolist()), count, 1)


def river_cost(shape, window):
    log = log_for(False, window + EVENTS, shape=shape)

    def job():
        model = interfaces.wrapper_for(log, window=window)
        model.engine.process(log.slice(0, window))
        return interfaces.river_loop(model, log.slice(window))

    return best(job, EVENTS, 1)


def by_window():
    variants = {shape: (sc.Sliding, {"layout": {"shape": shape}}) for shape in streams.SHAPES}
    variants |= {
        name: (kind, {"layout": {"timed": name == "timed"}}) for name, kind in KINDS.items()
    }
    variants |= {method: (sc.Sliding, {"method": method}) for method in list(METHODS)[1:]}
    variants["two more alphas"] = sc.Sliding, {"alphas": [0.5, 0.05]}

    def measure(drive, count, kind, options, size):
        return cost(drive, count, size, rounds=1, window=kind(size), **options)

    rows = {}
    for shape in ("steady", "drifting"):
        rows[f"Calibrator, {shape}"] = along(partial(calibrator_cost, shape), WINDOWS)
        rows[f"river, {shape}"] = along(partial(river_cost, shape), WINDOWS)
    for name, variant in variants.items():
        rows[f"step, {name}"] = along(partial(measure, events, EVENTS, *variant), WINDOWS)
        rows[f"process, {name}"] = along(partial(measure, tables, ROWS, *variant), WINDOWS)
    return rows


def by_score():
    def measure(score):
        ways = (events, 2000), (tables, 30_000)
        return [
            " / ".join(spelt(cost(*way, score=score, method=method) for way in ways))
            for method in METHODS
        ]

    return {score: partial(measure, score) for score in ALL_SCORES}


def by_groups():
    def from_empty(late, groups):
        cost(tables, 100_000, 0, {"late": late}, 1)  # so that the code is loaded
        return cost(tables, 1_000_000, 0, {"groups": groups, "late": late}, 1)

    def stepping(groups):
        return cost(events, 5 * EVENTS, 1_000_000, {"groups": groups}, 1)

    return {
        "process, labels at once": along(partial(from_empty, False), GROUPS),
        "process, labels late": along(partial(from_empty, True), GROUPS),
        "step": along(stepping, GROUPS),
    }


def by_batch():
    variants = {
        "defaults": {},
        "1,000 groups": {"layout": {"groups": 1000}, "fill": 200_000},
        "timed": {"window": sc.Timed(1000), "layout": {"timed": True}},
        "lac": {"score": "lac"},
    }

    def measure(options, size):
        count = min(200 * size, max(size, ROWS))
        return cost(partial(tables, batch=size), count, rounds=1, **options)

    return {name: along(partial(measure, each), BATCHES) for name, each in variants.items()}


def sizes(title, values):
    return [title, *spelt(values), "steepest step"]


IN_PYTHON = ["feature", "events", "river", "tables of 100", *sizes("", LENGTHS)[1:]]
IN_COMMANDS = ["feature", "run of 1,000, s", "of 500,000, s", "stream, lone, us", "stream"]
SECTIONS = {
    "python": (IN_PYTHON, partial(by_feature, in_python)),
    "commands": ([*IN_COMMANDS, "serve, lone, us", "serve"], partial(by_feature, in_commands)),
    "windows": (sizes("window", WINDOWS), by_window),
    "scores": (["step / process", *METHODS], by_score),
    "groups": (sizes("groups", GROUPS), by_groups),
    "batches": (sizes("rows a batch", BATCHES), by_batch),
}


def measured(rows, only):
    return ([name, *measure()] for name, measure in rows().items() if only in name)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=", ".join(SECTIONS))
    parser.add_argument("--only", default="")
    arguments = parser.parse_args()
    sections = {
        name: (header, partial(measured, rows)) for name, (header, rows) in SECTIONS.items()
    }
    gc.freeze()  # or each collection between rounds would walk all that has been imported
    report("The grid", sections, arguments.sections, arguments.only)
