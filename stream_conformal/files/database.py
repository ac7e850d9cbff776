"""DuckDB, for SQL over Arrow tables and for sorting more rows than fit in memory."""

from __future__ import annotations

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from .batches import batch_rows

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


def connect(scratch: Path, megabytes: int = 2048) -> DuckDBPyConnection:
    """A private database that spills into ``scratch`` and never downloads an extension."""
    import duckdb  # A Parquet log in time order is run without it.

    database = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "memory_limit": f"{megabytes}MB",
            "threads": 1,
            "temp_directory": tempfile.mkdtemp(dir=scratch),
        }
    )
    database.execute("SET TimeZone = 'UTC'; SET Calendar = 'gregorian'")
    database.execute("SET enable_progress_bar = false")
    return database


def literal(text: object) -> str:
    """Text as an SQL string."""
    return "'" + str(text).replace("'", "''") + "'"


class _Stream:
    """Hides that the rows come from pyarrow, for which DuckDB would import pandas."""

    def __init__(self, schema: pa.Schema, parts: Iterable[pa.RecordBatch]) -> None:
        self._schema, self._parts = schema, parts

    def __arrow_c_schema__(self) -> object:
        return self._schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return pa.RecordBatchReader.from_batches(self._schema, self._parts).__arrow_c_stream__()


def _by_position(columns: Sequence[pa.ChunkedArray]) -> pa.Table:
    """Naming the columns ``c0``, ``c1``... keeps users' names out of the SQL."""
    return pa.Table.from_arrays(columns, names=[f"c{index}" for index in range(len(columns))])


def query(database: DuckDBPyConnection, sql: str, columns: Sequence[pa.ChunkedArray]) -> pa.Table:
    """Run ``sql``, which sees the columns as ``c0``, ``c1``... of the table ``batch``."""
    table = _by_position(columns)
    database.register("batch", _Stream(table.schema, table.to_batches()))
    return database.sql(sql).to_arrow_table()


def sort(batches: Iterator[pa.Table], by: Sequence[str], scratch: Path) -> Iterator[pa.Table]:
    """The rows of one or more batches in ascending order, with nulls last."""
    first = next(batches)
    schema = first.schema
    # DuckDB would hand back a UUID as text.
    kinds = [getattr(kind, "storage_type", kind) for kind in schema.types]
    plain = pa.schema([(f"c{index}", kind) for index, kind in enumerate(kinds)])
    tables = (_by_position(batch.columns).cast(plain) for batch in chain([first], batches))
    keys = ", ".join(f"c{schema.get_field_index(name)}" for name in by)
    # A sort takes all the memory it is allowed, and cannot start without some for each column.
    with connect(scratch, megabytes=256 + len(schema) // 2) as database:
        database.register("rows", _Stream(plain, (p for each in tables for p in each.to_batches())))
        ordered = database.sql(f"FROM rows ORDER BY {keys}")
        for part in ordered.to_arrow_reader(batch_rows(len(schema))):
            yield pa.Table.from_arrays(part.cast(plain).columns, names=schema.names).cast(schema)
