"""A regression log."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from ...results.records import Interval
from ...support import arrays
from ..batches import Columns, Contexts, run_intervals
from ..intake import Intake
from .log import Log, Rows

_FLOAT = pa.float64()


class IntervalLog(Log):
    def __init__(
        self,
        intake: Intake,
        table: pa.Table,
        group: Sequence[str],
        renamed: Mapping[str, str | None],
        from_text: bool,
    ) -> None:
        score = intake.scorer.score
        super().__init__(intake, table, group, renamed, ("y_pred", *score.inputs), from_text)
        self.given = {
            role: np.full(self.count, np.nan)
            if self.brings_only_labels
            else arrays.numbers(self.column(role, required=True), self.name(role))
            for role in ("y_pred",) * score.reads_y_pred + score.inputs
        }
        if self.has_labels:
            self.ys = arrays.numbers(self.column("y"), self.name("y"))
        else:
            self.ys = np.full(self.count, np.nan)
        first = next(iter(self.given.values()))
        self.suspect = intake.scorer.suspects(self.given)
        self.predicted = first == first if self.suspect.any() else np.ones(self.count, bool)
        self.bad_label = np.isinf(self.ys)
        self.lowers, self.uppers = np.empty(self.count), np.empty(self.count)
        self.further = np.empty((2 * self.state.store.further, self.count))

    def event(self, row: int) -> tuple[Any, dict[str, Any], Any]:
        given = {role: values.item(row) for role, values in self.given.items()}
        return given.pop("y_pred", None), given, self.ys.item(row)

    def run(self, rows: Rows, columns: Columns, contexts: Contexts) -> None:
        outputs = self.lowers, self.uppers, self.states, self.covered, self.further
        written = [np.ascontiguousarray(values[..., rows]) for values in outputs]
        prediction = [part[rows] for part in self.given.values()]
        run_intervals(self.intake, columns, prediction, written, contexts)
        if not isinstance(rows, slice):
            for values, part in zip(outputs, written, strict=True):
                values[..., rows] = part

    def note(self, row: int, answer: Interval) -> None:
        self.lowers[row], self.uppers[row] = answer.lower, answer.upper
        if answer.further:
            self.further[:, row] = answer.further[1]

    def answers(self, valid: np.ndarray | None) -> dict[str, pa.Array]:
        ends = {"lower": self.lowers, "upper": self.uppers}
        ends |= {name: self.further[at] for name, at in self.state.settings.level_columns.items()}
        return {name: arrays.from_numpy(values, _FLOAT, valid) for name, values in ends.items()}
