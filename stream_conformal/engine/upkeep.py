"""Starting lanes afresh, and dropping the groups that have gone quiet."""

from collections.abc import Hashable

import numpy as np

from ..jit import compiled
from ..kernel import backlog, single
from . import totals
from .state import State


def _recalibrate(state: State, numbers: list[int]) -> None:
    compiled(single.recalibrate)(state.store.address, state.store.with_followers(numbers).ravel())
    state.end_episodes(numbers)
    for number in numbers:
        state.windows.forget(number)


def recalibrate_group(state: State, group: Hashable) -> None:
    _recalibrate(state, state.groups.lanes_of(group))


def recalibrate_all(state: State) -> None:
    _recalibrate(state, list(state.groups.keys))
    state.store.core["alerts"]["missing"] = 0  # the old windows' shortfall says nothing of the new
    state.store.cores["ledger"] = 0
    # The clock may be what is wrong, so two events that are far behind it will now set it back.
    pace = state.store.core["pace"]
    pace["moves"] = min(pace["moves"], 1)


def expire_groups(state: State, idle: float) -> int:
    """Close the groups with nothing pending and no label for more than `idle` ticks."""
    groups = state.groups
    names = list(groups.numbers)
    if not names:
        return 0
    figures = totals.of_families(state, [groups.family(name) for name in names])
    gone = np.flatnonzero((figures["used_at"] < state.clock[0] - idle) & (figures["pending"] == 0))
    if not len(gone):
        return 0
    compiled(backlog.drop_dormant)(state.store.address)  # they may refer to these lanes
    for name in totals.cumulative(state):
        groups.retired[name] = groups.retired.get(name, 0) + figures[name][gone].sum().item()
    closing = [names[index] for index in gone.tolist()]
    numbers = [*groups.family(name) for name in closing]
    state.end_episodes(numbers)
    for number in state.store.with_followers(numbers).ravel().tolist():
        state.forget_lane(number)
    for key in groups.close(closing).values():
        state.notices.forget(key)
    state.store.core["counts"]["idle_groups"] += len(gone)
    return len(gone)
