"""`adaptive` with context on shuffled tables, beside two peers whose models were trained offline.

Usage: python -m benchmarks.context FOLDER [SECTION ...]

FOLDER/context holds Parquet tables with `y_pred` and `y`; the other columns are context. A table
may bring its peers' outputs as `y_scale`, `y_low` and `y_high`. A ratio is a mean interval score at
alpha 0.1 over that of `split`, after the first 2,000 rows.
"""

import sys
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import pandas as pd
import pyarrow as pa

import stream_conformal as sc
from benchmarks.quality import interval_scores
from benchmarks.timing import race, report

ALPHA, SKIPPED, SMALLEST_SLICE = 0.1, 2000, 300
NOT_CONTEXT = "y_pred", "y", "y_scale", "y_low", "y_high"
RECORDED_PEERS = {"delays": 0.858, "deliveries": 0.896, "diamonds": 0.593, "wages": 0.874}
"""The better peer's ratio, for the tables that do not bring their peers' outputs."""


def answer(log: pd.DataFrame, context=(), **options) -> pd.DataFrame:
    engine = sc.Engine(alpha=ALPHA, monitor=False, **options)
    return engine.process(log, context=list(context)).to_pandas()[SKIPPED:]


def score(rows: pd.DataFrame) -> float:
    return interval_scores(rows.y, rows.lower, rows.upper, ALPHA).mean()


def worst_slice(rows: pd.DataFrame, columns: list[str]) -> float:
    """The lowest coverage among categories, and fifths of each number and of the prediction."""
    coverages = []
    for name in [*columns, "y_pred"]:
        values = rows[name]
        if pd.api.types.is_numeric_dtype(values) and values.nunique() > 5:
            values = pd.qcut(values, 5, duplicates="drop")
        slices = rows.covered.astype(float).groupby(values, observed=True).agg(["mean", "size"])
        coverages += slices["mean"][slices["size"] >= SMALLEST_SLICE].tolist()
    return min(coverages)


def noise(count: int, columns: int) -> dict[str, np.ndarray]:
    """Numbers and categories by turns."""
    rng = np.random.default_rng(0)
    return {
        f"noise_{each}": rng.integers(2 + 2 * each, size=count).astype(str).astype(object)
        if each % 2
        else rng.normal(size=count)
        for each in range(columns)
    }


def by_table(folder):
    figures = []
    for path in sorted(folder.glob("context/*.parquet")):
        log = pd.read_parquet(path)
        columns, useless = [name for name in log if name not in NOT_CONTEXT], noise(len(log), 20)
        split, ours = answer(log), answer(log, columns, method="adaptive")
        peer = RECORDED_PEERS.get(path.stem, np.nan)
        if "y_scale" in log:
            peer = min(score(answer(log, score=name)) for name in ("scaled", "cqr")) / score(split)
        noisy = answer(log.assign(**useless), [*columns, *useless], method="adaptive")
        ratios = [score(each) / score(split) for each in (answer(log, method="adaptive"), ours)]
        figures.append([peer, *ratios, score(noisy) / score(ours)])
        worst = (worst_slice(each, columns) for each in (split, ours))
        yield path.stem, *(f"{each:.3f}" for each in (*figures[-1], *worst))
    yield "mean", *(f"{geometric_mean(each):.3f}" for each in zip(*figures, strict=True)), "", ""


def cost(folder, count=200_000):
    rng, columns = np.random.default_rng(1), noise(count, 5)
    log = pd.DataFrame({"y_pred": rng.normal(size=count), "y": rng.normal(size=count)})
    logs = log, log.assign(time=60 * np.arange(count)), log.assign(**columns)
    log, timed, in_context = map(pa.Table.from_pandas, logs)
    engine = partial(sc.Engine, method="adaptive")
    times = race(
        {
            "nothing": lambda: partial(engine().process, log),
            "a time": lambda: partial(engine().process, timed),
            "five columns": lambda: partial(engine().process, in_context, context=list(columns)),
            "three levels": lambda: partial(engine(alphas=[0.5, 0.05]).process, log),
        }
    )
    for name, seconds in times.items():
        yield name, f"{1e9 * seconds / count:.0f}", f"{seconds / times['nothing']:.2f}"


RATIOS = ["better peer", "no context", "context", "cost of 20 noise columns"]
SECTIONS = {
    "tables": (["table", *RATIOS, "worst slice of split", "with context"], by_table),
    "cost": (["adaptive with", "ns a row", "over nothing"], cost),
}

if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    report("Context", SECTIONS, sys.argv[2:], Path(sys.argv[1]))
