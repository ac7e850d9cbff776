"""A classifier's whole prediction in one cell of text: a list, or a mapping from labels."""

import ast
import json
import re
from collections.abc import Sequence
from functools import partial
from typing import Any

import pyarrow as pa

from ..text import spellings
from ..text.readings import Reading

_LONGEST_CELL = 2**20
_BARE_SPACE = re.compile(r"(?<=[\d.])\s+(?=[\d.])")  # as numpy prints an array


def _read(kind: pa.DataType, cells: pa.ChunkedArray) -> pa.Table:
    texts = [(cell or "").strip() for cell in cells.to_pylist()]
    values = [_parsed(text, dict if pa.types.is_map(kind) else list) for text in texts]
    failed = [
        value is None and bool(text) and text.lower() not in spellings.BLANKS
        for text, value in zip(texts, values, strict=True)
    ]
    return pa.table({"value": pa.array(values, kind), "failed": pa.array(failed, pa.bool_())})


def _parsed(text: str, kind: Any) -> list[Any] | None:
    """Read JSON, or what Python or numpy prints."""
    try:
        try:
            value = json.loads(text)
        except ValueError:
            text = _BARE_SPACE.sub(",", text) if kind is list and "," not in text else text
            value = ast.literal_eval(text[:_LONGEST_CELL])
        if not isinstance(value, kind):
            return None
        if isinstance(value, list):
            return [float(each) for each in value]
        return [(str(label), float(p)) for label, p in value.items() if p is not None]
    except ValueError, SyntaxError, TypeError, OverflowError, MemoryError, RecursionError:
        return None


LISTS = Reading("a list of probabilities", partial(_read, pa.list_(pa.float64())))
MAPPINGS = Reading(
    "a mapping from labels to probabilities", partial(_read, pa.map_(pa.string(), pa.float64()))
)


def reading_for(first_cells: Sequence[str]) -> Reading | None:
    """The reading for a column that starts with these, unless they may be plain numbers."""
    marks = [cell.lstrip()[:1] for cell in first_cells]
    for mark, reading in ("[", LISTS), ("{", MAPPINGS):
        if 2 * marks.count(mark) > len(marks):
            return reading
    return None
