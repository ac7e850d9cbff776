"""`adaptive` at 80 and 95% in one pass, beside statsforecast's conformal bands.

Usage: python -m benchmarks.panels FOLDER

FOLDER/panels holds cross-validation frames with `y_pred`. Those rows are judged that have the
peer's `peer-lo-80` and so on. A ratio is the mean of interval score / `unit`, over the peer's.
"""

import sys
from pathlib import Path
from statistics import fmean, geometric_mean

import numpy as np
import pandas as pd

import stream_conformal as sc
from benchmarks.quality import interval_scores
from benchmarks.timing import report

LEVELS = {80: (0.2, "lower", "upper"), 95: (0.05, "lower_95", "upper_95")}


def measure(frame: pd.DataFrame) -> tuple[list[float], list[float], int]:
    """Return the ratios, our and the peer's coverage, and the last cutoff with an open band."""
    engine = sc.Engine(method="adaptive", alpha=0.2, alphas=[0.05], monitor=False)
    rows = engine.process(frame, group="unique_id", time="cutoff", target_time="ds").to_pandas()
    judged, ratios, coverages = rows.dropna(subset="peer-lo-80"), [], []
    for percent, (alpha, *ours) in LEVELS.items():
        scores = []
        for lower, upper in ours, (f"peer-lo-{percent}", f"peer-hi-{percent}"):
            ends = judged[lower], judged[upper]
            scores.append((interval_scores(judged.y, *ends, alpha) / judged.unit).mean())
            coverages.append(judged.y.between(*ends).mean())
        ratios.append(scores[0] / scores[1])
    is_unbounded = np.isinf(rows.upper_95 - rows.lower_95)
    return ratios, coverages, int(rows.cutoff.rank(method="dense")[is_unbounded].max())


def by_panel(folder):
    paths = sorted(folder.glob("panels/*.parquet"))
    results = {path.stem: measure(pd.read_parquet(path)) for path in paths}
    ratios, coverages, lasts = zip(*results.values(), strict=True)
    results["mean"] = (
        [geometric_mean(each) for each in zip(*ratios, strict=True)],
        [fmean(each) for each in zip(*coverages, strict=True)],
        max(lasts),
    )
    for name, (ratio, coverage, last) in results.items():
        yield name, *(f"{each:.3f}" for each in (*ratio, *coverage)), last


COVERAGES = ["coverage at 80", "the peer's", "at 95", "the peer's"]
HEADER = ["panel", "ratio at 80", "at 95", *COVERAGES, "last unbounded cutoff"]

if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    report("Panels", {"panels": (HEADER, by_panel)}, (), Path(sys.argv[1]))
