"""JSON Lines and JSON arrays, parsed by DuckDB with no guess at what a string means."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, islice
from pathlib import Path

import pyarrow as pa
lazy import duckdb

from ..text.database import connect, literal
from .batches import batch_rows
from .problems import EXAMPLES_KEPT, FileError, quote
from .sources import Source, spool
from .text import (
    MAX_BROKEN_LINES,
    check_broken_lines,
    check_width,
    opened,
    plain_copy,
)

MAX_NESTING = 50

_CHUNK = 2**16
_ARRAY = re.compile(r"\s*\[\s*\{")
_SPREAD_OBJECT = re.compile(r"\s*\{ *\n\s*\"")


def read_json(path: Path, scratch: Path, encoding: str) -> Source:
    """A column for each key in the file. A key whose values differ in type is read as text."""
    with opened(path, encoding) as text:
        start = text.read(_CHUNK)
    if _ARRAY.match(start) or _SPREAD_OBJECT.match(start):
        return _read_document(path, scratch, encoding, is_array=bool(_ARRAY.match(start)))
    return _read_lines(path, scratch, encoding)


def _read_document(path: Path, scratch: Path, encoding: str, is_array: bool) -> Source:
    """One array of objects, or objects that take several lines each."""
    copy, form = scratch / "text", "array" if is_array else "unstructured"
    with opened(path, encoding) as text, copy.open("w", encoding="utf-8") as target:
        last = ""
        while chunk := text.read(_CHUNK):
            target.write(chunk)
            last = chunk.rstrip()[-1:] or last
    if is_array and last != "]":  # DuckDB would take the items that are there
        raise FileError("it is not valid JSON: the array is not closed, so it may be cut short")
    try:
        source, others = _objects(f"read_json_objects({literal(copy)}, format = '{form}')", scratch)
    except duckdb.InvalidInputException as error:
        reason = re.sub(r"^.*?(?=Malformed|Missing|Expected)| in file \".*?\"", "", str(error))
        raise FileError(f"it is not valid JSON: {reason.partition('. ')[0]}") from None
    if others:
        raise FileError(f"item {min(others) + 1} is not a JSON object")
    source.locate = lambda rows: [f"item {row + 1}" for row in rows]
    return source


def _objects(reader: str, scratch: Path) -> tuple[Source, set[int]]:
    """The objects among the values that ``reader`` gives, and the positions of the others."""
    with connect(scratch) as database:
        database.execute(f"""
            CREATE VIEW lines AS
            SELECT json, coalesce(starts_with(ltrim(json), '{{'), false) AS is_object,
                row_number() OVER () - 1 AS position
            FROM {reader}""")
        # One line of each shape is enough to find the types, and all of them would not fit.
        database.execute("""
            CREATE TABLE shapes AS
            SELECT any_value(json) AS json, bool_and(is_object) AS is_object FROM lines
            GROUP BY if(is_object, json_structure(json), NULL)""")
        keys = database.sql("SELECT DISTINCT unnest(json_keys(json)) FROM shapes WHERE is_object")
        _check_keys([key for (key,) in keys.fetchall()])
        [(structure, has_others)] = database.sql("""
            SELECT (SELECT json_group_structure(json) FROM shapes WHERE is_object),
                NOT bool_and(is_object) FROM shapes""").fetchall()
        _check_structure(structure)
        types = {
            key: "VARCHAR" if kind in ("JSON", "NULL", "HUGEINT") else kind
            for key, kind in json.loads(structure).items()
        }
        parts = database.sql(f"""
            SELECT unnest(json_transform(json, {literal(json.dumps(types))}))
            FROM lines WHERE is_object""").to_arrow_reader(batch_rows(len(types)))
        source = spool((pa.table(part.columns, names=list(types)) for part in parts), scratch)
        others = f"SELECT position FROM lines WHERE NOT is_object LIMIT {MAX_BROKEN_LINES}"
        return source, {at for (at,) in database.sql(others).fetchall()} if has_others else set()


def _read_lines(path: Path, scratch: Path, encoding: str) -> Source:
    copy, _ = plain_copy(path, scratch, encoding)
    source, broken = _objects(
        f"read_ndjson_objects({literal(copy)}, ignore_errors = true)", scratch
    )

    def line_numbers(*, of_broken: bool) -> Iterator[int]:
        with copy.open("rb") as file:
            filled = (number for number, line in enumerate(file, start=1) if line.strip())
            yield from (n for position, n in enumerate(filled) if (position in broken) == of_broken)

    def locate(rows: Sequence[int]) -> list[str]:
        lines = islice(line_numbers(of_broken=False), max(rows, default=-1) + 1)
        return [f"line {line}" for row, line in enumerate(lines) if row in rows]

    first = islice(line_numbers(of_broken=True), min(len(broken), EXAMPLES_KEPT))
    source.broken_lines.add_many(len(broken), [(line, "is not a JSON object") for line in first])
    check_broken_lines(source.broken_lines, source.n_rows)
    source.locate = locate
    return source


def _check_structure(structure: str) -> None:
    marks = re.sub(r'"(\\.|[^"\\])*"', "", structure)
    if max(accumulate((mark in "[{") - (mark in "]}") for mark in marks)) > MAX_NESTING:
        raise FileError(f"a value is nested more than {MAX_NESTING} levels deep")
    check_width(marks.count(":"))  # Each nested key is a column too.


def _check_keys(keys: list[str]) -> None:
    if not keys:
        raise FileError(
            'it needs an object for each row, such as {"y_pred": 5, "y": 6}'
            ": one on each line, or all in one array"
        )
    check_width(len(keys))
    if "" in keys:
        raise FileError("a key has an empty name")
    spellings: dict[str, str] = {}
    for key in sorted(keys):
        if (other := spellings.setdefault(key.lower(), key)) != key:
            raise FileError(f"the keys {quote(other)} and {quote(key)} differ only in letter case")
