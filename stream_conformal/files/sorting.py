"""Sorting more rows than fit in memory."""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

import pyarrow as pa

from ..text.database import Stream, by_position, connect
from .batches import batch_rows


def sort(batches: Iterator[pa.Table], by: Sequence[str], scratch: Path) -> Iterator[pa.Table]:
    """The rows of one or more batches in ascending order, with nulls last."""
    first = next(batches)
    if (second := next(batches, None)) is None:  # starting DuckDB would take longer
        yield first.sort_by([(name, "ascending") for name in by])
        return
    schema = first.schema
    # DuckDB would hand back a UUID as text, and a duration as a calendar interval.
    kinds = [
        pa.int64() if pa.types.is_duration(kind) else getattr(kind, "storage_type", kind)
        for kind in schema.types
    ]
    plain = pa.schema([(f"c{index}", kind) for index, kind in enumerate(kinds)])
    tables = (by_position(batch.columns).cast(plain) for batch in chain([first, second], batches))
    keys = ", ".join(f"c{schema.get_field_index(name)}" for name in by)
    # A sort takes all the memory it is allowed, and cannot start without some for each column.
    with connect(scratch, megabytes=256 + len(schema) // 2) as database:
        database.register("rows", Stream(plain, (*each.to_batches() for each in tables)))
        ordered = database.sql(f"FROM rows ORDER BY {keys}")
        for part in ordered.to_arrow_reader(batch_rows(len(schema))):
            yield pa.Table.from_arrays(part.cast(plain).columns, names=schema.names).cast(schema)
