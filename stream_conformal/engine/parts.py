"""Reading the history that `kernel.parts` keeps, of slices, levels and a classifier's choices."""

import numpy as np

from ..kernel.layout.history import PART
from ..kernel.layout.slices import SAMPLED
from ..kernel.slices.places import CLASS, FIRST_VALUE, PLACES, SIZE, SIZE_PLACES, first_slice
from ..kernel.store import Store
from . import history


def read(store: Store) -> tuple[np.ndarray, np.ndarray]:
    """Return every row that counts, and the end of its period. A slice's `part` is its index."""
    kept = store.core["history"]
    hours, days = store.periods("part_hours"), store.periods("part_days")
    by_the_hour = history.first_hourly(store, "part_hours")
    rows = np.concatenate(
        [
            days[days["start"] < by_the_hour],
            hours[hours["start"] >= by_the_hour],
            kept["open_parts"],
            store.slices["period"],
            *(_unsorted(store, number) for number in range(len(store.columns))),
        ]
    )
    rows["start"], ends = history.bounds(store, rows["start"], by_the_hour)
    counts = (rows["labels"] > 0) & (rows["start"] > history.last_lost(store, "part_days"))
    rows = rows[counts]
    _place_in_ranges(store, rows)
    return rows, ends[counts]


def _has_ranges(store: Store, number: int) -> bool:
    is_class = number == CLASS and store.core["classifies"]
    return not (is_class or store.columns["has_categories"][number])


def _unsorted(store: Store, number: int) -> np.ndarray:
    """Return a row for each of a column's values that waits to be put in a range."""
    column = store.columns[number]
    if not _has_ranges(store, number):
        return np.empty(0, PART)
    is_cut = column["sampled"] == SAMPLED
    first, strays = column["waiting" if is_cut else "sampled"], column["stray_count"]
    rows = np.zeros(first + strays, PART)
    rows["part"], rows["labels"] = first_slice(number) + FIRST_VALUE, 1
    rows["value"] = np.append(column["values"][:first], column["strays"][:strays])
    rows["covered"] = 1 - np.append(column["missed"][:first], column["strays_missed"][:strays])
    hours = np.full(first, column["hour"]) if is_cut else column["hours"][:first]
    rows["start"] = np.append(hours, column["hours"][:strays])
    return rows


def _place_in_ranges(store: Store, rows: np.ndarray) -> None:
    """Ranges merge and move, so a row belongs to whichever now holds its value."""
    for number, column in enumerate(store.columns):
        if _has_ranges(store, number) and column["sampled"] == SAMPLED:
            first, size = first_slice(number), SIZE_PLACES if number == SIZE else PLACES
            own = (rows["part"] >= first + FIRST_VALUE) & (rows["part"] < first + size)
            places = np.searchsorted(column["edges"], rows["value"][own], "right")
            rows["part"][own] = first + FIRST_VALUE + places


def forget_slices(store: Store) -> None:
    """Start every slice again, with its history."""
    store.slices[...] = 0
    store.columns[store.columns["sampled"] > 0] = 0  # their ranges are cut from counted labels
    for name in ("part_hours", "part_days"):
        rows = store.periods(name)
        rows["labels"][rows["part"] >= 0] = 0
