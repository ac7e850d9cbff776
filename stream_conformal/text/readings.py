"""The readings that a column of text can be given: as numbers, times or class labels."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial

import pyarrow as pa
import pyarrow.compute as pc

from ..support import arrays
from . import spellings
from .database import query
from .labels import label_of
from .names import name_of

UTC = pa.timestamp("us", "UTC")
_NANOSECONDS = (pa.timestamp("ns", "UTC"), pa.timestamp("ns"))
_FIRST_CELLS = 100
_EXPONENT = re.compile(r"-?[0-9](\.[0-9]+)?e[-+][0-9]{2}")  # as numpy's savetxt writes a label
_NUMBERED = "a whole number, as the classes are unless --classes names them"


@dataclass(frozen=True)
class Reading:
    """One way to read text cells."""

    gives: str
    """What it makes of a cell, for messages: "a number"."""
    read: Callable[[pa.ChunkedArray], pa.Table]
    """Gives each cell's ``value``, and whether it ``failed``: has none, though it is not blank."""
    tidy_types: Sequence[pa.DataType] = ()
    """Types that Arrow can cast tidy cells to, with the same result as ``read`` and far sooner."""
    hint: Callable[[str], str] = lambda cell: ""
    """Gives words to add to the message about a cell that failed."""

    def tidy(self, cells: pa.ChunkedArray) -> pa.ChunkedArray | None:
        """The values of the cells, if every one of them is tidy."""
        for kind in self.tidy_types:
            with suppress(pa.ArrowInvalid):
                if len(cells) > _FIRST_CELLS:
                    cells[:_FIRST_CELLS].cast(kind)  # A cast that fails is slow to say so.
                values = cells.cast(kind)
                if kind in _NANOSECONDS:  # A cast would round up before 1970.
                    values = pc.floor_temporal(values.cast(_NANOSECONDS[1]), unit="microsecond")
                return values if kind == self.tidy_types[0] else values.cast(self.tidy_types[0])
        return None


def _by_sql(value: str, cells: pa.ChunkedArray) -> pa.Table:
    sql = f"""
        SELECT value, value IS NULL AND NOT {spellings.is_blank("cell")} AS failed
        FROM (SELECT cell, {value} AS value
            FROM (SELECT {spellings.trimmed("c0")} AS cell FROM batch))"""
    return query(sql, [cells])


@cache
def number(decimal_mark: str) -> Reading:
    is_point = decimal_mark == "."
    return Reading(
        f"a number with a decimal {'point' if is_point else 'comma'}",
        partial(_by_sql, spellings.number("cell", decimal_mark)),
        [pa.float64()] if is_point else [],
    )


@cache
def time(date_order: str | None) -> Reading:
    """With no ``date_order``, dates that are written in both orders are not read."""
    return Reading(
        "a date or time",
        partial(_by_sql, spellings.time("cell", date_order)),
        [UTC, pa.timestamp("us"), *_NANOSECONDS],
        spellings.doubt_about,
    )


def label(classes: Sequence[str]) -> Reading:
    """Labels are whole numbers if all the classes are, so that ``1.0`` is the class of ``p_1``."""
    known = set(classes)
    numbered = known - {"value"}  # The engine passes over p_value beside such labels.
    is_numbered = bool(numbered) and all(type(label_of(name)) is int for name in numbered)

    def unless_blank(cell: str) -> str | None:
        text = as_name(cell)
        return text if text in known or (text or "").lower() not in spellings.BLANKS else None

    def read(cells: pa.ChunkedArray) -> pa.Table:
        texts = respelt(cells, unless_blank)
        values = respelt(texts, _whole_number).cast(pa.int64()) if is_numbered else texts
        failed = pc.and_(texts.is_valid(), values.is_null())
        return pa.Table.from_arrays([values, failed], names=["value", "failed"])

    return Reading(_NUMBERED if is_numbered else "a label", read)


def _whole_number(text: str) -> str | None:
    text = text.replace(",", ".").lower()
    value = float(text) if _EXPONENT.fullmatch(text) else label_of(text)
    is_whole = not isinstance(value, str) and value == int(value) and abs(value) < 2**63
    return str(int(value)) if is_whole else None


def as_name(cell: str) -> str | None:
    """The text of the name in a cell, or None if it is empty."""
    name = name_of(cell)
    return None if name is None else str(name)


def respelt(cells: pa.ChunkedArray, spell: Callable[[str], str | None]) -> pa.ChunkedArray:
    """The cells as ``spell`` gives them. It is called once for each distinct cell."""
    distinct = pc.unique(cells).drop_null()
    spelt = arrays.from_strings([spell(cell) or "" for cell in distinct.to_pylist()])
    is_filled = pc.binary_length(spelt).cast(pa.bool_())
    return spelt.filter(is_filled).take(pc.index_in(cells, distinct.filter(is_filled)))
