"""A classifier's log, with a `p_<label>` column for each class."""

import functools
from collections.abc import Hashable, Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from ...formulas.label_scores import LABEL_SCORES, MAX_CLASSES, PROBABILITY_SLACK
from ...jit import compiled
from ...kernel import batch
from ...kernel.store import BLANK
from ...support import arrays
from ...text.labels import label_of
from ..pending import Ticket
from ..router import Router
from ..sets import Sets
from .log import Log, Rows

_PREFIX = "p_"
_SUFFIX_TYPES = {
    frozenset({bool}): pa.bool_(),
    frozenset({int}): pa.int64(),
    frozenset({float}): pa.float64(),
    frozenset({int, float}): pa.float64(),
}
_CELLS_AT_ONCE = 32_768  # so that a piece's scores stay in the processor's cache
_ENOUGH_LABELS = 50  # to be sure that the columns are wrong, though earlier ones were right


@functools.lru_cache(maxsize=32)
def _classes(names: tuple[str, ...], kind: pa.DataType) -> tuple[list[int], pa.Array]:
    """Return the positions of the probability columns, and their labels in the type of `y`."""
    suffixes = {
        i: name.removeprefix(_PREFIX) for i, name in enumerate(names) if name.startswith(_PREFIX)
    }
    if len(suffixes) > MAX_CLASSES:
        raise ValueError(f"the log passes the limit of {MAX_CLASSES:,} classes")
    if pa.types.is_null(kind):  # with no label to go by, the suffixes tell their own type
        types = {type(label_of(suffix)) for suffix in suffixes.values()}
        kind = _SUFFIX_TYPES.get(frozenset(types), pa.string())
    elif pa.types.is_string_view(kind):
        kind = pa.string()
    labels = {}
    for position, suffix in suffixes.items():
        whole = suffix.removesuffix(".0") if pa.types.is_integer(kind) else suffix
        try:
            labels[position] = arrays.from_strings([whole]).cast(kind)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            continue  # p_value, say, beside integer labels
    if not labels:
        raise ValueError(
            f"the log has no {_PREFIX}<label> column for labels of type {kind}; "
            f"it has {', '.join(map(repr, names))}"
        )
    classes = pa.concat_arrays(labels.values())
    if len(classes.unique()) < len(classes):
        raise ValueError(f"two {_PREFIX}<label> columns of the log name the same label")
    return list(labels), classes


class SetLog(Log):
    compiles = True

    def __init__(
        self, engine: Router, table: pa.Table, renamed: Mapping[str, str | None], rule: Sets
    ) -> None:
        super().__init__(engine, table, renamed, ())
        self.rule = rule
        ys = self.column("y")
        kind = pa.null() if ys is None or ys.null_count == len(ys) else ys.type
        positions: list[int] = []
        self.classes = pa.nulls(0)
        if not self.brings_only_labels:
            positions, self.classes = _classes(tuple(self.names), kind)
        if "p_value" in (self.names[position] for position in positions):
            self.roster.warn_once("Column p_value is read as the probability of the class 'value'.")
        self.labels: list[Hashable] = self.classes.to_pylist()
        self._column_of = {label: column for column, label in enumerate(self.labels)}
        self._read_labels(ys)

        self.arrays = [arrays.whole(table.column(position)) for position in positions]
        self.probabilities = [
            arrays.numbers(array, self.names[position])
            for position, array in zip(positions, self.arrays, strict=True)
        ]
        self._has_gaps = any(array.null_count for array in self.arrays)
        self.suspect = np.zeros(self.count, bool)
        most = 1 + PROBABILITY_SLACK
        for values, array in zip(self.probabilities, self.arrays, strict=True):
            if self.count and not 0 <= values.min() <= values.max() <= most:
                self.suspect |= ~(arrays.nulls(array) | ((values >= 0) & (values <= most)))
        # A model that knows no class yet has still predicted, unless the row can be a label's.
        self.predicted = np.ones(self.count, bool)
        if self.brings_only_labels:
            self.predicted[:] = False
        elif self.has_ids and self._has_gaps:
            self.predicted = ~np.all([arrays.nulls(array) for array in self.arrays], axis=0)
        if type(rule.score) not in map(type, LABEL_SCORES.values()):
            for _ in self._pieces(np.flatnonzero(~self.suspect)):
                pass  # a score of the user's own may fail, and must do so before anything changes
        self.sizes = np.zeros(self.count, np.int32)
        self._members: list[np.ndarray] = [np.empty(0, np.int32)]
        self._order: list[Any] = []

    def _read_labels(self, ys: pa.Array | None) -> None:
        self.y_codes = np.zeros(self.count, np.int64)
        self.y_values: list[Hashable] = [None]
        if ys is not None:
            self.y_codes, self.y_values = arrays.encode(ys, self.name("y"))
        present = self.y_values[:-1]
        places = [self._column_of.get(label, len(self.labels)) for label in present]
        self.y_columns = np.array([*places, batch.UNLABELLED])[self.y_codes]
        self.labelled = self.y_columns != batch.UNLABELLED
        if present and self.labels and not any(label in self._column_of for label in present):
            known = (
                self.roster.store.lanes["seen"].any() or self.roster.store.core["queue"]["count"]
            )
            if not known or self.labelled.sum() >= _ENOUGH_LABELS:
                raise ValueError(
                    f"no label in column {self.name('y')!r} (such as {present[0]!r}) has a "
                    f"{_PREFIX}<label> column; there are {', '.join(map(repr, self.labels[:20]))}"
                )

    def event(self, row: int) -> tuple[Any, dict[str, Any], Any]:
        cells = zip(self.labels, self.probabilities, self.arrays, strict=True)
        probabilities = {
            label: probability
            for label, values, array in cells
            if (probability := values.item(row)) == probability or array[row].is_valid
        }
        return probabilities, {}, self.y_values[self.y_codes[row]]

    def check(self, row: int) -> None:
        self.rule.check(*self.event(row)[:2])

    def _lanes(self, rows: Rows, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each group's lanes by class, each row's group, and the lane of its label."""
        codes = np.zeros(self.count, np.int64) if self.group_codes is None else self.group_codes
        codes = codes[rows]
        if not self.roster.settings.class_conditional:
            return np.empty((0, 0), np.int64), codes, numbers[codes]
        pairs, which = np.unique(
            codes * len(self.y_values) + self.y_codes[rows], return_inverse=True
        )
        opened = []
        for pair in pairs.tolist():
            code, label = divmod(pair, len(self.y_values))
            labels = [self.y_values[label]] if label < len(self.y_values) - 1 else []
            opened += self.roster.open_classes(self.group_names[code], labels) or [BLANK]
        by_class = [
            [self.roster.classes.get(group, {}).get(label, BLANK) for label in self.labels]
            for group in self.group_names
        ]
        return np.array(by_class, np.int64), codes, np.array(opened, np.int64)[which]

    def _pieces(self, rows: Rows) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
        """Yield runs of the rows, each with its probabilities and their scores."""
        inputs, width = [values[rows] for values in self.probabilities], len(self.labels) + 1
        count, step = len(self.labelled[rows]), max(1, _CELLS_AT_ONCE // width)
        for start in range(0, count, step):
            piece = slice(start, start + step)
            probabilities = np.empty((min(step, count - start), width), order="F")
            probabilities[:, -1] = 0.0
            for column, values in enumerate(inputs):
                probabilities[:, column] = values[piece]
            known = np.fmax(probabilities, 0.0) if self._has_gaps else probabilities
            yield piece, probabilities, self.rule.score.checked_scores(known)

    def run(self, rows: Rows, numbers: np.ndarray, held: np.ndarray) -> list[Ticket]:
        by_class, groups, label_lanes = self._lanes(rows, numbers)
        classes = len(self.labels)
        y_columns, (times, dues) = self.y_columns[rows], self.timing(rows)
        outputs = self.sizes, self.covered, self.states
        written = [values[rows] for values in outputs]
        for piece, probabilities, scores in self._pieces(rows):
            members = np.empty(probabilities.size, np.int32)
            total = compiled(batch.label_sets)(
                self.roster.store.address,
                by_class,
                groups[piece],
                probabilities,
                scores,
                y_columns[piece],
                label_lanes[piece],
                times[piece],
                dues[piece],
                self.roster.settings.allow_empty,
                np.full(classes, np.nan),
                members,
                *(values[piece] for values in written),
            )
            self._members.append(members[:total].copy())
        if not isinstance(rows, slice):
            self._order = [rows]
            for values, part in zip(outputs, written, strict=True):
                values[rows] = part
        return []

    def note(self, row: int, ticket: Ticket) -> None:
        members = sorted(self._column_of[label] for label in self.rule.answer(ticket))
        self.sizes[row] = len(members)
        self._members.append(np.array(members, np.int32))
        self._order.append([row])

    def answers(self, valid: np.ndarray | None) -> dict[str, pa.Array]:
        members = np.concatenate(self._members)
        if self._order:
            order = np.concatenate(self._order)
            members = members[np.argsort(np.repeat(order, self.sizes[order]), kind="stable")]
        labels = self.classes.take(arrays.from_numpy(members, pa.int32()))
        return {"labels": arrays.lists(labels, self.sizes, valid)}
