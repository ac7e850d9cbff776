"""Mini-batches as rows, for any data frame that river accepts."""

import functools
import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

lazy import narwhals.stable.v2 as nw
lazy from river.utils import dataframe

from .features import Features


def if_model_has(method: Callable[..., Any]) -> Any:
    """Offer a method only where the wrapped model has one of the same name."""

    @functools.wraps(method)
    def bind(self: Any) -> Any:
        getattr(self._wrapped_model, method.__name__)
        return method.__get__(self)

    return property(bind)


def _wrap(data: Any) -> Any:
    return nw.from_native(data, eager_only=True, allow_series=True, pass_through=True)


def _is_column(value: Any) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, (str, bytes, tuple))


def column(values: Any, name: str, length: int) -> list[Any]:
    """Return a series, array or list as a list, which must have an item for each row."""
    wrapped = _wrap(values)
    items = wrapped.to_list() if hasattr(wrapped, "to_list") else list(values)
    if len(items) != length:
        raise ValueError(f"{name} has {len(items):,} values for {length:,} rows")
    return items


def rows(X: Any, params: Mapping[str, Any]) -> list[tuple[Features, dict[str, Any]]]:
    """Return each row's features and keywords. A keyword is a column, or one value for all."""
    frame = _wrap(X)
    features = frame.rows(named=True) if hasattr(frame, "rows") else column(X, "X", len(X))
    columns = {
        name: column(value, name, len(features)) if _is_column(value) else [value] * len(features)
        for name, value in params.items()
    }
    return [
        (x, {name: values[row] for name, values in columns.items()})
        for row, x in enumerate(features)
    ]


def where(data: Any, keep: list[bool]) -> Any:
    """Return the flagged rows of a frame or a column, and any other value as it is."""
    if all(keep) or not _is_column(data):
        return data
    wrapped = _wrap(data)
    if hasattr(wrapped, "to_native"):
        return wrapped.filter(keep).to_native()
    return list(itertools.compress(data, keep))


def like(X: Any, columns: Mapping[str, Sequence[Any]]) -> Any:
    """Return a frame from the library of `X`, with its index."""
    return dataframe.to_native_frame(columns, like=_wrap(X))
