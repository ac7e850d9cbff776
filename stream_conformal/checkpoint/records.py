"""Buffers that start with a record, as a named column for each of its fields."""

from collections.abc import Iterator

import numpy as np

from .schema import Columns, Fields


def fields_of(layout: np.dtype) -> Fields:
    """Return the fields of a record of floats, with dots in the names of nested ones."""

    def leaves(kind: np.dtype, name: str) -> Iterator[tuple[str, int]]:
        if kind.base.names is None:
            yield name[1:], kind.itemsize // 8
        for index in np.ndindex(kind.shape) if kind.base.names else ():
            for part in kind.base.names or ():
                yield from leaves(kind.base[part], ".".join([name, *map(str, index), part]))

    return dict(leaves(layout, ""))


def _in_records(sizes: np.ndarray, width: int) -> np.ndarray | slice:
    """Select the floats that belong to the records, and not to what follows each."""
    sizes = sizes[sizes > 0]
    if (sizes < width).any():
        raise ValueError("the sizes of its buffers do not add up")
    if (sizes == width).all():
        return slice(None)
    return np.repeat(
        np.tile([True, False], len(sizes)), np.c_[sizes * 0 + width, sizes - width].ravel()
    )


def split(name: str, sizes: np.ndarray, floats: np.ndarray, fields: Fields) -> Columns:
    """Return a column for each field of the buffers that are in use, and one for what follows."""
    if not fields:
        return {name: floats}
    width = sum(fields.values())
    inside = _in_records(sizes, width)
    parts = np.split(floats[inside].reshape(-1, width), np.cumsum([*fields.values()])[:-1], axis=1)
    columns = {f"{name}.{field}": part.ravel() for field, part in zip(fields, parts, strict=True)}
    return {name: np.empty(0) if isinstance(inside, slice) else floats[~inside]} | columns


def merge(name: str, sizes: np.ndarray, columns: Columns, fields: Fields) -> np.ndarray:
    """Undo `split`, finding each field by name."""
    if not fields:
        return columns[name]
    parts = [columns[f"{name}.{field}"].reshape(-1, size) for field, size in fields.items()]
    table = np.concatenate(parts, axis=1)
    inside = _in_records(sizes, table.shape[1])
    if isinstance(inside, slice):
        return table.ravel()
    floats = np.empty(len(inside))
    floats[inside], floats[~inside] = table.ravel(), columns[name]
    return floats
