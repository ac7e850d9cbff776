"""Times that come as text in events or in a table, read as a file's time column is."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from ..support import arrays
from . import clock, readings, spellings, timestamps

_TIDY = re.compile(
    r"(?P<epoch>\d+(\.\d+)?)|\d{4}-\d\d-\d\d(?:[T ][\d:.]+(?P<zoned>Z|[-+][\d:]+)?)?", re.ASCII
)
_NEEDS_ORDER = re.compile(rf"\s*{spellings.IN_EITHER_ORDER}")


def read_times(texts: Sequence[str], date_order: str | None) -> list[float | str]:
    """Return each text's time in microseconds since 1970, or the reason that it has none.

    A blank, such as `NA`, gives NaN. No text affects another's result, so without a `date_order`
    even 31/01/2024 is refused: to take only the days above 12 would bias a stream.

    >>> read_times(["1970-01-01T00:00:01Z", "1970/01/01 00:00:02", "3", "NA", "soon"], None)
    [1000000.0, 2000000.0, 3000000.0, nan, "'soon' is not a date or time"]
    """
    if not texts:
        return []
    if (tidy := read_tidy(texts)) is not None:
        return tidy.tolist()
    # Arrow casts only texts that are all written one way, so try each way apart.
    results: dict[str, float | str] = {}
    by_shape, untidy = defaultdict(list), []
    for text in dict.fromkeys(texts):
        if match := _TIDY.fullmatch(text):
            by_shape[match.lastgroup].append(text)
        elif text.lower() in spellings.BLANKS:
            results[text] = math.nan
        else:
            untidy.append(text)
    for alike in by_shape.values():
        if (tidy := read_tidy(alike)) is None:
            untidy += alike
        else:
            results.update(zip(alike, tidy.tolist(), strict=True))
    results |= _read_untidy(untidy, date_order)
    return [results[text] for text in texts]


def read_column(cells: pa.Array, name: str) -> tuple[np.ndarray, int, dict[int, str]]:
    """Return what `timestamps.ticks` does, and the reason for each row that cannot be read."""
    cells = cells.cast(pa.large_string())
    if (tidy := readings.time(None).tidy(cells)) is not None:
        return *timestamps.ticks(tidy, name), {}
    codes, values = arrays.encode(cells, name)
    texts = [str(value) for value in values[:-1]]
    read = read_times(texts, None)
    reasons = {code: why for code, why in enumerate(read) if isinstance(why, str)}
    for code in reasons:
        if _NEEDS_ORDER.match(texts[code]):
            raise ValueError(
                f"column {name!r} has dates such as {texts[code]!r:.60}, which may have the day or "
                "the month first: convert it, as with pd.to_datetime(column, dayfirst=...)"
            )
    ticks = np.array([math.nan if isinstance(tick, str) else tick for tick in [*read, math.nan]])
    known = np.flatnonzero(~np.isnan(ticks))
    is_epoch = len(known) and (match := _TIDY.fullmatch(texts[known[0]])) and match["epoch"]
    rows = np.flatnonzero(np.isin(codes, list(reasons))).tolist()
    if rows and len(rows) == len(cells):
        raise ValueError(f"column {name!r} must hold times, but {reasons[codes[0]]}")
    unread = {row: f"{name}: {reasons[codes[row]]}" for row in rows}
    return ticks[codes], clock.NUMBER if is_epoch else clock.AWARE, unread


def read_tidy(texts: Sequence[str]) -> np.ndarray | None:
    """Return the times that `read_times` would, if all are ISO 8601 of one kind or all numbers."""
    joined = "".join(texts)
    if not joined.isascii():
        return None
    # In ASCII a letter is a byte, which spares encoding each text apart.
    ends = np.zeros(len(texts) + 1, np.int32)
    np.fromiter(map(len, texts), np.int32, len(texts)).cumsum(out=ends[1:])
    cells = pa.StringArray.from_buffers(len(texts), *map(pa.py_buffer, (ends, joined.encode())))
    reading = readings.time(None) if texts[0][4:5] == "-" else readings.number(".")
    if (values := reading.tidy(cells)) is None:
        return None
    ticks = timestamps.ticks(values, "time")[0]
    return ticks if values.type == readings.UTC or np.isfinite(ticks).all() else None


def _read_untidy(texts: list[str], date_order: str | None) -> dict[str, float | str]:
    results: dict[str, float | str] = {}
    for reading in (readings.time(date_order), readings.number(".")):
        if not texts:
            break
        cells = arrays.from_strings([text.encode(errors="replace").decode() for text in texts])
        read = reading.read(cells)
        ticks = timestamps.ticks(arrays.whole(read["value"]), "time")[0].tolist()
        for text, tick, failed in zip(texts, ticks, read["failed"].to_pylist(), strict=True):
            if not (failed or math.isinf(tick)):
                results[text] = tick
        texts = [text for text in texts if text not in results]
    return results | {text: _reason(text, date_order) for text in texts}


def _reason(text: str, date_order: str | None) -> str:
    if not _NEEDS_ORDER.match(text):
        return f"{text!r:.60} is not a date or time"
    if date_order:
        return f"{text!r:.60} is not a {date_order} date or time"
    return (
        f"dates such as {text!r:.60} may have the day or the month first: "
        "pass --dates day-first or --dates month-first"
    )
