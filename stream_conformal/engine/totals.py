"""The figures of families of lanes, as arrays. A family is a group's lanes, or the engine's."""

from typing import Any

import numpy as np

from ..jit import compiled
from ..kernel import totals
from .state import State

Figures = dict[str, Any]

OF_EACH_LEVEL = ("labels", "covered", "bounded", "total_width")
DECISION_COUNTS = "decidable", "decisions", "wrong_decisions"
_CUMULATIVE = (*OF_EACH_LEVEL, "expected", "skipped", "expired", "n_alarms", "incidents")


def cumulative(state: State) -> list[str]:
    """Name the figures that stay in the engine's totals when an idle group is dropped."""
    alphas = state.settings.alphas
    own = [*DECISION_COUNTS] * bool(state.settings.max_error)
    own += ["allowed"] * bool(state.settings.class_alphas)
    return [*_CUMULATIVE, *own, *(f"{name} {alpha}" for alpha in alphas for name in OF_EACH_LEVEL)]


def of_families(state: State, families: list[list[int]]) -> Figures:
    """Return an item for each family, which is a list of lane numbers that is not empty."""
    numbers = np.array([*family for family in families], np.int64)
    return _measure(state, numbers, np.cumsum([0, *map(len, families)]), -1)


def of_all_lanes(state: State, idle_row: int) -> Figures:
    count = state.store.count
    return _measure(state, np.arange(count), np.array([0, count]), idle_row)


def _measure(state: State, numbers: np.ndarray, starts: np.ndarray, idle_row: int) -> Figures:
    troubles = np.zeros(len(numbers), np.uint8)
    weighs = int(bool(state.settings.class_alphas))  # as the classes are weighed in the target

    def at_level(level: int) -> Figures:
        sums, how = np.zeros(len(starts) - 1, totals.TOTALS), (level, idle_row, weighs)
        arrays = sums.view(np.uint8), troubles
        compiled(totals.sum_up)(state.store.address, numbers, starts, how, *arrays)
        return {name: _rounded(sums[name]) for name in totals.TOTALS.names or ()}

    further: Figures = {}
    for level, alpha in enumerate(state.settings.following, 1):
        own = at_level(level)
        further |= {f"{name} {alpha}": own[name] for name in OF_EACH_LEVEL}
    return (
        at_level(0)
        | further
        | {
            "broken_lanes": numbers[troubles & totals.IS_BROKEN > 0].tolist(),
            "harmed_lanes": numbers[troubles & totals.IS_HARMED > 0].tolist(),
            "silent_lanes": numbers[troubles & totals.IS_SILENT > 0].tolist(),
        }
    )


def _rounded(values: np.ndarray) -> np.ndarray:
    """Add each sum's rounding error to it, unless the sum has overflowed."""
    if values.ndim == 1:
        return values
    return values[:, 0] + np.where(np.isfinite(values[:, 1]), values[:, 1], 0.0)
