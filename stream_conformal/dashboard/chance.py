"""The range in which chance leaves a coverage, tabulated so that the page can look it up."""

import functools

import numpy as np

from ..formulas.planning import observed_range

LABELS = np.unique(np.geomspace(1, 1e9, 64).round())
"""The counts of labels at which it is given."""


@functools.lru_cache(maxsize=256)
def around(target: float, scores: float) -> dict[str, object]:
    """Return the 95% range at each of `LABELS`, given the `lasting_scores`."""
    ends = observed_range(np.array(target), np.array(scores), LABELS)
    low, high = (end.round(5).tolist() for end in ends)
    return {"target": target, "low": low, "high": high}
