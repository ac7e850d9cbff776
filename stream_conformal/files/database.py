"""DuckDB, for SQL over Arrow tables and for sorting more rows than fit in memory."""

from __future__ import annotations

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from .batches import BATCH_ROWS

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


def connect(scratch: Path) -> DuckDBPyConnection:
    """A private database that spills into ``scratch`` and never downloads an extension."""
    import duckdb  # A Parquet log in time order is run without it.

    database = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "memory_limit": "256MB",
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
    """Hides that this is a pyarrow table, for which DuckDB would import pandas."""

    def __init__(self, table: pa.Table) -> None:
        self.__arrow_c_stream__ = table.__arrow_c_stream__


def _expose(database: DuckDBPyConnection, columns: Sequence[pa.ChunkedArray]) -> None:
    names = [f"c{index}" for index in range(len(columns))]
    database.register("batch", _Stream(pa.Table.from_arrays(columns, names=names)))


def query(database: DuckDBPyConnection, sql: str, columns: Sequence[pa.ChunkedArray]) -> pa.Table:
    """Run ``sql``, which sees the columns as ``c0``, ``c1``... of the table ``batch``.

    Going by position keeps users' column names out of the SQL.
    """
    _expose(database, columns)
    return database.sql(sql).to_arrow_table()


def sort(batches: Iterable[pa.Table], by: Sequence[str], scratch: Path) -> Iterator[pa.Table]:
    """The rows of one or more batches in ascending order, with nulls last."""
    with connect(scratch) as database:
        statement = "CREATE TABLE unsorted AS FROM batch"
        for batch in batches:
            _expose(database, batch.columns)
            database.execute(statement)
            statement, schema = "INSERT INTO unsorted FROM batch", batch.schema
        keys = ", ".join(f"c{schema.get_field_index(name)}" for name in by)
        for part in database.sql(f"FROM unsorted ORDER BY {keys}").to_arrow_reader(BATCH_ROWS):
            yield pa.Table.from_arrays(part.columns, names=schema.names).cast(schema)
