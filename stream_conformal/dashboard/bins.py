"""Thinning for display: runs of labels merge into bins that keep their extremes and alarms.

A *series* is the labels of one group, or of the whole engine. Its bins hold 2 ** shift labels each.
The bins of all series share one array, in the order in which they were opened.
"""

import math

import numpy as np

from ..formulas.scores import is_covered
from ..jit import entry, inlined

# The fields, by how two bins merge. `high` and `low` are measured from the interval's middle.
_FIRST = ("series", "start")
_SUMMED = ("count", "misses", "bounded", "total_width", "alarms")
_HIGHEST = ("time", "evidence", "widest", "high")
_LOWEST = ("low",)
_LAST = ("y", "lower", "upper")

FIELDS = _FIRST + _SUMMED + _HIGHEST + _LOWEST + _LAST
SERIES, START, COUNT, MISSES, BOUNDED, TOTAL_WIDTH, ALARMS = range(7)
TIME, EVIDENCE, WIDEST, HIGH, LOW, Y, LOWER, UPPER = range(7, 15)

LABELS, SHIFT, OPEN = range(3)
"""The columns of the table of series: labels so far, bin size, and the row of the newest bin."""

WHOLE, UNCHARTED = 0, -1
"""The series of every label, and that of a group which has none."""

MOST_BINS = 320


@inlined
def _describe(bin: np.ndarray, point: np.ndarray, threshold: float) -> None:
    """Make a bin of one label, from a point of the engine's trace."""
    time, y, lower, upper, evidence = point[1], point[2], point[3], point[4], point[5]
    width, covered = upper - lower, is_covered(y, lower, upper)
    bounded = math.isfinite(width)
    offset = y - (lower + width / 2)
    bin[TIME], bin[EVIDENCE] = time, evidence
    bin[COUNT], bin[MISSES], bin[ALARMS] = 1, not covered, evidence >= threshold
    bin[BOUNDED], bin[TOTAL_WIDTH] = bounded, width if bounded else 0.0
    bin[WIDEST] = width if bounded else -math.inf
    bin[HIGH] = offset if bounded else -math.inf
    bin[LOW] = offset if bounded else math.inf
    bin[Y], bin[LOWER], bin[UPPER] = y, lower, upper


@inlined
def _put(bins: np.ndarray, used: int, series: np.ndarray, new: np.ndarray) -> int:
    """Merge `new` into the newest bin of its series, or append it. Return the rows in use."""
    shift, last = series[SHIFT], series[OPEN]
    if last < 0 or int(bins[last, START]) >> shift != int(new[START]) >> shift:
        for field in range(UPPER + 1):
            bins[used, field] = new[field]
        series[OPEN] = used
        return used + 1
    bin = bins[last]
    for field in range(COUNT, TIME):
        bin[field] += new[field]
    for field in range(TIME, LOW):
        bin[field] = max(bin[field], new[field])
    bin[LOW] = min(bin[LOW], new[LOW])
    for field in range(Y, UPPER + 1):
        bin[field] = new[field]
    return used


@inlined
def _extend(
    bins: np.ndarray, used: int, table: np.ndarray, number: int, new: np.ndarray, most: int
) -> int:
    series = table[number]
    new[SERIES], new[START] = number, series[LABELS]
    while series[LABELS] >> series[SHIFT] >= most:
        series[SHIFT] += 1
    series[LABELS] += 1
    return _put(bins, used, series, new)


@entry("i8(f8[:, ::1], i8, i8[:, ::1], f8[:, ::1], f8[:, ::1], i8[::1], i8, f8)", nogil=True)
def add(
    bins: np.ndarray,
    used: int,
    table: np.ndarray,
    latest: np.ndarray,
    points: np.ndarray,
    series_of_lane: np.ndarray,
    most: int,
    threshold: float,
) -> int:
    """Add each point to the ring `latest`, the whole series and its group's. Return the rows used.

    `bins` must have room for two more rows a point.
    """
    for index in range(len(points)):
        new = latest[table[WHOLE, LABELS] % len(latest)]
        _describe(new, points[index], threshold)
        used = _extend(bins, used, table, WHOLE, new, MOST_BINS)
        number = series_of_lane[int(points[index, 0])]
        if number != UNCHARTED:
            used = _extend(bins, used, table, number, new, most)
    return used


@entry("i8(f8[:, ::1], i8[:, ::1])", nogil=True)
def merge(bins: np.ndarray, table: np.ndarray) -> int:
    """Merge bins in place up to the size that `table` gives, dropping those of emptied series."""
    used = 0
    for number in range(len(table)):
        table[number, OPEN] = -1
    for index in range(len(bins)):
        series = table[int(bins[index, SERIES])]
        if series[LABELS]:
            used = _put(bins, used, series, bins[index])
    return used


def shift_for(labels: np.ndarray, most: int) -> np.ndarray:
    """Return the least shift that puts so many labels in at most `most` bins."""
    return np.frexp(np.maximum(labels - 1, 0) // most)[1]
