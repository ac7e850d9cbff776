"""How good a method's intervals are on a log."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

import stream_conformal as sc

SKIPPED, STRETCH, ERRORS_KEPT = 200, 200, 1000


class Quality(NamedTuple):
    score: float
    coverage: float
    worst_stretch: float
    unbounded: int
    group_coverage: pd.DataFrame


def interval_scores(y: pd.Series, lower: pd.Series, upper: pd.Series, alpha: float) -> pd.Series:
    """Return each width + 2 / alpha * distance outside."""
    return upper - lower + 2 / alpha * (np.maximum(lower - y, 0) + np.maximum(y - upper, 0))


def judge(log: pa.Table, alpha: float, group: str | None = None, context=(), **options) -> Quality:
    """Judge all but each series' first rows. An open end stops at the largest recent error."""
    engine = sc.Engine(alpha=alpha, monitor=False, **options)
    rows = engine.process(log, group=group, context=list(context)).to_pandas()
    keys = rows[group] if group else pd.Series(0, rows.index)
    errors = (rows.y - rows.y_pred).abs().groupby(keys)
    reach = errors.transform(lambda sizes: sizes.rolling(ERRORS_KEPT, 1).max().shift())
    lower = rows.lower.where(np.isfinite(rows.lower), rows.y_pred - reach)
    upper = rows.upper.where(np.isfinite(rows.upper), rows.y_pred + reach)

    judged = errors.cumcount() >= SKIPPED
    covered = rows.covered.astype(float)[judged].groupby(keys)
    return Quality(
        score=interval_scores(rows.y, lower, upper, alpha)[judged].mean(),
        coverage=rows.covered[judged].mean(),
        worst_stretch=covered.apply(lambda hits: hits.rolling(STRETCH).mean().min()).mean(),
        unbounded=int(np.isinf(rows.upper - rows.lower)[judged].sum()),
        group_coverage=covered.agg(["mean", "size"]),
    )
