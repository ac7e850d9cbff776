"""Writing batches of rows as Parquet, Arrow IPC, CSV or JSON Lines."""

import re
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from ..support import arrays
from ..text.database import literal, query
from .batches import decoded
from .formats import Format, compression_of, extension_of, format_of

_FORMULA = r"^([\t\r]|\s*[-+=@])"
_HARMLESS = r"^\s*[-+]?([\d.,]*([eE][-+]?\d+)?|inf)\s*$"
_NOT_FINITE = re.compile(rb'("(?:[^"\\]++|\\.)*+")|-?Infinity|-?NaN')
# Under pyarrow's limit a whole batch of distinct numbers fits, and is slowly encoded for nothing.
_DICTIONARY_BYTES = 2**16


def write(batches: Iterable[pa.Table], path: Path, named_like: Path) -> None:
    """Write one or more batches to ``path``, in the format that ``named_like`` asks for."""
    batches = iter(batches)
    first = next(batches)
    batches = chain([first], batches)
    with pa.output_stream(str(path), compression=compression_of(named_like)) as stream:
        match format_of(named_like):
            case Format.PARQUET:
                with pq.ParquetWriter(
                    stream, first.schema, dictionary_pagesize_limit=_DICTIONARY_BYTES
                ) as writer:
                    for batch in batches:
                        writer.write_table(batch)
            case Format.ARROW:
                # The file form cannot change a column's dictionary between batches.
                is_stream = extension_of(named_like) == ".arrows"
                opener = pa.ipc.new_stream if is_stream else pa.ipc.new_file
                with opener(stream, _unpacked(first).schema) as writer:
                    for batch in batches:
                        writer.write_table(_unpacked(batch))
            case Format.CSV:
                _write_csv(batches, stream, "\t" if extension_of(named_like) == ".tsv" else ",")
            case Format.JSON_LINES:
                for batch in batches:
                    stream.write(_json_lines(batch))


def _unpacked(batch: pa.Table) -> pa.Table:
    return pa.Table.from_arrays(list(map(decoded, batch.columns)), names=batch.column_names)


def _write_csv(batches: Iterable[pa.Table], stream: pa.NativeFile, separator: str) -> None:
    for index, batch in enumerate(batches):
        names = ["'" + name if _is_formula(name) else name for name in batch.column_names]
        table = pa.Table.from_arrays(list(map(_csv_cells, batch.columns)), names=names)
        options = pyarrow.csv.WriteOptions(include_header=not index, delimiter=separator)
        pyarrow.csv.write_csv(table, stream, options)


def _is_formula(text: str) -> bool:
    return bool(re.match(_FORMULA, text)) and not re.match(_HARMLESS, text)


def printable(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """A column that CSV can hold: lists and records become JSON, and bytes are escaped."""
    column = decoded(column)
    kind = column.type
    if pa.types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType) or "binary" in str(kind):
        return _select("to_json(c0) ->> '$'", [column])
    return column


def _csv_cells(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    column = printable(column)
    if not (
        arrays.is_text(column.type) and pc.any(pc.match_substring_regex(column, _FORMULA)).as_py()
    ):
        return column
    return pc.if_else(
        pc.match_substring_regex(column, _HARMLESS),
        column,
        pc.replace_substring_regex(column, _FORMULA, r"'\1", max_replacements=1),
    )


def _json_lines(batch: pa.Table) -> bytes:
    """JSON has no infinity, so that is written as null, at any depth."""
    batch = _unpacked(batch)
    pairs = [
        f"{literal(field.name)}, "
        + (f"if(isfinite(c{n}), c{n}, NULL)" if pa.types.is_floating(field.type) else f"c{n}")
        for n, field in enumerate(batch.schema)
    ]
    lines = _select(f"json_object({', '.join(pairs)})::VARCHAR || chr(10)", batch.columns)
    data, ends = arrays.raw_text(arrays.whole(lines))
    text = data[ends[0] : ends[-1]].tobytes()
    if any(map(pa.types.is_nested, batch.schema.types)) and (b"Infinity" in text or b"NaN" in text):
        return _NOT_FINITE.sub(lambda found: found[1] or b"null", text)
    return text


def _select(expression: str, columns: list[pa.ChunkedArray]) -> pa.ChunkedArray:
    return query(f"SELECT {expression} FROM batch", columns).column(0)
