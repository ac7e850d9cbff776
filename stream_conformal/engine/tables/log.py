"""The columns that every log may have, whatever it predicts."""

import abc
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from ...support import arrays
from ..pending import Ticket
from ..router import Router

Rows = np.ndarray | slice
"""The rows to process, in order."""

ABSENT = np.empty(0)
SHARED_ROLES = ("group", "id", "time", "label_time", "y")


class Log(abc.ABC):
    """A table's columns as arrays. A subclass reads the predictions and collects the answers."""

    labelled: np.ndarray
    """Which rows have a label."""
    predicted: np.ndarray
    """Which rows have a prediction, good or bad."""
    suspect: np.ndarray
    """Which rows may be bad. The per-event checks have the last word, and give the reason."""
    compiles: bool
    """Whether the batch loop can take rows with this score."""

    def __init__(
        self,
        engine: Router,
        table: pa.Table,
        renamed: Mapping[str, str | None],
        roles: tuple[str, ...],
    ) -> None:
        self.engine, self.roster = engine, engine.roster
        self.table, self.count, self.names = table, table.num_rows, table.schema.names
        self._renamed = renamed
        for role in renamed:
            if role not in SHARED_ROLES and role not in roles:
                known = ", ".join((*roles, *SHARED_ROLES))
                raise ValueError(f"{role} is not a column that this engine reads; it reads {known}")

        self.group_codes: np.ndarray | None = None
        self.group_names: list[Hashable] = [None]
        self.groups_used = min(self.count, 1)
        if isinstance(several := renamed.get("group"), list):
            self._renamed = {**renamed, "group": several[0]}
        if isinstance(several, list) and len(several) > 1:
            parts = {name: arrays.whole(table[name]) for name in several}
            self.group_codes, self.group_names = arrays.encode_together(parts)
            self.groups_used = int(self.group_codes.max(initial=-1)) + 1
        elif (groups := self.column("group")) is not None:
            self.group_codes, self.group_names = arrays.encode(groups, self.name("group"))
            self.groups_used = int(self.group_codes.max(initial=-1)) + 1
        self.times, self.time_style = self._times("time")
        self.dues = self._times("label_time")[0]
        if self.times is None and self.dues is not None:
            raise ValueError(f"column {self.name('label_time')!r} needs a time column beside it")
        self.has_ids = self._find("id", required=False) is not None
        self.has_labels = self._find("y", required=False) is not None
        shared = {self.name(role) for role in SHARED_ROLES}
        self.brings_only_labels = self.has_ids and self.has_labels and shared >= set(self.names)
        self.covered = np.empty(self.count, np.int8)
        self.states = np.empty(self.count, np.int8)

    def name(self, role: str) -> str:
        return self._renamed.get(role) or role

    def _find(self, role: str, required: bool) -> int | None:
        name = self._renamed.get(role, role)
        found = 0 if name is None else self.names.count(name)
        if found > 1:
            raise ValueError(f"the log has {found} columns named {name!r}")
        if found:
            return self.names.index(name)
        if required or self._renamed.get(role) is not None:
            raise ValueError(
                f"the log has no column {self.name(role)!r}; it has "
                f"{', '.join(map(repr, self.names))}. Name the right one with {role}="
            )
        return None

    def column(self, role: str, required: bool = False) -> Any:
        """Return the array that plays this role, or None."""
        index = self._find(role, required)
        return None if index is None else arrays.whole(self.table.column(index))

    def _times(self, role: str) -> tuple[np.ndarray | None, int | None]:
        array = self.column(role)
        return (None, None) if array is None else arrays.ticks(array, self.name(role))

    def ids(self, rows: np.ndarray) -> list[Hashable]:
        """Return the ids of some rows, with None where there is none."""
        if not (self.has_ids and len(rows)):
            return [None] * len(rows)
        array = self.column("id")
        if pa.types.is_string_view(array.type):  # which pyarrow cannot take from
            array = array.cast(pa.large_string())
        if pa.types.is_nested(array.type):
            raise ValueError(f"column {self.name('id')!r} must hold plain values, not {array.type}")
        ids = array.take(arrays.from_numpy(rows, pa.int64())).to_pylist()
        return [id if id == id else None for id in ids]

    def groups(self, rows: np.ndarray) -> list[Hashable]:
        if self.group_codes is None:
            return [None] * len(rows)
        return [self.group_names[code] for code in self.group_codes[rows].tolist()]

    def timing(self, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        """Return the times and label times of some rows, as the batch loop takes them."""
        times = ABSENT if self.times is None else self.times[rows]
        return times, ABSENT if self.dues is None else self.dues[rows]

    @abc.abstractmethod
    def event(self, row: int) -> tuple[Any, dict[str, Any], Any]:
        """Return a row's prediction, the score's other inputs, and its label."""

    @abc.abstractmethod
    def check(self, row: int) -> None:
        """Raise what a call with this row's prediction would."""

    @abc.abstractmethod
    def run(self, rows: Rows, numbers: np.ndarray, held: np.ndarray) -> list[Ticket]:
        """Put rows through the batch loop, and return the tickets of the `held` ones.

        `numbers` has the lane of each group code, or -1 for a group that the rows lack.
        """

    @abc.abstractmethod
    def note(self, row: int, ticket: Ticket) -> None:
        """Collect the answer for a row that took the per-event path."""

    @abc.abstractmethod
    def answers(self, valid: np.ndarray | None) -> dict[str, pa.Array]:
        """Return the new columns, null outside `valid`."""
