"""The columns that every log may have, whatever it predicts."""

import abc
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from ...kernel.ids import key_of
from ...kernel.join.keys import NO_ID
from ...support import arrays
from ...text.names import lookalike, name_of
from .. import keys
from ..batches import NO_KEYS, Columns, Contexts
from ..groups import group_key
from ..intake import Intake
from ..panels import Placement
from . import times
from .context import ContextColumns

Rows = np.ndarray | slice
"""The rows to process, in order."""

_TIMES = ("time", "label_time", "target_time")
SHARED_ROLES = ("id", *_TIMES, "y")


class Log(abc.ABC):
    """A table's columns as arrays. A subclass reads the predictions and collects the answers."""

    ys: np.ndarray
    """The labels, or numbers that stand for them, with NaN where there is none."""
    predicted: np.ndarray
    """Which rows have a prediction, good or bad."""
    suspect: np.ndarray
    """Which rows may be bad. The checks of a single event decide, and give the reason."""
    bad_label: np.ndarray | bool = False

    def __init__(
        self,
        intake: Intake,
        table: pa.Table,
        group: Sequence[str],
        renamed: Mapping[str, str | None],
        roles: tuple[str, ...],
        from_text: bool,
    ) -> None:
        self.intake, self.state = intake, intake.state
        self.table, self.count, self.names = table, table.num_rows, table.schema.names
        self._renamed = renamed
        for role in renamed:
            if role not in SHARED_ROLES and role not in roles:
                known = ", ".join((*roles, "group", *SHARED_ROLES))
                raise ValueError(f"{role} is not a column that this engine reads; it reads {known}")

        self.group_codes, self.group_names = self._groups(group, from_text)
        given = {role: array for role in _TIMES if (array := self.column(role)) is not None}
        read = times.read(self.state, {self.name(r): a for r, a in given.items()}, from_text)
        self.times, self.dues, self.targets = (
            read.ticks[self.name(role)] if role in given else None for role in _TIMES
        )
        self.time_style, self.unread_times = read.styles.get(self.name("time"), 0), read.unread
        for role, later in ("label_time", self.dues), ("target_time", self.targets):
            if self.times is None and later is not None:
                raise ValueError(f"column {self.name(role)!r} needs a time column beside it")
        ids = self.column("id")
        self.has_ids, self.has_labels = ids is not None, self.column("y") is not None
        self.keys = NO_KEYS if ids is None else _keys(ids, self.name("id"), from_text)
        shared = {*map(self.name, SHARED_ROLES), "group", *group}
        self.brings_only_labels = self.has_ids and self.has_labels and shared >= set(self.names)
        self._point_out_lookalikes({*renamed.values(), *group})
        self.covered = np.empty(self.count, np.int8)
        self.states = np.empty(self.count, np.int8)
        self.p_values: np.ndarray | None = None
        self.placement: Placement | None = None

    def _point_out_lookalikes(self, taken: set[str | None]) -> None:
        for role in {*SHARED_ROLES} - {*self._renamed, *self.names}:
            if (name := lookalike(role, self.names)) and name not in taken:
                self.state.notices.warn_once(
                    f"The column {name!r} is not read as {role}. Pass {role}={name!r} if it should "
                    f"be, or {role}=None if not."
                )

    @property
    def may_leak(self) -> bool:
        """Whether it is a forecaster's cross-validation frame whose labels would come at once."""
        is_prompt = self.has_labels and self.dues is None and self.targets is None
        return is_prompt and "cutoff" in self.names

    def read_context(self, names: Mapping[str, str] | None) -> None:
        """Read the context columns; by default, those that the engine knows. Labels need none."""
        if names is None:
            names = {name: name for name in self.state.context.columns if name in self.names}
        names = {} if self.brings_only_labels else names
        columns = {name: self.named(names[name], "context", required=True) for name in names}
        self.context = ContextColumns(self.state.context, columns)

    def name(self, role: str) -> str:
        return self._renamed.get(role) or role

    def is_renamed(self, role: str) -> bool:
        return self._renamed.get(role) is not None

    def named(self, name: str | None, role: str, required: bool) -> Any:
        found = 0 if name is None else self.names.count(name)
        if found > 1:
            raise ValueError(f"the log has {found} columns named {name!r}")
        if required and not found:
            raise ValueError(
                f"the log has no column {name or role!r}; it has "
                f"{', '.join(map(repr, self.names))}. Name the right one with {role}="
            )
        try:
            return arrays.whole(self.table.column(name)) if found else None
        except pa.ArrowNotImplementedError:  # as for the intervals of `pd.cut`
            raise ValueError(
                f"column {name!r} has categories that are not plain values: make them text"
            ) from None

    def column(self, role: str, required: bool = False) -> Any:
        """Return the array that plays this role, or None."""
        required |= self.is_renamed(role)
        return self.named(self._renamed.get(role, role), role, required)

    def _groups(self, names: Sequence[str], from_text: bool) -> tuple[np.ndarray, list[Hashable]]:
        """Return a code for each row, or one for all, and the group that each code stands for."""
        parts = {name: self.named(name, "group", required=True) for name in names}
        if not parts:
            return np.zeros(1, np.int64), [None]
        if len(parts) > 1:
            codes, groups = arrays.encode_together(parts)
        else:
            codes, groups = arrays.encode(parts[names[0]], names[0])
        return codes, list(map(self.state.groups.spelt if from_text else group_key, groups))

    @abc.abstractmethod
    def event(self, row: int) -> tuple[Any, dict[str, Any], Any]:
        """Return a row's prediction, the score's other inputs, and its label."""

    @abc.abstractmethod
    def run(self, rows: Rows, columns: Columns, contexts: Contexts) -> None:
        """Put rows through the batch loop, and collect their answers."""

    @abc.abstractmethod
    def note(self, row: int, answer: Any) -> None:
        """Collect the answer for a row that was taken as a single event."""

    @abc.abstractmethod
    def answers(self, valid: np.ndarray | None) -> dict[str, pa.Array]:
        """Return the new columns, null outside `valid`."""


def select(column: np.ndarray, rows: Rows) -> np.ndarray:
    """Return some rows of a column that may have one item for all."""
    return column[rows] if len(column) > 1 else column


def _keys(ids: pa.Array, name: str, from_text: bool) -> np.ndarray:
    kind, types = ids.type, pa.types
    if types.is_integer(kind) and kind != pa.uint64():
        result = keys.keys_of_numbers(arrays.raw(ids.cast(pa.int64()), np.int64))
    elif arrays.is_text(kind):
        result = keys.keys_of_texts(*arrays.raw_text(ids), from_text)
    else:
        codes, values = arrays.encode(ids, name)
        spelt = map(name_of, values) if from_text else values
        return np.array([NO_ID if id is None else key_of(id) for id in spelt], np.int64)[codes]
    if ids.null_count:
        result[arrays.nulls(ids)] = NO_ID
    return result
