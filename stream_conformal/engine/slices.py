"""The kernel's slices by name: one for an alert, and all of them as a table."""

import math
from typing import Any

import numpy as np
lazy import pyarrow as pa

from ..formulas.shortfall import STRETCH, falls_short
from ..kernel.layout.slices import SAMPLED
from ..kernel.slices import sizes
from ..kernel.slices.places import (
    CLASS,
    FIRST_CODE,
    FIRST_VALUE,
    MISSING,
    OTHER,
    PLACES,
    SIZE,
    SIZE_PLACES,
    first_slice,
)
from ..kernel.store import Store
from ..results.shortfalls import WeakSlice
from .context import Context
lazy from ..support.arrays import from_numpy, from_strings

Slice = tuple[str, Any]
"""A column, and a category, None for missing, or a range: (from, below), with None for no end."""

Counted = tuple[str, Any, int, int]
"""A slice with its labels and misses."""

MOST_WEAK = 5
OTHERS = "(other)"


def slice_of(store: Store, context: Context, index: int) -> Slice:
    number, place = SIZE, index
    if index >= SIZE_PLACES:
        number, place = divmod(index - SIZE_PLACES + PLACES, PLACES)
    column, categories = store.columns[number], []
    if number >= store.built_in_columns:
        name = list(context.columns)[number - store.built_in_columns]
        categories = list(context.columns[name].categories)
    elif number == CLASS:
        return "class", context.classes.get(int(column["values"][place]), OTHERS)
    else:
        name = "top_probability" if store.core["classifies"] else "y_pred"
    if place in (MISSING, OTHER):
        return name, OTHERS if place == OTHER else None
    if categories:
        return name, categories[place - FIRST_VALUE]
    if place >= FIRST_CODE:
        return name, f"{column['codes'][np.argmax(column['code_places'] == place)]:.15g}"
    if column["sampled"] < SAMPLED:
        return name, (None, None)
    edges = [None, *(edge if edge < math.inf else None for edge in column["edges"].tolist())]
    return name, (edges[place - FIRST_VALUE], edges[place - FIRST_VALUE + 1])


def spell(value: Any) -> str:
    """Return a slice's category or range in words."""
    if not isinstance(value, tuple):
        return "(missing)" if value is None else str(value)
    low, high = value
    start, end = (f"{edge or 0:.6g}" for edge in value)
    if any(edge and abs(edge) >= 1e6 for edge in value) or start == end:
        start, end = (f"{edge or 0:.15g}" for edge in value)
    if low is None:
        return "(all)" if high is None else f"under {end}"
    return f"{start} or more" if high is None else f"{start} to under {end}"


def are_codes(store: Store) -> np.ndarray:
    """Say which slices are single whole numbers, whose labels count in a range as well."""
    found = np.zeros(len(store.slices), bool)
    for number, count in enumerate(store.columns["code_count"].tolist()):
        found[first_slice(number) + FIRST_CODE :][:count] = True
    return found


def read(store: Store, context: Context, alpha: float) -> list[Counted]:
    """Return each slice that has had a label, but of single numbers only those that fall short."""
    slices, codes = sizes.with_waiting(store.slices, store.columns[SIZE]), are_codes(store)
    is_listed, tries = slices["labels"] > 0, int(codes.sum())
    for index in np.flatnonzero(codes & (slices["tally"]["open"] == 0)).tolist():
        labels, misses = slices[["labels", "misses"]][index].item()
        is_listed[index] = falls_short(labels, misses, alpha, STRETCH, tries)
    used = np.flatnonzero(is_listed)
    counts = slices[["labels", "misses"]][used].tolist()
    pairs = zip(used.tolist(), counts, strict=True)
    return [(*slice_of(store, context, index), labels, misses) for index, (labels, misses) in pairs]


def _worst_first(slices: list[Counted], alpha: float) -> list[Counted]:
    """Order them by the shortfall in standard errors."""
    return sorted(slices, key=lambda each: (alpha * each[2] - each[3]) / math.sqrt(each[2]))


def weakest(store: Store, context: Context, alpha: float, recent: bool) -> list[WeakSlice]:
    """Return the worst few that fall short, and do so by more than the traffic as a whole."""
    slices = sizes.with_waiting(store.slices, store.columns[SIZE])
    labels, misses = slices["labels"], slices["misses"]
    if recent:
        mark = slices["earlier_mark"]
        labels, misses = labels - mark["labels"], misses - mark["misses"]
    usual = max(alpha, misses[:SIZE_PLACES].sum() / max(labels[:SIZE_PLACES].sum(), 1))
    tries = np.count_nonzero(labels)
    weak = [
        (*slice_of(store, context, index), labels.item(index), misses.item(index))
        for index in np.flatnonzero(misses > usual * labels).tolist()
        if usual < 1 and falls_short(labels[index], misses[index], usual, STRETCH, int(tries))
    ]
    # A class comes first, since a weak one also drags down the slices that it falls in.
    weak = sorted(_worst_first(weak, alpha), key=lambda each: each[0] != "class")
    return [
        WeakSlice(column, spell(value), count, count - missed)
        for column, value, count, missed in weak[:MOST_WEAK]
    ]


def as_table(slices: list[Counted], alpha: float) -> pa.Table:
    slices = _worst_first(slices, alpha)
    labels, misses = (np.array([each[field] for each in slices], np.int64) for field in (2, 3))
    ranges = [value if isinstance(value, tuple) else (None, None) for _, value, _, _ in slices]
    low, high = (np.array([ends[side] for ends in ranges], float) for side in (0, 1))
    return pa.table(
        {
            "column": from_strings([each[0] for each in slices]),
            "value": from_strings([spell(each[1]) for each in slices]),
            "low": from_numpy(low, pa.float64(), low == low),
            "high": from_numpy(high, pa.float64(), high == high),
            "labels": from_numpy(labels, pa.int64()),
            "covered": from_numpy(labels - misses, pa.int64()),
            "coverage": from_numpy((labels - misses) / labels, pa.float64()),
        }
    )
