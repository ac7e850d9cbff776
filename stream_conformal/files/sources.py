"""Tables on disk that can be read in batches any number of times: Parquet and Arrow IPC."""

import re
import tempfile
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, chain
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
lazy import pyarrow.dataset as ds

from .batches import batch_rows, empty_table, rebatch
from .formats import Format
from .problems import FileError, Problems

_READ_BUFFER = 1 << 18


def _row_numbers(rows: Sequence[int]) -> list[str]:
    return [f"row {row + 1}" for row in rows]


@dataclass
class Source:
    """A table on disk, and the way back from its rows to places in the user's file."""

    schema: pa.Schema
    n_rows: int
    read: Callable[[list[str]], Iterable[pa.RecordBatch]]
    """Reads the named columns."""
    locate: Callable[[Sequence[int]], list[str]] = _row_numbers
    """Says where the user will find these rows, given in ascending order."""
    broken_lines: Problems = field(default_factory=Problems)
    """Lines of a text file that could not be split into a row."""
    separator: str | None = None
    """What stood between the cells of a CSV file."""

    def batches(self, size: int, names: Sequence[str] | None = None) -> Iterator[pa.Table]:
        """Tables of ``size`` rows; a single empty one if there are no rows."""
        names = list(self.schema.names if names is None else names)
        if not self.n_rows:
            return iter([empty_table(self.schema).select(names)])
        return rebatch((pa.Table.from_batches([part]) for part in self.read(names)), size)


def read_parquet(path: Path) -> Source:
    def read(names: list[str]) -> Iterator[pa.RecordBatch]:
        with pq.ParquetFile(path, buffer_size=_READ_BUFFER, pre_buffer=False) as file:
            for part in file.iter_batches(batch_rows(len(names)), columns=names, use_threads=False):
                yield part.select(names)

    with pq.ParquetFile(path) as file:
        return Source(file.schema_arrow, file.metadata.num_rows, read)


def read_parquet_folder(folder: Path) -> Source:
    """The files under a folder as one table. Subfolders named ``key=value`` add text columns."""
    names = sorted(_parquet_files(folder), key=_natural_order)
    if not names:
        raise FileError("the folder holds no .parquet files")
    parts = [read_parquet(folder / name) for name in names]
    stored = pa.unify_schemas([part.schema for part in parts], promote_options="permissive")
    keys = {step.split("=")[0] for name in names for step in name.parent.parts if "=" in step}
    partitions = pa.schema([(key, pa.string()) for key in sorted(keys - set(stored.names))])
    dataset = ds.dataset(
        [str(folder / name) for name in names],
        schema=pa.unify_schemas([stored, partitions]),
        partitioning=ds.HivePartitioning(partitions),
        partition_base_dir=str(folder),
    )
    starts = [0, *accumulate(part.n_rows for part in parts)]

    def read(columns: list[str]) -> Iterator[pa.RecordBatch]:
        # A row group at a time, because a scan of the dataset reads ahead without limit.
        for file in dataset.get_fragments():
            for row_group in file.split_by_row_group():
                yield from row_group.to_batches(dataset.schema, columns, use_threads=False)

    def locate(rows: Sequence[int]) -> list[str]:
        files = [bisect_right(starts, row) - 1 for row in rows]
        return [
            f"row {row - starts[file] + 1} of {names[file]}"
            for row, file in zip(rows, files, strict=True)
        ]

    return Source(dataset.schema, starts[-1], read, locate)


def _parquet_files(folder: Path) -> Iterator[Path]:
    for path in folder.rglob("*"):
        name = path.relative_to(folder)
        hidden = any(step.startswith((".", "_")) and "=" not in step for step in name.parts)
        if path.suffix.lower() in Format.PARQUET.value and path.is_file() and not hidden:
            yield name


def _natural_order(name: Path) -> list[tuple[int, str]]:
    """Puts part-2 before part-10."""
    pieces = re.split(r"(\d+)", str(name))
    return [(int(piece) if piece.isdecimal() else 0, piece) for piece in pieces]


def read_arrow(path: Path) -> Source:
    """Arrow IPC, in its file form (Feather) or its stream form."""

    def parts() -> Iterator[pa.RecordBatch]:
        with path.open("rb") as file:
            if file.peek().startswith(b"ARROW1"):
                reader = pa.ipc.open_file(file)
                stored = map(reader.get_batch, range(reader.num_record_batches))
            else:
                stored = reader = pa.ipc.open_stream(file)
            yield pa.record_batch(
                [pa.nulls(0, t) for t in reader.schema.types], schema=reader.schema
            )
            yield from stored

    n_rows = 0
    for part in parts():
        part.validate(full=True)  # Arrow trusts the offsets in a file, even a damaged one.
        n_rows += len(part)
    return Source(part.schema, n_rows, lambda names: (each.select(names) for each in parts()))


def spool(tables: Iterable[pa.Table], scratch: Path) -> Source:
    """Keep one or more tables on disk, so that the work of making them is done once."""
    path = Path(tempfile.mkdtemp(dir=scratch)) / "spool.arrows"
    tables = iter(tables)
    first = next(tables)
    options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
    schema, n_rows = first.schema, 0
    with pa.ipc.new_stream(str(path), schema, options=options) as writer:
        for table in chain([first], tables):
            writer.write_table(table)
            n_rows += len(table)

    def read(names: list[str]) -> Iterator[pa.RecordBatch]:
        wanted = pa.ipc.IpcReadOptions(
            included_fields=list(map(schema.get_field_index, names)), use_threads=False
        )
        with pa.OSFile(str(path)) as file:
            yield from (part.select(names) for part in pa.ipc.open_stream(file, options=wanted))

    return Source(schema, n_rows, read)
