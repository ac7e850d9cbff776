"""Forecasts with a `target_time`: each series has a group for each number of steps ahead."""

import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from ..jit import compiled
from ..kernel import horizon
from ..kernel.horizon import FURTHEST, MOST_STEPS, NEW_SERIES

TOO_FAR = (
    f"target_time is over {MOST_STEPS:,} of its series' steps ahead; "
    "for targets that keep to no regular steps, use label_time"
)
BEHIND = (
    "the table has past forecasts of a new series, but the engine has already seen later times, "
    "and {}. Pass all the series in one table, or in batches that are cut by time"
)
LEAK = (
    "The log has a cutoff column, but no target_time, so forecasts may learn from labels that "
    "were still in their future. For a cross-validation frame, name cutoff as the time and ds as "
    "the target time."
)

Lead = tuple[int, float]
"""How far ahead a group looks: in steps, and in time as measured on its first forecast."""


def group_at(series: Hashable, steps: int) -> Hashable:
    """Name the group of a series' forecasts for so many steps ahead.

    >>> group_at("A", 2), group_at(("A", 7), 2), group_at(None, 2)
    (('A', 'step 2'), ('A', 7, 'step 2'), 'step 2')
    """
    step = f"step {steps}"
    if series is None:
        return step
    return (*series, step) if isinstance(series, tuple) else (series, step)


def fault_of(time: float, target: float) -> str | None:
    if time != time:
        return "target_time needs a time beside it: when the forecast was made"
    return (
        None if time < target < math.inf else "target_time must be a time after the forecast's own"
    )


def when_due(due: np.ndarray | float, target: np.ndarray | float) -> np.ndarray:
    """Return when a label is learnt: no sooner than just before forecasts made at its target."""
    return np.fmax(due, np.nextafter(target, -math.inf))


class Placement(NamedTuple):
    """Where some forecasts belong. Nothing has changed until `Groups.placing` is given it."""

    leads: dict[Hashable, Lead]
    """By group."""
    series: dict[Hashable, list[float]]


class Panels:
    def __init__(self) -> None:
        self.series: dict[Hashable, list[float]] = {}
        """The state that `kernel.horizon` keeps for each series."""

    def place_one(self, name: Hashable, time: float, target: float) -> Placement:
        if fault := fault_of(time, target):
            raise ValueError(fault)
        series = self.series.get(name, NEW_SERIES).copy()
        if not (steps := horizon.steps_ahead(series, time, target)):
            raise ValueError(TOO_FAR)
        return Placement({group_at(name, steps): (steps, target - time)}, {name: series})

    def place(
        self, names: Sequence[Hashable], codes: np.ndarray, times: np.ndarray, targets: np.ndarray
    ) -> tuple[Placement, np.ndarray]:
        """Place valid rows in order. Return each one's place in `leads`, or -1 if it is too far."""
        distinct = {name: code for code, name in enumerate(dict.fromkeys(names))}
        codes, names = np.array([distinct[name] for name in names], np.int64)[codes], [*distinct]
        table = np.array([*(self.series.get(name, NEW_SERIES) for name in names), NEW_SERIES])
        steps = np.empty(len(codes), np.int64)
        compiled(horizon.count_steps)(table, codes, times, targets, steps)
        kept = np.flatnonzero(steps)
        pairs = codes[kept] * (MOST_STEPS + 1) + steps[kept]
        _, firsts, inverse = np.unique(pairs, return_index=True, return_inverse=True)
        firsts, places = kept[firsts], np.full(len(codes), -1)
        places[kept] = inverse
        parts = codes[firsts], steps[firsts], targets[firsts] - times[firsts]
        rows = zip(*(part.tolist() for part in parts), strict=True)
        leads = {group_at(names[code], count): (count, lead) for code, count, lead in rows}
        series = {names[code]: table[code].tolist() for code in np.unique(parts[0]).tolist()}
        return Placement(leads, series), places

    def groups_of(self, name: Hashable) -> list[Hashable]:
        """Return the groups that a series may have."""
        furthest = int(self.series.get(name, NEW_SERIES)[FURTHEST])
        return [group_at(name, steps) for steps in range(1, furthest + 1)]
