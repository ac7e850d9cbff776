"""A bounded record of the latest labels, for displays."""

from collections.abc import Hashable

import numpy as np

from ..jit import compiled
from ..kernel import survey
from ..kernel.layout.mail import TRACE
from .state import State


class Trace:
    """Reads what compiled code notes of each label as it is learnt, through any interface.

    A point has the fields `lane`, `time` (microseconds, or -inf), `y`, `lower`, `upper` and
    `evidence`. For a label set `lower` is 0, `upper` is the set's size, and `y` is 0 if the label
    was covered and -1 if not. Another thread may read while the engine learns.
    """

    def __init__(self, state: State, capacity: int) -> None:
        self._state, self._capacity = state, capacity
        self._cursor = state.read(compiled(survey.start_trace), state.store.address, capacity)
        self.lost = 0
        """The points that were overwritten before they were read."""

    def read(self) -> np.ndarray:
        """Return the points since the last call, oldest first."""
        points = np.empty(self._capacity, TRACE)
        address = self._state.store.address
        count, end = compiled(survey.read_trace)(address, self._cursor, points.view(float))
        self.lost += end - self._cursor - count
        self._cursor = end
        return points[:count]

    def key(self, lane: int) -> Hashable:
        """Return the group or `ClassKey` of a lane. `KeyError` if it has been dropped as idle."""
        return self._state.groups.keys[lane]
