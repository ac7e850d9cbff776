"""The Python owner of the table that `case` describes."""

from typing import Any

import numpy as np

from .case import ROWS
from .single import FEW_CLASSES


class CaseTable:
    """`floats` and `integers` are fast views of its rows."""

    def __init__(self, sets: np.void) -> None:
        self._sets, self._rows = sets, np.empty((ROWS, 0))
        self.floats: list[Any] = []
        self.integers: list[Any] = []
        self.fit(FEW_CLASSES)

    def fit(self, count: int) -> None:
        """Make room for so many classes."""
        if count < self._rows.shape[1]:
            return
        rows, sets = np.zeros((ROWS, 2 * count)), self._sets
        views = [row.data for row in rows], [row.data for row in rows.view(np.int64)]
        address, size = rows.ctypes.data, 2 * count
        # Python handles signals only at calls and loops, so Ctrl-C cannot split these lines.
        sets["rows"], sets["row_size"], sets["filled"] = address, size, 0
        self._rows, (self.floats, self.integers) = rows, views
