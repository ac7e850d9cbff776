"""The adaptive method, from version 2 to 3.

Its regression gained two features, and the means of all lanes' coefficients and thresholds became
a regression and running quantiles of their own.
"""

import math
from statistics import NormalDist

import numpy as np

from ...schema import Columns, Saved

_OLD_FEATURES, _FEATURES = 7, 9
_MOST_LESSONS = 1000.0  # that the old means are taken to be worth


def upgrade(saved: Saved) -> None:
    settings, columns = saved.values["settings"], saved.columns
    if settings["method"]["kind"] != "adaptive":
        return
    for name in "lane.method.fit.moments", "lane.method.fit.coefficients", "entry.memo.features":
        columns[name] = _padded(columns[name], 1)
    columns["lane.method.fit.gram"] = _padded(columns["lane.method.fit.gram"], 2)
    columns["entry.memo.time"] = np.full(len(columns["entry.key"]), -np.inf)
    if columns["core.shared.sizes"].any():
        _pool(columns, settings["alpha"])


def _padded(column: np.ndarray, axes: int) -> np.ndarray:
    table = column.reshape(-1, *[_OLD_FEATURES] * axes)
    return np.pad(table, [(0, 0), *[(0, _FEATURES - _OLD_FEATURES)] * axes]).ravel()


def _pool(columns: Columns, alpha: float) -> None:
    lessons = np.minimum(columns["core.shared.lessons"], _MOST_LESSONS)
    coefficients = _padded(columns["core.shared.coefficients"], 1)
    # Only the lower tail of two ever had a threshold.
    thresholds = columns["core.shared.thresholds"]
    tails = 2 if thresholds[1] else 1
    normal = -NormalDist().inv_cdf(alpha / tails) * math.sqrt(math.pi / 2)
    if lessons.any():
        columns["core.shared.offsets"][:tails] = thresholds[:tails] - normal
    salts = columns["lane.salt"][columns["lane.seen"] > 0]
    shared = {
        "lanes": [len(salts)],
        "newest": salts[-1:] if len(salts) else [0],
        "signed": [columns["lane.method.signed"].any()],
        "scores": lessons,
        "fit.coefficients": coefficients,
        "fit.moments": lessons * coefficients,
        "fit.gram": lessons * np.eye(_FEATURES).ravel(),
    }
    columns |= {f"core.shared.{name}": np.array(values, float) for name, values in shared.items()}
