"""A log's columns of context, as the numbers that the kernel audits."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from ...kernel.slices.places import ABSENT
from ...support import arrays
from ..context import Column, Context, value_of


class ContextColumns:
    def __init__(self, context: Context, columns: Mapping[str, pa.Array]) -> None:
        """Read and check the columns, and change nothing."""
        context.check_names(list(columns))
        self._context = context
        self._read = {name: self._read_column(name, array) for name, array in columns.items()}

    def _read_column(self, name: str, array: pa.Array) -> tuple[np.ndarray, list[Any] | None]:
        """Return numbers and None, or codes and the value of each."""
        known = self._context.columns.get(name)
        if arrays.is_number(array.type) and not (known and known.categories):
            return arrays.numbers(array, name), None
        codes, values = arrays.encode(array, name)
        return codes, [value_of(value, name) for value in values]

    def of_row(self, row: int) -> dict[str, Any]:
        return {
            name: cells.item(row) if values is None else values[cells[row]]
            for name, (cells, values) in self._read.items()
        }

    def admit(self, rows: np.ndarray | slice, predicts: np.ndarray) -> list[np.ndarray | None]:
        """Learn from the predictions among `rows`, and return the rows of each engine column."""
        if not (self._read and predicts.any()):
            return []
        context = self._context
        context.admit_columns(list(self._read))
        encoded: list[np.ndarray | None] = [None] * len(context.columns)
        for name, (cells, values) in self._read.items():
            column = context.columns[name]
            if values is None:
                encoded[column.place] = self._numbers(column, cells[rows], predicts)
            else:
                encoded[column.place] = self._categories(column, cells[rows], values, predicts)
        return encoded

    def _numbers(self, column: Column, numbers: np.ndarray, predicts: np.ndarray) -> np.ndarray:
        if not column.has_numbers and ((numbers == numbers) & predicts).any():
            self._context.admit(column, 0.0)
        if np.isfinite(numbers).all():
            return numbers
        return np.where(np.isnan(numbers), math.nan, np.where(numbers == ABSENT, math.inf, numbers))

    def _categories(
        self, column: Column, codes: np.ndarray, values: list[Any], predicts: np.ndarray
    ) -> np.ndarray:
        """Admit them in the order in which they first come, as single events would."""
        seen = codes if predicts.all() else codes[predicts]
        numbers = np.zeros(len(values))
        for code in arrays.codes_present(seen, len(values)):
            numbers[code] = self._context.admit(column, values[code])
        return numbers[codes]
