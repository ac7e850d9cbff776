"""DuckDB, for SQL over Arrow columns. It is imported only when a query is run."""

import functools
import tempfile
import threading
from collections.abc import Iterable, Sequence
from pathlib import Path

import pyarrow as pa
lazy import duckdb
lazy from duckdb import DuckDBPyConnection

_one_query_at_a_time = threading.Lock()


def connect(scratch: Path | None = None, megabytes: int = 2048) -> DuckDBPyConnection:
    """A private database that spills only into ``scratch`` and never downloads an extension."""
    database = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "memory_limit": f"{megabytes}MB",
            "threads": 1,
            "temp_directory": tempfile.mkdtemp(dir=scratch) if scratch else "",
        }
    )
    database.execute("SET TimeZone = 'UTC'; SET Calendar = 'gregorian'")
    database.execute("SET enable_progress_bar = false")
    return database


_shared_connection = functools.cache(connect)


def literal(text: object) -> str:
    """Text as an SQL string."""
    return "'" + str(text).replace("'", "''") + "'"


class Stream:
    """Hides that the rows come from pyarrow, for which DuckDB would import pandas."""

    def __init__(self, schema: pa.Schema, parts: Iterable[pa.RecordBatch]) -> None:
        self._schema, self._parts = schema, parts

    def __arrow_c_schema__(self) -> object:
        return self._schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return pa.RecordBatchReader.from_batches(self._schema, self._parts).__arrow_c_stream__()


def by_position(columns: Sequence[pa.ChunkedArray]) -> pa.Table:
    """Naming the columns ``c0``, ``c1``... keeps users' names out of the SQL."""
    return pa.Table.from_arrays(columns, names=[f"c{index}" for index in range(len(columns))])


def query(sql: str, columns: Sequence[pa.ChunkedArray]) -> pa.Table:
    """Run ``sql``, which sees the columns as ``c0``, ``c1``... of the table ``batch``."""
    table = by_position(columns)
    with _one_query_at_a_time:
        database = _shared_connection()
        database.register("batch", Stream(table.schema, table.to_batches()))
        try:
            return database.sql(sql).to_arrow_table()
        finally:
            database.unregister("batch")
