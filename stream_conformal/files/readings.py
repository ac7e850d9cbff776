"""The readings that a column of text can be given."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from . import spellings
from .database import literal

UTC = pa.timestamp("us", "UTC")
_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,14}")


@dataclass(frozen=True)
class Reading:
    """One way to read a text cell."""

    gives: str
    """What it makes of the cell, for messages: "a number"."""
    sql: Callable[[str], str]
    tidy_types: Sequence[pa.DataType] = ()
    """Types that Arrow can cast tidy cells to, with the same result as the SQL and far sooner."""
    tidy_pattern: str | None = None

    def tidy(self, cells: pa.ChunkedArray) -> pa.ChunkedArray | None:
        """The values of the cells, if every one of them is tidy."""
        if (
            self.tidy_pattern
            and not pc.all(pc.match_substring_regex(cells, self.tidy_pattern)).as_py()
        ):
            return None
        for kind in self.tidy_types:
            with suppress(pa.ArrowInvalid):
                cells[:100].cast(kind)  # A cast that fails is slow to say so.
                return cells.cast(kind).cast(self.tidy_types[0])
        return None


KEY = Reading("text", spellings.key, [pa.string()], r"^[!-~]([ -~]*[!-~])?$")


def number(decimal_mark: str) -> Reading:
    is_point = decimal_mark == "."
    return Reading(
        f"a number with a decimal {'point' if is_point else 'comma'}",
        lambda cell: spellings.number(cell, decimal_mark),
        [pa.float64()] if is_point else [],
    )


def time(date_order: str) -> Reading:
    return Reading(
        "a date or time",
        lambda cell: spellings.time(cell, date_order),
        [UTC, pa.timestamp("us")],
    )


def label(classes: Sequence[str]) -> Reading:
    """Labels are whole numbers if all the classes are, so that ``1.0`` is the class of ``p_1``."""
    numbered = set(classes) - {"value"}  # The engine passes over p_value beside such labels.
    if numbered and all(map(_WHOLE_NUMBER.fullmatch, numbered)):
        return Reading("a whole number, as the classes are", spellings.whole_number)
    known = ", ".join(map(literal, ["", *classes]))
    return Reading(
        "a label",
        lambda cell: (
            f"if({spellings.is_blank(cell)} AND {cell} NOT IN ({known}), "
            f"NULL, {spellings.key(cell)})"
        ),
    )
