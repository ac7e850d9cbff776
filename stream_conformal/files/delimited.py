"""CSV, parsed by pyarrow with every cell left as text."""

import csv
import re
from array import array
from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from .batches import BATCH_ROWS, empty_table
from .columns import Layout
from .problems import FileError, Problems, quote
from .sources import Source, spool
from .text import (
    MAX_BROKEN_LINES,
    MAX_LINE,
    check_broken_lines,
    check_width,
    plain_copy,
)

MAX_TITLE_LINES = 100
SEPARATORS, SPACES = ",;\t|", " "

_SPACED_CELL = re.compile(r'(?:"[^"]*"|[^ \t\n])+')


def read_csv(path: Path, scratch: Path, encoding: str, layout: Layout) -> Source:
    copy, n_lines = plain_copy(path, scratch, encoding)
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    header_line, separator, names = _find_header(copy, layout)
    copy = _without_padding(copy) if separator == SPACES else copy
    body = _Body(copy, header_line, separator, names)
    try:
        source = spool(body.tables(), scratch)
    except pa.ArrowInvalid:
        check_broken_lines(body.broken, n_lines)
        body.check_quotes()
        raise
    if body.last_line < n_lines:
        body.check_quotes()
    check_broken_lines(body.broken, source.n_rows)
    source.locate = lambda rows: [f"line {body.line_of(row)}" for row in rows]
    source.broken_lines = body.broken
    source.separator = body.separator
    return source


def check_no_totals(source: Source) -> None:
    """Refuse a last row of sums, which would be learnt as one enormous error."""
    count, is_last = 0, False
    for batch in source.batches(BATCH_ROWS, source.schema.names[:1]):
        totals = pc.match_substring_regex(batch.column(0), r"(?i)^\s*(grand )?totals?:?\s*$")
        count += pc.sum(totals, min_count=0).as_py()
        is_last = totals[-1:].to_pylist() == [True]
    if count == 1 and is_last:
        [place] = source.locate([source.n_rows - 1])
        raise FileError(f"{place} looks like a row of totals: delete it, or give it another name")


def _find_header(copy: Path, layout: Layout) -> tuple[int, str, list[str]]:
    """The number, separator and names of the line that names the most known columns.

    Dialect sniffers go by the shape of the lines, and take a padded title for the header.
    """
    with copy.open(encoding="utf-8") as file:
        lines = list(islice(file, MAX_TITLE_LINES + 2))

    def merit(reading: tuple[int, str, list[str]]) -> tuple[int, ...]:
        number, separator, names = reading
        known = layout.recognise(names)
        is_comment = lines[number - 1].startswith("#")
        return known, known > 0 and separator != SPACES, not is_comment, len(names), -number

    number, separator, names = max(_readings(lines), key=merit)
    check_width(len(names))
    distinct: dict[str, None] = {}
    for position, name in enumerate(map(str.strip, names), start=1):
        if name in distinct and layout.recognise([name]):
            raise FileError(f"two columns are named {quote(name)}: rename one")
        while not name or name in distinct:
            name = f"{name or 'column'}_{position}"
        distinct[name] = None
    layout.match(list(distinct))  # Under a wrong header, every line would seem broken.
    return number, separator, list(distinct)


def _readings(lines: list[str]) -> Iterator[tuple[int, str, list[str]]]:
    """Each way to take one of the first lines for the header."""
    for number, line in enumerate(lines[: MAX_TITLE_LINES + 1], start=1):
        present = [separator for separator in SEPARATORS if separator in line]
        for separator in present or SEPARATORS[:1]:
            yield number, separator, _split(line, separator)
        if not present:
            names = _split(_single_spaced(line.lstrip("# ")), SPACES)
            below = next(filter(str.strip, lines[number:]), line)
            # A title has spaces too, but not a row of as many cells under it.
            if len(names) == len(_split(_single_spaced(below), SPACES)):
                yield number, SPACES, names


def _split(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True))


def _single_spaced(line: str) -> str:
    return " ".join(_SPACED_CELL.findall(line))


def _without_padding(copy: Path) -> Path:
    """pyarrow takes each space for a separator, so columns that are lined up need a new copy."""
    tidy = copy.with_name("single-spaced")
    with copy.open(encoding="utf-8") as lines, tidy.open("w", encoding="utf-8") as target:
        target.writelines(_single_spaced(line) + "\n" for line in lines)
    return tidy


class _Body:
    """The lines below the header, and a record of those that gave no row."""

    def __init__(self, copy: Path, header_line: int, separator: str, names: list[str]) -> None:
        self.separator = separator
        self.broken = Problems()
        self._copy = copy
        self._header_line = header_line
        self._schema = pa.schema([(name, pa.string()) for name in names])
        self._unparsed_lines = array("q")
        self._blank_records = array("q")
        self._n_records = 0

    @property
    def last_line(self) -> int:
        return self._header_line + self._n_records + len(self._unparsed_lines)

    def line_of(self, row: int) -> int:
        """The row's number in a spreadsheet: its line, unless a cell above spans several."""
        record = _skipping(row, self._blank_records)
        return _skipping(self._header_line + 1 + record, self._unparsed_lines)

    def tables(self) -> Iterator[pa.Table]:
        yield empty_table(self._schema)
        for part in pyarrow.csv.open_csv(
            self._copy,
            pyarrow.csv.ReadOptions(
                skip_rows=self._header_line - 1,
                skip_rows_after_names=1,
                column_names=self._schema.names,
                block_size=4 * MAX_LINE,
                use_threads=False,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self.separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=self._skip,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=self._schema, null_values=[""], strings_can_be_null=True
            ),
        ):
            is_blank = reduce(pc.and_, (cells.is_null() for cells in part.columns))
            blanks = pc.indices_nonzero(is_blank).to_pylist()
            self._blank_records.extend(self._n_records + index for index in blanks)
            self._n_records += len(part)
            yield pa.Table.from_batches([part.filter(pc.invert(is_blank)) if blanks else part])

    def _skip(self, line: pyarrow.csv.InvalidRow) -> str:
        self._unparsed_lines.append(line.number)
        if line.text.strip(self.separator + " \t"):
            counts = f"{line.actual_columns}, not {line.expected_columns}"
            self.broken.add(line.number, f"has the wrong number of cells: {counts}")
        return "skip" if self.broken.count < MAX_BROKEN_LINES else "error"

    def check_quotes(self) -> None:
        """Tell a cell that spans lines from a stray quotation mark that has swallowed them."""
        with self._copy.open(encoding="utf-8") as file:
            lines = islice(file, self._header_line, None)
            records = csv.reader(lines, delimiter=self.separator, strict=True)
            lines_read = 0
            try:
                for _ in records:
                    lines_read = records.line_num
            except csv.Error:
                line = self._header_line + lines_read + 1
                raise FileError(f"line {line} has a quotation mark that is not closed") from None


def _skipping(number: int, gaps: Iterable[int]) -> int:
    """Where ``number`` lands when the count passes over ``gaps``, which ascend."""
    for gap in gaps:
        if gap > number:
            break
        number += 1
    return number
