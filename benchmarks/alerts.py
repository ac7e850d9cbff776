"""The engine's alerts on real logs with faults put into them, beside the chunk rule.

Usage: python -m benchmarks.alerts FOLDER [FOLDER ...] [SECTION ...]

A FOLDER holds Parquet logs with `y_pred` and `y`, such as those of `benchmarks.further_logs`. The
sections are `faults`, `gross`, `flights`, `carrier`, `healthy` and `fast`; the default is all.
"""

import sys
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

import stream_conformal as sc
from benchmarks import faults
from benchmarks.timing import report

MILLION = 1_000_000


def pages(log, method="adaptive", **options):
    heard = []
    engine = sc.Engine(method=method, alert_callback=heard.append)
    engine.process(log, **options)
    engine.flush()
    return heard


def rule(log, method="adaptive"):
    return [alert.predictions - 1 for alert in pages(log, method)]


def kinds(alerts):
    counts = Counter(alert.kind for alert in alerts)
    return ", ".join(f"{count} {kind}" for kind, count in counts.most_common()) or "none"


def lasting_faults(folders):
    rules = rule, partial(rule, method="split"), faults.chunk_rule
    for folder in folders:
        scores = []
        for name, log in faults.load(folder).items():
            scores.append([faults.score(each, log) for each in rules])
            yield name, *(f"{figure:.2f}" for score in scores[-1] for figure in score)
        means = map(faults.mean, zip(*scores, strict=True))
        yield f"**{folder.name}**", *(f"{figure:.2f}" for score in means for figure in score)


def unlabelled_rule(log):
    return rule(pa.table({"y_pred": log["y_pred"], "id": np.arange(len(log))}))


GROSS = {
    "errors x10": (rule, lambda y_pred, y, *_: (y - 10 * (y - y_pred), y)),
    "frozen": (unlabelled_rule, lambda y_pred, y, *_: (0 * y_pred + y_pred[0], y)),
    "x100": (unlabelled_rule, lambda y_pred, y, *_: (100 * y_pred, y)),
    "/60": (unlabelled_rule, lambda y_pred, y, *_: (y_pred / 60, y)),
    "x1.8 + 32": (unlabelled_rule, lambda y_pred, y, *_: (1.8 * y_pred + 32, y)),
}


def gross_faults(folders):
    """The median delay in events. Faults in the predictions get no labels to help them."""
    for folder in folders:
        for name, log in faults.load(folder).items():
            waits = ([*faults.delays(each, log, fault)] for each, fault in GROSS.values())
            yield name, *(f"{np.median(each):.0f}" for each in waits)


def flights(folders):
    """A year of flights by carrier, with labels on landing. A day runs from 04:00 in New York."""

    def days(times):
        local = pc.local_timestamp(times.cast(pa.timestamp("us", "America/New_York")))
        return (local.to_numpy(zero_copy_only=False) - np.timedelta64(4, "h")).astype("M8[D]")

    for path in (path for folder in folders for path in folder.glob("flights.parquet")):
        log = pq.read_table(path)
        dates, day = np.unique(days(log["time"].combine_chunks()), return_inverse=True)
        errors = np.abs(log["y"].to_numpy() - log["y_pred"].to_numpy())
        worst = dates[np.argsort(-np.bincount(day, errors) / np.bincount(day))[:10]]
        for method in ("adaptive", "split"):
            alerts = pages(log, method, group="carrier")
            found = np.isin(worst, days(pa.array([alert.start for alert in alerts])))
            yield method, len(dates) // 7, len(alerts), kinds(alerts), found.sum()
            alerts = pages(log, method, context=["carrier", "origin"])
            found = np.isin(worst, days(pa.array([alert.start for alert in alerts])))
            yield f"{method}, as context", len(dates) // 7, len(alerts), kinds(alerts), found.sum()


def one_carrier(folders):
    """90 minutes are added to one carrier's labels from each of ten rows on, with no groups."""
    for path in (path for folder in folders for path in folder.glob("flights.parquet")):
        log = pq.read_table(path)
        is_sick, waits = pc.equal(log["carrier"], "WN").to_numpy(), []
        for start in range(20_000, 320_000, 30_000):
            hit = is_sick & (np.arange(len(log)) >= start)
            y = pa.array(log["y"].to_numpy() + 90 * hit)
            faulty = log.drop_columns("y").append_column("y", y)[: start + 5000]
            alerts = pages(faulty, context=["carrier", "origin"])
            rows = [alert.predictions for alert in alerts if alert.slice == ("carrier", "WN")]
            waits.append(min((hit[:row].sum() for row in rows if row > start), default=np.inf))
        yield f"{is_sick.mean():.1%}", ", ".join(map(str, waits))


ERRORS = {
    "normal": lambda rng: rng.normal(size=MILLION),
    "t3": lambda rng: rng.standard_t(3, MILLION),
    "lognormal": lambda rng: rng.lognormal(size=MILLION) - 1,
    "90% zero": lambda rng: rng.exponential(size=MILLION) * (rng.random(MILLION) < 0.1),
}


def healthy(_):
    """Pages in two streams of a million independent labels, one under each method, with context."""
    rng, shops = np.random.default_rng(0), pa.array([f"shop {n}" for n in range(50)])
    context = {f"number {n}": rng.random(MILLION) for n in range(10)}
    context |= {f"shop {n}": shops.take(rng.integers(50, size=MILLION)) for n in range(10)}
    for name, draw in ERRORS.items():
        found = []
        for groups in (1, 30, 10_000):
            alerts = []
            for method in ("adaptive", "split"):
                group = rng.integers(groups, size=MILLION)
                scales = (2.0 ** rng.integers(11, size=groups))[group]
                y_pred = scales * np.round(rng.normal(10, 2, MILLION) * 1024) / 1024
                log = {"y_pred": y_pred, "y": y_pred + scales * draw(rng), "group": group}
                alerts += pages(pa.table(log | context), method, group="group", context=[*context])
            found.append(kinds(alerts))
        yield name, *found


def fast(folders):
    """The logs in random order, end to end, for an hour at 2,000 events a second."""
    logs = [log for folder in folders for log in faults.load(folder).values()]
    parts = [np.array([log["y_pred"], log["y"]], float) for log in logs]
    parts = [part / np.abs(part[1] - part[0]).mean() for part in parts]
    rng, count, chosen = np.random.default_rng(0), 2000 * 3600, []
    while sum(part.shape[1] for part in chosen) < count:
        chosen.append(parts[rng.integers(len(parts))])
    y_pred, y = np.hstack(chosen)[:, :count]
    log = {"y_pred": y_pred, "y": y}
    yield len(pages(pa.table(log))), len(pages(pa.table(log | {"time": np.arange(count) / 2000})))


SECTIONS = {
    "faults": (
        ["log", "adaptive: pages", "caught", "split: pages", "caught", "chunks: pages", "caught"],
        lasting_faults,
    ),
    "gross": (["log", *GROSS], gross_faults),
    "flights": (["method", "weeks", "pages", "kinds", "of the ten worst days"], flights),
    "carrier": (["its share", "its flights until a page names it"], one_carrier),
    "healthy": (["errors", "1 group", "30", "10,000"], healthy),
    "fast": (["pages without times", "with times"], fast),
}

if __name__ == "__main__":
    folders = [Path(name) for name in sys.argv[1:] if name not in SECTIONS]
    if not folders:
        sys.exit(__doc__)
    report("Alerts", SECTIONS, [name for name in sys.argv[1:] if name in SECTIONS], folders)
