"""A classifier's log."""

import contextlib
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...formulas.label_scores import rounding
from ...jit import compiled
from ...kernel import ids
from ...kernel.intake.outcomes import UNLABELLED
from ...kernel.join.keys import NO_ID
from ...kernel.sets import batch
from ...kernel.store import BLANK
from ...results.records import LabelSet
from ...support import arrays
from ...text.labels import CALIBRATED_PREFIX, label_of
from ..batches import NO_NUMBERS, Columns, Contexts, contexts_of, pieces
from ..cases import MOST, Whole, class_of
from ..intake import Intake
from ..refusals import LabelTally
from . import probabilities
from .log import Log, Rows, select

_CELLS_AT_ONCE, _MEMBERS_AT_ONCE = 2**18, 2**22
_ENOUGH_LABELS = 50  # to be sure that the columns are wrong, though earlier ones were right
_NO_SCORES, _NO_LANES = np.empty((0, 0)), np.empty((0, 0), np.int64)


class SetLog(Log):
    def __init__(
        self,
        intake: Intake,
        table: pa.Table,
        group: Sequence[str],
        renamed: Mapping[str, str | None],
        from_text: bool,
    ) -> None:
        super().__init__(intake, table, group, renamed, ("y_pred",), from_text)
        self.scorer, settings, ys = intake.scorer, self.state.settings, self.column("y")
        self.y_codes = np.zeros(1, np.int64)
        self.y_values: list[Hashable] = [None]
        if ys is not None:
            self.y_codes, self.y_values = arrays.encode(ys, self.name("y"))
        kind = pa.null() if ys is None or len(self.y_values) == 1 else ys.type
        seen = [*self.y_values[:-1], *self.state.context.classes.values()]
        found = probabilities.read(self, kind, seen)
        self.classes, self.columns, self.gaps, self.source, self._absent = found
        if ys is not None and ys.type != kind:  # a batch with no label answers as the others do
            with contextlib.suppress(pa.ArrowException):
                self.classes = self.classes.cast(
                    pa.string() if ys.type == pa.string_view() else ys.type
                )
        self.labels: list[Hashable] = self.classes.to_pylist()
        self._column_of = {label: column for column, label in enumerate(self.labels)}
        self._numbers = b""
        if self.labels:
            self._numbers = self.scorer.cases.of_labels((*self.labels,), self.is_whole).numbers
        self._rows_at_once = max(1, _CELLS_AT_ONCE // (len(self.labels) + 1))
        self._read_labels()
        self._screen()
        self._empty = self._find_empty_rows() if from_text else None

        self.sizes, self.opens = np.zeros(self.count, np.int32), np.zeros(self.count, bool)
        self.decisions = np.full(self.count * bool(settings.max_error), -1, np.int32)
        self.calibrated = np.full((len(self.labels) * settings.probabilities, self.count), np.nan)
        self._members: list[np.ndarray] = []
        self._order: list[Any] = []

    @property
    def is_whole(self) -> bool:
        return self.source is not None and bool(self.labels)

    def _read_labels(self) -> None:
        present = self.y_values[:-1]
        places = [self._place_of(label) for label in present]
        self.y_columns = np.array([*places, UNLABELLED])[self.y_codes]
        numbers = np.array([*map(ids.number_of_label, present), np.nan], float)
        self.ys = numbers[self.y_codes] if self.has_labels else np.broadcast_to(np.nan, self.count)
        strangers = [code for code, place in enumerate(places) if place == len(self.labels)]
        self._only_strangers = bool(self.labels and present) and len(strangers) == len(present)
        self._refused = {code for code in strangers if self._is_refused(present[code])}
        if self._refused:
            self.bad_label = np.isin(self.y_codes, [*self._refused])
        for label in self.state.settings.class_alphas if self.labels else ():
            if self._place_of(label) == len(self.labels):
                self.state.notices.warn_once(f"class_alphas names {label!r}, which the log lacks.")

    def _objection(self) -> str | None:
        """Say so if no label is a class, and the columns are likely to be wrong."""
        if not self._only_strangers:
            return None
        lanes = self.state.store.lanes
        is_new = not (lanes["seen"].any() or lanes["pending"].any())
        if not is_new and np.count_nonzero(self.y_columns != UNLABELLED) < _ENOUGH_LABELS:
            return None
        cure = "; name them with classes=" if self.is_whole else ""
        return (
            f"no label in column {self.name('y')!r} (such as {self.y_values[0]!r}) is one of "
            f"the classes {', '.join(map(repr, self.labels[:20]))}{cure}"
        )

    def count_labels(self, tally: LabelTally) -> None:
        if tally.refuses and (objection := self._objection()):
            raise ValueError(objection)
        counts = np.bincount(self.y_codes, minlength=len(self.y_values)).tolist()
        taken: Counter[Hashable] = Counter()
        for code, label in enumerate(self.y_values[:-1]):
            if code not in self._refused:
                taken[class_of(label, self._column_of)] += counts[code]
        tally.add(self.labels, taken, {self.y_values[c]: counts[c] for c in sorted(self._refused)})

    def _place_of(self, label: Hashable) -> int:
        return self._column_of.get(class_of(label, self._column_of), len(self.labels))

    def _is_refused(self, label: Hashable) -> bool:
        try:
            self.scorer.cases.check_class(label, self._column_of, self.is_whole)
        except ValueError:
            return True
        return False

    def _screen(self) -> None:
        self.suspect = np.full(self.count, self.source is not None and not self.labels)
        if self.labels:
            spare = rounding(len(self.labels)) - 1e-9  # a sum may round otherwise in an event
            least = 1 - spare if self.is_whole else 0.0
            known = [
                values if gaps is None else np.where(gaps, 0.0, values)
                for values, gaps in zip(self.columns, self.gaps, strict=True)
            ]
            limits = MOST, least, 1 + spare
            compiled(batch.screen)(_addresses(known), *limits, np.empty(2048), self.suspect)
        is_named = self.state.settings.classes and self.source is None
        if is_named and all(gaps is not None for gaps in self.gaps):
            self.suspect |= np.all(self.gaps, axis=0)  # type: ignore[arg-type]
        # A row with no probabilities is an untrained model's prediction or, with an id, a label.
        self.predicted = np.full(self.count, not self.brings_only_labels)
        if self.source is not None:
            self.predicted = ~arrays.nulls(self.source)
            if pa.types.is_floating(self.source.type) and self.suspect.any():
                self.predicted &= ~np.isnan(self.columns[0])
        elif self.has_ids and all(gaps is not None for gaps in self.gaps):
            self.predicted &= ~np.all(self.gaps, axis=0)  # type: ignore[arg-type]
        if self._absent is not None:
            self.suspect |= self._absent
            self.predicted &= ~self._absent
        if self.scorer.is_custom:  # it may fail, and must do so before anything changes
            good = np.flatnonzero(~self.suspect)
            for start in range(0, len(good), self._rows_at_once):
                self._custom_scores(good[start : start + self._rows_at_once])

    def _find_empty_rows(self) -> np.ndarray | None:
        """Mark a file's rows that have no probability, label or id, as a row of units has none."""
        if not self.gaps or any(gaps is None for gaps in self.gaps):
            return None
        empty = np.all(self.gaps, axis=0) & np.isnan(self.ys) & (self.keys == NO_ID)  # type: ignore[arg-type]
        self.suspect |= empty
        return empty

    def event(self, row: int) -> tuple[Any, dict[str, Any], Any]:
        y = self.y_values[self.y_codes[row if self.has_labels else 0]]
        if self._empty is not None and self._empty[row]:
            raise ValueError("it has no probability, no label and no id")
        if self._absent is not None and self._absent[row]:
            return None, {}, y
        cells = zip(self.labels, self.columns, self.gaps, strict=False)
        given = {label: p.item(row) for label, p, gaps in cells if gaps is None or not gaps[row]}
        if self.source is None:
            return given, {}, class_of(y, given)
        if not self.predicted[row]:
            return None, {}, y
        if self.suspect[row]:
            y_pred = self.source[row].as_py()
            count = self.scorer.cases.read(y_pred)[0].count  # raises if the cell itself is bad
            if count != len(given):
                raise ValueError(
                    f"y_pred has {count:,} classes, where most rows have {len(given):,}"
                )
        return Whole(given), {}, class_of(y, given)

    def _class_lanes(self, rows: Rows, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each group's lanes by class, and the lane of each row's label."""
        groups = self.state.groups
        pairs, which = np.unique(
            codes * len(self.y_values) + select(self.y_codes, rows), return_inverse=True
        )
        opened = []
        for pair in pairs.tolist():
            code, label = divmod(pair, len(self.y_values))
            labels = [class_of(y, self._column_of) for y in self.y_values[:-1][label : label + 1]]
            opened += groups.open_classes(self.group_names[code], labels) or [BLANK]
        by_class = [
            [*(groups.lane_of_class(group, label) for label in self.labels), BLANK]
            for group in self.group_names
        ]
        return np.array(by_class, np.int64), np.array(opened, np.int64)[which]

    def _custom_scores(self, rows: np.ndarray) -> np.ndarray:
        known = np.zeros((len(rows), len(self.labels) + 1))
        for column, values in enumerate(self.columns):
            known[:, column] = np.fmax(values[rows], 0.0)
        return np.ascontiguousarray(self.scorer.score.checked_scores(known))

    def _name_classes(self, rows: Rows) -> None:
        labels, named = self.y_values[:-1], self.state.context.classes
        if any(ids.number_of_label(label) not in named for label in labels):
            for code in np.flatnonzero(np.bincount(self.y_codes[rows])[: len(labels)]).tolist():
                self.scorer.label_as_number(labels[code])

    def run(self, rows: Rows, columns: Columns, contexts: Contexts) -> None:
        self._name_classes(rows)
        self.scorer.table.fit(len(self.labels))
        count, given = len(columns.ys), [values[rows] for values in self.columns]
        codes, by_class, label_lanes = columns.lanes, _NO_LANES, columns.lanes
        if self.state.settings.class_conditional:
            codes = select(self.group_codes, rows) + np.zeros(count, np.int64)
            by_class, label_lanes = self._class_lanes(rows, codes)
        outputs = self.sizes, self.states, self.covered, self.opens, self.decisions, self.calibrated
        written = [np.ascontiguousarray(each[..., rows]) if each.size else each for each in outputs]
        columns = columns if self.has_labels else columns._replace(ys=NO_NUMBERS)
        classes = np.frombuffer(self._numbers, np.int64), _addresses(given)
        labels = by_class, codes, label_lanes, select(self.y_columns, rows)
        members, used = np.empty(min(count * len(self.labels), _MEMBERS_AT_ONCE), np.int64), 0
        positions = np.arange(self.count)[rows] if self.scorer.is_custom else None
        for piece in pieces(self.intake, columns, count, self._rows_at_once):
            if used + (piece.stop - piece.start) * len(self.labels) > len(members):
                self._members.append(members[:used].copy())
                used = 0
            used += compiled(batch.label_sets)(
                self.state.store.address,
                piece.stop,
                *columns,
                contexts_of(contexts, piece),
                *classes,
                _NO_SCORES if positions is None else self._custom_scores(positions[piece]),
                *labels,
                members[used:],
                *written,
            )
        self._members.append(members[:used])
        if not isinstance(rows, slice):
            self._order = [rows]
            for values, part in zip(outputs, written, strict=True):
                if values.size:
                    values[..., rows] = part

    def note(self, row: int, answer: LabelSet) -> None:
        members = sorted(self._place_of(label) for label in answer)
        members = [column for column in members if column < len(self.labels)]
        self.sizes[row], self.opens[row] = len(members), answer.open
        self._members.append(np.array(members, np.int64))
        self._order.append([row])
        if answer.decision is not None and self._place_of(answer.decision) < len(self.labels):
            self.decisions[row] = self._place_of(answer.decision)
        for label, chance in (answer.probabilities or {}).items():
            if (column := self._place_of(label)) < len(self.labels):
                self.calibrated[column, row] = chance

    def answers(self, valid: np.ndarray | None) -> dict[str, pa.Array]:
        parts = self._members or [np.empty(0, np.int64)]
        members = np.concatenate(parts) if len(parts) > 1 else parts[0]
        if self._order:
            order = np.concatenate(self._order)
            members = members[np.argsort(np.repeat(order, self.sizes[order]), kind="stable")]
        labels = arrays.from_numpy(members, pa.int64())
        if pa.types.is_integer(self.classes.type) and self.labels == [*range(len(self.labels))]:
            labels = labels.cast(self.classes.type)  # each is its own column's number
        else:
            labels = pc.take(self.classes, labels, boundscheck=False)
        opens = np.zeros(self.count, bool) if self.is_whole else self.opens
        added = {
            "labels": arrays.lists(labels, self.sizes, valid),
            "open": arrays.from_numpy(opens, pa.bool_(), valid),
        }
        if self.state.settings.max_error:
            chosen = arrays.from_numpy(self.decisions, pa.int32(), self.decisions >= 0)
            added["decision"] = self.classes.take(chosen)
        for label, values in zip(self.labels, self.calibrated, strict=False):
            name = f"{CALIBRATED_PREFIX}{_suffix(label)}"
            added[name] = arrays.from_numpy(values, pa.float64(), values == values)
        return added


def _suffix(label: Any) -> Any:
    """Spell a class in one way, since its type follows that of `y`, which a batch may lack."""
    label = label_of(label)
    return int(label) if isinstance(label, (bool, float)) and float(label).is_integer() else label


def _addresses(columns: list[np.ndarray]) -> np.ndarray:
    """The caller keeps the columns alive."""
    return np.array([values.ctypes.data for values in columns], np.int64)
