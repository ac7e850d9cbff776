"""Times that come as text in events or in a table, read as a file's time column is."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ..support import arrays
from . import readings, spellings, timestamps, units

_TIDY = re.compile(
    r"(?P<number>\d+(\.\d+)?)|\d{4}-\d\d-\d\d(?:[T ][\d:.]+(?P<zoned>Z|[-+][\d:]+)?)?", re.ASCII
)
_NEEDS_ORDER = re.compile(rf"\s*{spellings.IN_EITHER_ORDER}")


class Read(NamedTuple):
    """What some texts hold. A blank, such as `NA`, is NaN in both arrays."""

    ticks: np.ndarray
    """Of those that are dates, in microseconds since 1970."""
    numbers: np.ndarray
    """Of those that are numbers, whose unit is for the caller to settle."""
    reasons: dict[int, str]
    """Why each of the others is no time, by its place."""


def read_times(texts: Sequence[str], date_order: str | None) -> Read:
    """Read each text by itself, so that how lines fall into batches changes nothing.

    Without a `date_order` even 31/01/2024 is refused: taking only the days above 12 would bias
    a stream.

    >>> read = read_times(["1970-01-01T00:00:01Z", "3", "NA", "soon"], None)
    >>> read.ticks.tolist(), read.numbers.tolist(), read.reasons
    ([1000000.0, nan, nan, nan], [nan, 3.0, nan, nan], {3: "'soon' is not a date or time"})
    """
    read = Read(np.full(len(texts), math.nan), np.full(len(texts), math.nan), {})
    if not texts or _read_tidy(texts, slice(None), read):
        return read
    read.numbers[:] = math.nan
    # Arrow casts only texts that are all written one way, so try each way apart.
    by_shape, untidy = defaultdict(list), []
    for place, text in enumerate(texts):
        if match := _TIDY.fullmatch(text):
            by_shape[match.lastgroup].append(place)
        elif text.lower() not in spellings.BLANKS:
            untidy.append(place)
    for places in by_shape.values():
        if not _read_tidy([texts[place] for place in places], places, read):
            untidy += places
    for reading in (readings.time(date_order), readings.number(".")):
        if untidy:
            encodable = [texts[place].encode(errors="replace").decode() for place in untidy]
            found = reading.read(arrays.from_strings(encodable))
            values = _note(arrays.whole(found["value"]), untidy, read)
            failed = np.array(found["failed"].to_pylist()) | np.isinf(values)
            untidy = np.array(untidy)[failed].tolist()
    read.numbers[untidy] = math.nan
    read.reasons.update((place, _reason(texts[place], date_order)) for place in sorted(untidy))
    return read


def read_column(cells: pa.Array, name: str) -> tuple[pa.Array, dict[int, str]]:
    """Return a column of text as timestamps or numbers, and why any row cannot be read."""
    cells = cells.cast(pa.large_string())
    if (tidy := readings.time(None).tidy(cells)) is not None:
        return tidy, {}
    codes, values = arrays.encode(cells, name)
    texts = ["" if value is None else str(value) for value in values]
    ticks, numbers, reasons = read_times(texts, None)
    for code in reasons:
        if _NEEDS_ORDER.match(texts[code]):
            raise ValueError(
                f"column {name!r} has dates such as {texts[code]!r:.60}, which may have the day or "
                "the month first: convert it, as with pd.to_datetime(column, dayfirst=...)"
            )
    rows = np.flatnonzero(np.isin(codes, list(reasons))).tolist()
    if rows and len(rows) == len(cells):
        raise ValueError(f"column {name!r} must hold times, but {reasons[codes[0]]}")
    unread = {row: f"{name}: {reasons[codes[row]]}" for row in rows}
    if np.isnan(ticks).all():
        return arrays.from_numpy(numbers[codes], pa.float64()), unread
    among_dates = [units.ticks_near(n, np.nanmax(ticks)) for n in numbers[numbers == numbers]]
    ticks[numbers == numbers] = among_dates
    return timestamps.of_ticks(ticks[codes], readings.UTC), unread


def _read_tidy(texts: Sequence[str], places: slice | list[int], read: Read) -> bool:
    """Read the texts into their places if all are ISO 8601 of one kind, or all finite numbers."""
    joined = "".join(texts)
    if not joined.isascii():
        return False
    # In ASCII a letter is a byte, which spares encoding each text apart.
    ends = np.zeros(len(texts) + 1, np.int32)
    np.fromiter(map(len, texts), np.int32, len(texts)).cumsum(out=ends[1:])
    cells = pa.StringArray.from_buffers(len(texts), *map(pa.py_buffer, (ends, joined.encode())))
    reading = readings.time(None) if texts[0][4:5] == "-" else readings.number(".")
    values = reading.tidy(cells)
    return values is not None and bool(np.isfinite(_note(values, places, read)).all())


def _note(values: pa.Array, places: slice | list[int], read: Read) -> np.ndarray:
    if pa.types.is_timestamp(values.type):
        read.ticks[places] = found = timestamps.ticks(values, "time")[0]
    else:
        read.numbers[places] = found = arrays.numbers(values, "time")
    return found


def _reason(text: str, date_order: str | None) -> str:
    if not _NEEDS_ORDER.match(text):
        return f"{text!r:.60} is not a date or time{spellings.doubt_about(text)}"
    if date_order:
        return f"{text!r:.60} is not a {date_order} date or time"
    return (
        f"dates such as {text!r:.60} may have the day or the month first: "
        "pass --dates day-first or --dates month-first"
    )
