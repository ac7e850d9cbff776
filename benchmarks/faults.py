"""Real logs with lasting faults put into them, and the score of any rule that pages."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

FEWEST_ROWS, MOST_ROWS = 5000, 30_000
WARM_UP, EARLIEST_FAULT, DEADLINE, TRIALS = 3000, 3200, 500, 20
CHUNK, REFERENCE_CHUNKS = 200, 15

Rule = Callable[[pa.Table], Iterable[int]]
"""Reads `y_pred`, `y` and any `time` in order, and returns the rows at which it pages."""

Fault = Callable[[np.ndarray, np.ndarray, float, np.random.Generator], tuple[np.ndarray, ...]]
"""Turns predictions and labels into faulty ones, given the mean size of the earlier errors."""

FAULTS: dict[str, Fault] = {
    "doubled": lambda y_pred, y, usual, rng: (y - 2 * (y - y_pred), y),
    "tripled": lambda y_pred, y, usual, rng: (y - 3 * (y - y_pred), y),
    "biased": lambda y_pred, y, usual, rng: (y_pred + 2 * usual, y),
    "noisy": lambda y_pred, y, usual, rng: (y_pred + 2 * usual * rng.normal(size=len(y)), y),
    "wilder labels": lambda y_pred, y, usual, rng: (y_pred, y_pred + 3 * (y - y_pred)),
}


class Score(NamedTuple):
    pages: float
    """For each 10,000 labels of the untouched log. Some are real incidents."""
    caught: float
    """The share of faults that were followed by a page within the deadline."""


def load(folder: Path) -> dict[str, pa.Table]:
    """Return the start of each long regression log, in the order in which its labels came."""
    logs = {}
    for path in sorted(folder.glob("*.parquet")):
        log = pq.read_table(path)
        if "y_pred" not in log.column_names or len(log) < FEWEST_ROWS:
            continue
        if "label_time" in log.column_names:
            log = log.sort_by("label_time").drop_columns("time")
            log = log.rename_columns({"label_time": "time"})
        columns = [name for name in ("y_pred", "y", "time") if name in log.column_names]
        logs[path.stem] = log.select(columns).slice(0, MOST_ROWS)
    return logs


def inject(log: pa.Table, fault: Fault, start: int, seed: int = 0) -> pa.Table:
    """Return the log with a fault from row `start` on, cut at the deadline."""
    log = log.slice(0, start + DEADLINE)
    y_pred, y = (log[name].to_numpy().astype(float) for name in ("y_pred", "y"))
    usual = np.abs(y - y_pred)[:start].mean()
    rng = np.random.default_rng([seed, start])
    y_pred[start:], y[start:] = fault(y_pred[start:], y[start:], usual, rng)
    return pa.table({name: log[name] for name in log.column_names} | {"y_pred": y_pred, "y": y})


def starts(log: pa.Table, seed: int = 0, count: int = TRIALS) -> list[int]:
    rng = np.random.default_rng([seed, len(log)])
    return sorted(rng.integers(EARLIEST_FAULT, len(log) - DEADLINE, count).tolist())


def delays(rule: Rule, log: pa.Table, fault: Fault, seed: int = 0) -> Iterator[float]:
    """Yield, for each trial, the faulty rows up to the first page; infinity if none came."""
    for start in starts(log, seed):
        pages = rule(inject(log, fault, start, seed))
        yield min((row - start + 1 for row in pages if row >= start), default=np.inf)


def score(rule: Rule, log: pa.Table, seed: int = 0) -> Score:
    pages = sum(row >= WARM_UP for row in rule(log))
    waits = [wait for fault in FAULTS.values() for wait in delays(rule, log, fault, seed)]
    return Score(10_000 * pages / (len(log) - WARM_UP), fmean(wait <= DEADLINE for wait in waits))


def mean(scores: Iterable[Score]) -> Score:
    """Average over logs, so that a long one counts no more than a short one."""
    return Score(*map(fmean, zip(*scores, strict=True)))


def chunk_rule(log: pa.Table) -> list[int]:
    """Page when a chunk's mean error rises past the first chunks' mean plus three deviations."""
    errors = np.abs(log["y"].to_numpy() - log["y_pred"].to_numpy())
    chunks = errors[: len(errors) // CHUNK * CHUNK].reshape(-1, CHUNK).mean(axis=1)
    reference = chunks[:REFERENCE_CHUNKS]
    above = chunks > reference.mean() + 3 * reference.std()
    above[:REFERENCE_CHUNKS] = False
    rises = np.flatnonzero(above[1:] & ~above[:-1]) + 1
    return ((rises + 1) * CHUNK - 1).tolist()
