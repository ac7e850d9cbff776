"""Whatever `process` is given, as an Arrow table. An error names the column at fault."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from ...support import arrays, checks

_CANNOT_CONVERT = (TypeError, ValueError, OverflowError, pa.ArrowException)


def as_table(source: Any, classifies: bool) -> pa.Table:
    if isinstance(source, pa.Table):
        return source
    if isinstance(source, pa.RecordBatch):
        return pa.Table.from_batches([source])
    if isinstance(source, Mapping):
        return _of_arrays(source, classifies)
    if not hasattr(source, "__arrow_c_stream__"):
        raise ValueError(
            "process needs a dict of arrays or a table with the Arrow stream interface, "
            f"got {type(source)}"
        )
    try:
        return _of_stream(source)
    except _CANNOT_CONVERT:
        if not (_has_index(source) and source.ndim == 2 and source.columns.is_unique):
            raise
    return _of_frame(source)


def _has_index(values: Any) -> bool:
    """Say whether it is a pandas Series or frame. A list's `index` is a method."""
    return hasattr(getattr(values, "index", None), "equals")


def _of_stream(source: Any) -> pa.Table:
    return pa.RecordBatchReader.from_stream(source).read_all()


def _of_frame(frame: Any) -> pa.Table:
    """Read a pandas frame that has columns which Arrow cannot convert unaided."""
    rest, columns = frame.copy(deep=False), {}
    for place, (name, values) in enumerate(frame.items()):
        if values.dtype.kind == "O":
            columns[place], rest[name] = _column(name, values), None
    try:
        table = _of_stream(rest)
    except _CANNOT_CONVERT as error:  # pandas' conversion names the column
        raise ValueError(f"cannot read the frame: {'; '.join(map(str, error.args))}") from None
    for place, column in columns.items():
        table = table.set_column(place, table.schema.names[place], column)
    return table


def _of_arrays(source: Mapping[str, Any], classifies: bool) -> pa.Table:
    for name in source:
        if not isinstance(name, str):
            raise ValueError(f"the name of a column must be text, got {name!r}")
    columns = {name: _column(name, values, classifies) for name, values in source.items()}
    if len({len(column) for column in columns.values()}) > 1:
        lengths = ", ".join(f"{name!r} has {len(column):,}" for name, column in columns.items())
        raise ValueError(f"the arrays differ in length: {lengths}")
    indexed = [name for name, values in source.items() if _has_index(values)]
    for name in indexed[1:]:
        if not source[name].index.equals(source[indexed[0]].index):
            raise ValueError(
                f"{indexed[0]!r} and {name!r} have different indexes, so their rows may not match: "
                "pair them by index with pd.DataFrame(columns), or by position with .to_numpy()"
            )
    return pa.table(columns)


def _column(name: str, values: Any, may_be_matrix: bool = False) -> pa.ChunkedArray:
    try:
        if may_be_matrix and getattr(values, "ndim", 1) == 2:  # as from `predict_proba`
            flat = pa.array(np.asarray(values).ravel())
            values = pa.FixedSizeListArray.from_arrays(flat, values.shape[1])
        try:
            return pa.table({"values": values})[0]
        except _CANNOT_CONVERT:
            if getattr(values, "ndim", 1) != 1 or iter(values) is values:  # an iterator is spent
                raise
            return pa.chunked_array([_of_objects([*values])])
    except _CANNOT_CONVERT as error:
        raise ValueError(f"{name!r} must be one flat array of one type: {error}") from None


def _of_objects(cells: list[Any]) -> pa.Array:
    """Read NaN as null among values of any type, and mappings whose keys are not text."""
    is_mapping = [isinstance(cell, Mapping) for cell in cells]
    if not any(is_mapping):
        return pa.array(cells, from_pandas=True)
    for cell in cells:
        if not (isinstance(cell, Mapping) or (np.ndim(cell) == 0 and checks.is_missing(cell))):
            raise ValueError(f"it has {cell!r:.60} among mappings")
    rows = [cell if isinstance(cell, Mapping) else {} for cell in cells]
    keys = pa.array([*row for row in rows])
    items = pa.array([*row.values() for row in rows])
    ends = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    offsets = arrays.from_numpy(ends, pa.int32(), np.array([*is_mapping, True]))
    return pa.MapArray.from_arrays(offsets, keys, items)
