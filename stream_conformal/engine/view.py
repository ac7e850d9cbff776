"""What displays may read of an engine, beyond its public methods."""

import itertools
from collections.abc import Hashable

import numpy as np

from ..kernel.join.entries import WAITING
from ..results.status import Status
from . import summary
from .past import Past
from .state import State


class View:
    """Each reading is whole, even while another thread feeds the engine."""

    def __init__(self, state: State) -> None:
        self._state = state

    @property
    def clock(self) -> float:
        return self._state.clock[0]

    @property
    def n_groups(self) -> int:
        return len(self._state.groups.numbers)

    @property
    def n_pending(self) -> int:
        return int(self._state.store.core["join"]["counts"][WAITING:].sum())

    def groups(self, most: int | None = None) -> list[Hashable]:
        """Return the groups, oldest first."""
        return self._state.read(lambda: list(itertools.islice(self._state.groups.numbers, most)))

    def group_spelt(self, text: str | tuple[str, ...]) -> Hashable:
        """Return the group or series that a user's text names."""
        groups = self._state.groups
        group = self._state.read(groups.spelt, text)
        if not self._state.read(groups.members, group):
            raise ValueError(f"there is no group {text!r}")
        return group

    def statuses(self, groups: list[Hashable]) -> list[Status]:
        return self._state.read(summary.of_keys, self._state, groups)

    def past(self) -> Past:
        return self._state.read(Past, self._state)

    def window(self, group: Hashable) -> np.ndarray:
        """Return a group's residuals in order of arrival."""
        state = self._state
        return state.read(lambda: state.windows.values(state.groups.number_of(group)))
