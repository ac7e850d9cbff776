"""The thresholds that `adaptive` shares among groups, when its levels change."""

import numpy as np

from ...checkpoint.schema import Saved
from ...kernel.methods import adaptive
from .change import Change

_OFFSETS = "core.shared.offsets"


def relevel(saved: Saved, change: Change, scores: np.ndarray) -> None:
    """Keep those of each level that stays, and start a new level's from all the windows' scores."""
    offsets = saved.columns[_OFFSETS].reshape(-1, 2).copy()
    known = dict(zip([change.old.alpha, *change.old.following], offsets.copy(), strict=False))
    for level, alpha in enumerate([change.new.alpha, *change.new.following] if known else ()):
        offsets[level] = (
            known[alpha] if alpha in known else _offsets(scores, alpha / change.new.tails)
        )
    saved.columns[_OFFSETS] = offsets.ravel()


def _offsets(scores: np.ndarray, allowance: float) -> np.ndarray:
    """Return how far each tail lies beyond that of normal errors."""
    if len(scores) * allowance < 1:
        return np.zeros(2)
    _, normal, _ = adaptive.parameters(allowance)
    return np.quantile(scores, [1 - allowance, allowance]) * [1, -1] - normal
