"""Streams of Arrow tables, cut to a size that keeps memory bounded."""

from collections.abc import Iterable, Iterator

import pyarrow as pa

from ..support import arrays

BATCH_ROWS = 131_072
BATCH_CELLS = 2_000_000


def batch_rows(n_columns: int) -> int:
    """The rows to hold at once of a table this wide."""
    return min(BATCH_ROWS, BATCH_CELLS // max(n_columns, 1))


def empty_table(schema: pa.Schema) -> pa.Table:
    # Schema.empty_table() would import pandas.
    return pa.Table.from_arrays([pa.nulls(0, field.type) for field in schema], schema=schema)


def rebatch(tables: Iterable[pa.Table], size: int) -> Iterator[pa.Table]:
    """The same rows in tables of exactly ``size``, and then the rest.

    Streams of equal length that are cut to one size can be zipped together.
    """
    held: list[pa.Table] = []
    n_held = 0
    started = False
    for table in tables:
        held.append(table)
        n_held += len(table)
        while n_held >= size:
            joined = pa.concat_tables(held)
            yield joined.slice(0, size)
            held, n_held, started = [joined.slice(size)], n_held - size, True
            if not n_held:
                held.clear()
    if held and (n_held or not started):
        yield pa.concat_tables(held)


def decoded(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """A column's plain values, however they were packed."""
    column = arrays.unpacked(column)
    if pa.types.is_string_view(column.type):
        return column.cast(pa.large_string())
    if pa.types.is_float16(column.type):
        return column.cast(pa.float32())
    return column
