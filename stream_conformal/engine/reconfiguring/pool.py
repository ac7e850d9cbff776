"""Converts `adaptive`'s state for each level when the levels change."""

import numpy as np

from ...checkpoint.schema import Saved
from ...kernel.methods import adaptive
from ...kernel.store import Store, read_buffers, write_buffers
from .change import Change

_OFFSETS = "core.shared.offsets"


def relevel(saved: Saved, change: Change, scores: np.ndarray) -> None:
    """Keep the shared thresholds of each level that stays, and start new ones from `scores`."""
    offsets = saved.columns[_OFFSETS].reshape(-1, 2).copy()
    known = dict(zip([change.old.alpha, *change.old.following], offsets.copy(), strict=False))
    for level, alpha in enumerate([change.new.alpha, *change.new.following] if known else ()):
        offsets[level] = (
            known[alpha] if alpha in known else _offsets(scores, alpha / change.new.tails)
        )
    saved.columns[_OFFSETS] = offsets.ravel()


def start_followers(store: Store, leaders: np.ndarray) -> None:
    """Give each new follower its leader's count of labels and their lag, and no debt."""
    lanes, width = store.lanes, adaptive.STATE.itemsize // 8
    leaders = leaders[lanes["method"]["size"][leaders] > 0]
    sizes, floats = read_buffers(lanes["method"][leaders])
    known = floats[(np.cumsum(sizes) - sizes)[:, None] + np.arange(width)].view(adaptive.STATE)
    fresh = np.zeros_like(known)
    for name in ("labels", "lag"):
        fresh["feedback"][name] = known["feedback"][name]
    for followers in store.with_followers(leaders)[1:]:
        buffers = lanes["method"][followers]
        if len(buffers) and not buffers["size"].any():
            write_buffers(buffers, np.full(len(buffers), width), fresh.view(float).ravel())
            lanes["method"][followers] = buffers


def _offsets(scores: np.ndarray, allowance: float) -> np.ndarray:
    """Return how far each tail lies beyond that of normal errors."""
    if len(scores) * allowance < 1:
        return np.zeros(2)
    _, normal, _ = adaptive.parameters(allowance)
    return np.quantile(scores, [1 - allowance, allowance]) * [1, -1] - normal
