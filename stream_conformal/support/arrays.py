"""Arrow columns to numpy and back, through their buffers.

pyarrow's own conversions import pandas, which costs more than a small log takes to process.
"""

import math
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_FLOAT = pa.float64()


def unpacked(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return the values of a column that may be a dictionary."""
    if pa.types.is_dictionary(column.type):
        values = column.type.value_type
        if pa.types.is_string_view(values):  # which pyarrow cannot take from
            values = pa.large_string()
            column = column.cast(pa.dictionary(column.type.index_type, values))
        column = column.cast(values)
    return column


def whole(column: pa.ChunkedArray) -> pa.Array:
    """Return a column as one array of plain values."""
    column = unpacked(column)
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def is_text(kind: pa.DataType) -> bool:
    if pa.types.is_dictionary(kind):
        kind = kind.value_type
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def raw(array: pa.Array, kind: Any) -> np.ndarray:
    """View the values of a fixed-width array, ignoring nulls."""
    if not len(array):
        return np.empty(0, kind)
    return np.frombuffer(array.buffers()[1], kind, array.offset + len(array))[array.offset :]


def raw_text(array: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """View a text column's bytes, and where in them each row starts and the last one ends."""
    array = array.cast(pa.large_string())
    if not len(array):
        return np.empty(0, np.uint8), np.zeros(1, np.int64)
    _, ends, data = array.buffers()
    ends = np.frombuffer(ends, np.int64, array.offset + len(array) + 1)[array.offset :]
    return np.frombuffer(data or b"", np.uint8), ends


def nulls(array: pa.Array) -> np.ndarray:
    """Return a mask of the rows that are null."""
    if array.null_count in (0, len(array)):
        return np.full(len(array), array.null_count > 0)
    valid = np.unpackbits(np.frombuffer(array.buffers()[0], np.uint8), bitorder="little")
    return valid[array.offset : array.offset + len(array)] == 0


def blank_nulls(values: np.ndarray, array: pa.Array) -> np.ndarray:
    return np.where(nulls(array), math.nan, values) if array.null_count else values


def numbers(array: pa.Array, name: str) -> np.ndarray:
    """Return floats, with NaN for null."""
    kind, types = array.type, pa.types
    if kind != _FLOAT:
        if array.null_count == len(array):
            return np.full(len(array), math.nan)
        if types.is_decimal(kind):
            array = array.cast(pa.string())  # the direct cast misses the nearest float
        elif not (is_number(kind) or types.is_boolean(kind)):
            raise ValueError(f"column {name!r} must hold numbers, not {kind}")
        array = array.cast(_FLOAT, safe=False)
    return blank_nulls(raw(array, np.float64), array)


def encode(array: pa.Array, name: str) -> tuple[np.ndarray, list[Hashable]]:
    """Return a code for each row, and the value of each code. The last, for null, is None."""
    if pa.types.is_floating(array.type):
        floats = numbers(array, name) + 0.0  # so that -0.0 is 0.0
        array = from_numpy(floats, _FLOAT, valid=floats == floats)
    if array.null_count == len(array):
        return np.zeros(len(array), np.int64), [None]
    try:
        encoded = pc.dictionary_encode(array)
    except pa.ArrowNotImplementedError:
        raise ValueError(f"column {name!r} must hold plain values, not {array.type}") from None
    codes = raw(encoded.indices, np.int32).astype(np.int64)
    try:
        values = encoded.dictionary.to_pylist()
    except OverflowError:
        raise ValueError(
            f"column {name!r} has a date or a duration that Python cannot hold, such as one "
            "outside the years 1 to 9999: correct it, or make the column text"
        ) from None
    if array.null_count:
        codes[nulls(array)] = len(values)
    return codes, [*values, None]


def encode_together(columns: Mapping[str, pa.Array]) -> tuple[np.ndarray, list[Hashable]]:
    """Return a code for each row, and the tuple of the columns' values that each stands for."""
    parts = [encode(array, name) for name, array in columns.items()]
    codes = parts[0][0]
    tuples: list[tuple[Hashable, ...]] = [(value,) for value in parts[0][1]]
    for more_codes, values in parts[1:]:
        pairs = pc.dictionary_encode(from_numpy(codes * len(values) + more_codes, pa.int64()))
        codes = raw(pairs.indices, np.int32).astype(np.int64)
        places = (divmod(pair, len(values)) for pair in pairs.dictionary.to_pylist())
        tuples = [(*tuples[earlier], values[last]) for earlier, last in places]
    return codes, [*tuples]


def codes_present(codes: np.ndarray, count: int) -> list[int]:
    """Return those of `count` codes that occur, in order of their first rows."""
    if count == 1 or not len(codes):
        return [0] if len(codes) else []
    first = np.full(count, len(codes))
    np.minimum.at(first, codes, np.arange(len(codes)))
    return np.argsort(first)[: np.count_nonzero(first < len(codes))].tolist()


def _bits(mask: np.ndarray) -> pa.Buffer:
    return pa.py_buffer(np.packbits(mask, bitorder="little"))


def from_numpy(values: np.ndarray, kind: pa.DataType, valid: np.ndarray | None = None) -> pa.Array:
    data = _bits(values) if values.dtype == bool else pa.py_buffer(values)
    return pa.Array.from_buffers(kind, len(values), [None if valid is None else _bits(valid), data])


def from_strings(texts: Sequence[str]) -> pa.Array:
    encoded = [text.encode() for text in texts]
    ends = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    return pa.StringArray.from_buffers(
        len(texts), pa.py_buffer(ends), pa.py_buffer(b"".join(encoded))
    )


def lists(values: pa.Array, sizes: np.ndarray, valid: np.ndarray | None) -> pa.Array:
    """Return the list column whose rows take `sizes` of the `values` in turn."""
    ends = np.zeros(len(sizes) + 1, np.int32)
    np.cumsum(sizes, out=ends[1:])
    buffers = [None if valid is None else _bits(valid), pa.py_buffer(ends)]
    return pa.Array.from_buffers(pa.list_(values.type), len(sizes), buffers, children=[values])


def first_values(column: pa.Array | pa.ChunkedArray, count: int = 1000) -> list[Any]:
    """Return a sample of a column, without its nulls."""
    return [value for value in column[:count].to_pylist() if value is not None]
