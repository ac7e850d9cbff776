"""Turning the text in a log's known columns into numbers, times and labels."""

import math
from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from ..support.faults import is_systematic
from ..text.readings import Reading
from .batches import batch_rows, decoded
from .problems import EXAMPLES_KEPT, FileError, Problems, quote
from .sources import Source


class Cells:
    """The text cells of a source. It records each that would not convert."""

    def __init__(self, source: Source) -> None:
        self.unreadable: dict[str, Problems] = {}
        self._source = source
        self._n_filled: dict[str, int] = {}

    def _batches(self, columns: Sequence[str]) -> Iterator[pa.ChunkedArray]:
        """The cells of the columns, one column after another in each batch."""
        names = list(dict.fromkeys(columns))
        for batch in self._source.batches(batch_rows(len(names)), names):
            chunks = [decoded(column).cast(pa.large_string()).chunks for column in batch.columns]
            yield pa.chunked_array([*each for each in chunks], pa.large_string())

    def choose(
        self, columns: Sequence[str], rivals: Sequence[Reading], only_if: str = "", clear: str = ""
    ) -> tuple[int, str | None]:
        """The index of the reading that fits more cells. On a tie, also a cell where they differ.

        The columns are read as far as the first batch that tells the readings apart. Only cells
        that match the pattern ``only_if`` are looked at. The pattern ``clear`` matches tidy
        cells that the second reading cannot take.
        """
        disputed = None
        for cells in self._batches(columns):
            cells = cells.filter(pc.match_substring_regex(cells, only_if))
            if not len(cells):
                continue
            is_clear = pc.any(pc.match_substring_regex(cells, clear)).as_py()
            if is_clear and rivals[0].tidy(cells) is not None:
                return 0, None
            first, second = (reading.read(cells)["value"] for reading in rivals)
            if first.null_count != second.null_count:
                return int(second.null_count < first.null_count), None
            if disputed is None and first.type == second.type:
                differing = cells.filter(pc.not_equal(first, second))
                disputed = differing[0].as_py() if len(differing) else None
        return 0, disputed

    def first_filled(self, column: str) -> pa.ChunkedArray:
        """The distinct values in the first batch of a column that has any."""
        for cells in self._batches([column]):
            if cells.null_count < len(cells):
                return pc.unique(cells.drop_null())
        return pa.nulls(0, pa.string())

    def convert(
        self, column: str, reading: Reading, cells: pa.ChunkedArray, first_row: int, spoils: bool
    ) -> pa.ChunkedArray:
        """Read one batch of a column. A cell that will not convert is recorded and left empty.

        Where it `spoils` its row, it becomes NaN.
        """
        values, failures = reading.tidy(cells), []
        if values is None:
            result = reading.read(cells)
            values = result["value"]
            failures = pc.indices_nonzero(result["failed"].combine_chunks()).to_pylist()
        self._n_filled[column] = self._n_filled.get(column, 0) + len(values) - values.null_count
        if failures:
            examples = {first_row + row: cells[row].as_py() for row in failures[:EXAMPLES_KEPT]}
            self.unreadable.setdefault(column, Problems()).add_many(
                len(failures),
                [
                    (row, f"{column} is {quote(cell)}, not {reading.gives}{reading.hint(cell)}")
                    for row, cell in examples.items()
                ],
            )
            if spoils:
                return pc.if_else(result["failed"], math.nan, values)
        return values

    def check(self) -> None:
        """Refuse a column that is written in some way of its own."""
        for column, problems in self.unreadable.items():
            check_cells(self._source, problems, problems.count + self._n_filled[column])


def check_cells(source: Source, unreadable: Problems, total: int) -> None:
    """Refuse a column if so many of its ``total`` values are unreadable that it is no accident."""
    if is_systematic(unreadable.count, total):
        row, reason = min(unreadable.examples.items())
        [place] = source.locate([row])
        raise FileError(
            f"{place}: {reason}; {unreadable.count:,} of that column's {total:,} values "
            "cannot be read"
        )
