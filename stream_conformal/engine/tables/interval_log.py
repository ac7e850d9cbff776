"""A regression log."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from ...formulas.scores import Score
from ...jit import compiled
from ...kernel import batch
from ...kernel.layout import STATES
from ...support import arrays
from ..pending import Ticket
from ..router import Router
from .log import Log, Rows

_FLOAT = pa.float64()


class IntervalLog(Log):
    def __init__(
        self, engine: Router, table: pa.Table, renamed: Mapping[str, str | None], score: Score
    ) -> None:
        super().__init__(engine, table, renamed, ("y_pred", *score.inputs))
        self.score, self.compiles = score, type(score) in batch.FORMULAS
        self.given = {
            role: np.full(self.count, np.nan)
            if self.brings_only_labels
            else arrays.numbers(self.column(role, required=True), self.name(role))
            for role in ("y_pred",) * score.reads_y_pred + score.inputs
        }
        first, *others = self.given.values()
        self.y_preds = first if score.reads_y_pred else np.zeros(self.count)
        self.ys = np.full(self.count, np.nan)
        if self.has_labels:
            self.ys = arrays.numbers(self.column("y"), self.name("y"))
        self.labelled, self.predicted = self.ys == self.ys, first == first
        self.suspect = np.isinf(self.ys) | ~np.isfinite(first)
        for values in others:
            self.suspect |= ~np.isfinite(values)
        for role in score.positive:
            self.suspect |= self.given[role] <= 0
        if not self.compiles:
            self.suspect[:] = True
        self.lowers, self.uppers = np.empty(self.count), np.empty(self.count)

    def event(self, row: int) -> tuple[Any, dict[str, Any], Any]:
        given = {role: values.item(row) for role, values in self.given.items()}
        return given.pop("y_pred", None), given, self.ys.item(row)

    def check(self, row: int) -> None:
        y_pred, given, y = self.event(row)
        self.engine.rule.check_label(y, (None, *self.score.check(y_pred, given)))

    def run(self, rows: Rows, numbers: np.ndarray, held: np.ndarray) -> list[Ticket]:
        y_preds = self.y_preds[rows]
        inputs = [self.given[role][rows] for role in self.score.inputs]
        outputs = self.lowers, self.uppers, self.covered, self.states
        written = [values[rows] for values in outputs]
        memo_size = self.roster.settings.method.memo_size if len(held) else 0
        memos = np.empty((self.count, memo_size))
        compiled(batch.intervals)(
            self.roster.store.address,
            numbers if self.group_codes is None else numbers[self.group_codes[rows]],
            y_preds,
            *(*inputs, y_preds, y_preds)[:2],
            self.ys[rows],
            *self.timing(rows),
            *written,
            memos,
        )
        places = held
        if not isinstance(rows, slice):
            for values, part in zip(outputs, written, strict=True):
                values[rows] = part
            places = np.empty(self.count, np.int64)
            places[rows] = np.arange(len(rows))
            places = places[held]
        return self._tickets(held, memos[places]) if len(held) else []

    def _tickets(self, rows: np.ndarray, memos: np.ndarray) -> list[Ticket]:
        inputs = [self.given[role][rows].tolist() for role in self.score.inputs]
        fields = (
            self.groups(rows),
            self.y_preds[rows].tolist(),
            zip(*inputs, strict=True) if inputs else [()] * len(rows),
            self.lowers[rows].tolist(),
            self.uppers[rows].tolist(),
            map(np.ndarray.tobytes, memos) if memos.size else [b""] * len(rows),
            map(STATES.__getitem__, self.states[rows].tolist()),
        )
        return list(zip(*fields, strict=True))

    def note(self, row: int, ticket: Ticket) -> None:
        self.lowers[row], self.uppers[row] = ticket[3], ticket[4]

    def answers(self, valid: np.ndarray | None) -> dict[str, pa.Array]:
        return {
            "lower": arrays.from_numpy(self.lowers, _FLOAT, valid),
            "upper": arrays.from_numpy(self.uppers, _FLOAT, valid),
        }
