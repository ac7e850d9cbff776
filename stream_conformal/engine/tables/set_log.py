"""A classifier's log, with a `p_<label>` column for each class."""

import functools
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from ...formulas.label_scores import LABEL_SCORES, MAX_CLASSES, PROBABILITY_SLACK
from ...jit import compiled
from ...kernel import ids
from ...kernel.intake.outcomes import UNLABELLED
from ...kernel.sets import batch
from ...kernel.store import BLANK
from ...results.records import LabelSet
from ...support import arrays
from ...text.labels import label_of
from ..batches import NO_NUMBERS, Columns, Contexts, contexts_of, pieces
from ..intake import Intake
from .log import Log, Rows, select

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
    def __init__(
        self,
        intake: Intake,
        table: pa.Table,
        group: Sequence[str],
        renamed: Mapping[str, str | None],
        from_text: bool,
    ) -> None:
        super().__init__(intake, table, group, renamed, (), from_text)
        self.score = intake.scorer.score
        ys = self.column("y")
        kind = pa.null() if ys is None or ys.null_count == len(ys) else ys.type
        positions: list[int] = []
        self.classes = pa.nulls(0)
        if not self.brings_only_labels:
            positions, self.classes = _classes(tuple(self.names), kind)
        if "p_value" in (self.names[position] for position in positions):
            self.state.notices.warn_once(
                "Column p_value is read as the probability of the class 'value'."
            )
        self.labels: list[Hashable] = self.classes.to_pylist()
        self._column_of = {label: column for column, label in enumerate(self.labels)}
        self._rows_at_once = max(1, _CELLS_AT_ONCE // (len(self.labels) + 1))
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
        if type(self.score) not in map(type, LABEL_SCORES.values()):
            # A score of the user's own may fail, and must do so before anything changes.
            good = np.flatnonzero(~self.suspect)
            for start in range(0, len(good), self._rows_at_once):
                self._score(good[start : start + self._rows_at_once])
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
        self.y_columns = np.array([*places, UNLABELLED])[self.y_codes]
        self.ys = np.array([*map(ids.number_of_label, present), np.nan], float)[self.y_codes]
        if present and self.labels and not any(label in self._column_of for label in present):
            lanes = self.state.store.lanes
            known = lanes["seen"].any() or lanes["pending"].any()
            if not known or np.count_nonzero(self.y_columns != UNLABELLED) >= _ENOUGH_LABELS:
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

    def _class_lanes(self, rows: Rows, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each group's lanes by class, and the lane of each row's label."""
        groups = self.state.groups
        pairs, which = np.unique(
            codes * len(self.y_values) + self.y_codes[rows], return_inverse=True
        )
        opened = []
        for pair in pairs.tolist():
            code, label = divmod(pair, len(self.y_values))
            labels = [self.y_values[label]] if label < len(self.y_values) - 1 else []
            opened += groups.open_classes(self.group_names[code], labels) or [BLANK]
        by_class = [
            [groups.classes.get(group, {}).get(label, BLANK) for label in self.labels]
            for group in self.group_names
        ]
        return np.array(by_class, np.int64), np.array(opened, np.int64)[which]

    def _score(self, rows: Rows) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return some rows' probabilities, the same with 0 for each gap, and their scores."""
        probabilities = np.empty((len(self.ys[rows]), len(self.labels) + 1), order="F")
        probabilities[:, -1] = 0.0
        for column, values in enumerate(self.probabilities):
            probabilities[:, column] = values[rows]
        known = np.fmax(probabilities, 0.0) if self._has_gaps else probabilities
        return probabilities, known, self.score.checked_scores(known)

    def _name_classes(self, rows: Rows) -> None:
        labels, named = self.y_values[:-1], self.state.context.classes
        if any(ids.number_of_label(label) not in named for label in labels):
            for code in np.flatnonzero(np.bincount(self.y_codes[rows])[: len(labels)]).tolist():
                self.intake.scorer.label_as_number(labels[code])

    def run(self, rows: Rows, columns: Columns, contexts: Contexts) -> None:
        self._name_classes(rows)
        settings, y_columns = self.state.settings, self.y_columns[rows]
        codes, by_class, label_lanes = y_columns, np.empty((0, 0), np.int64), columns.lanes
        if settings.class_conditional:
            codes = select(self.group_codes, rows) + np.zeros_like(y_columns)
            by_class, label_lanes = self._class_lanes(rows, codes)
        outputs = self.sizes, self.states, self.covered
        written = [values[rows] for values in outputs]
        for piece in pieces(self.intake, columns, len(y_columns), self._rows_at_once):
            probabilities, known, scores = self._score(
                piece if isinstance(rows, slice) else rows[piece]
            )
            members = np.empty(probabilities.size, np.int32)
            total = compiled(batch.label_sets)(
                self.state.store.address,
                piece.stop,
                *columns,
                contexts_of(contexts, piece),
                ids.content_of(self.labels, known[:, :-1]) if self.has_ids else NO_NUMBERS,
                known.max(axis=1),
                by_class,
                codes,
                label_lanes,
                y_columns,
                probabilities,
                scores,
                settings.allow_empty,
                np.full(len(self.labels), np.nan),
                members,
                *written,
            )
            self._members.append(members[:total].copy())
        if not isinstance(rows, slice):
            self._order = [rows]
            for values, part in zip(outputs, written, strict=True):
                values[rows] = part

    def note(self, row: int, answer: LabelSet) -> None:
        members = sorted(self._column_of[label] for label in answer if label in self._column_of)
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
