"""From a log's known columns as they were saved to the types that the engine takes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from ..support.arrays import is_text
from ..text import spellings
from ..text.readings import UTC, Reading, as_name, label, number, time
from .batches import batch_rows, decoded
from .cells import Cells
from .columns import TIMES, Layout, context_name, is_key
from .probabilities import MAPPINGS, reading_for
from .problems import FileError, Problems, quote
from .sources import Source, spool

_PLAIN_NUMBER = r"^\s*[-+]?\d+([ '\x{a0}\x{202f}]\d{3})*[\d.,]*([eE][-+]?\d+)?\s*$"
_CODE = r"^\s*0\d+\s*$"
_NOT_THOUSANDS = r"^-?0\.|\.(\d\d?|\d{4,})$"


@dataclass(frozen=True)
class Dialect:
    """What the user says about a file's text. What is left as None is found from the cells."""

    encoding: str = "utf-8"
    decimal_mark: str | None = None
    date_order: str | None = None


def convert(
    source: Source,
    columns: dict[str, str],
    layout: Layout,
    dialect: Dialect,
    is_text_file: bool,
    scratch: Path,
) -> tuple[Source, dict[str, Problems]]:
    """The known columns, named by their parts, and each column's cells that would not convert."""
    cells = Cells(source)
    categories = {
        part
        for part, column in columns.items()
        if context_name(part) and not (is_text_file and _holds_numbers(source, cells, column))
    }
    # Left as text: ids and groups, which the engine tidies, and the labels of a typed file.
    verbatim = {
        *filter(is_key, columns),
        *categories,
        *(["y"] if layout.is_classifier and not is_text_file else []),
    }
    text = {
        part: column
        for part, column in columns.items()
        if is_text(source.schema.field(column).type) and part not in verbatim
    }
    if not text:
        return _selected(source, columns), {}

    readings: dict[str, Reading] = {}
    if layout.is_classifier and "y_pred" in text:
        whole = reading_for(cells.first_filled(text["y_pred"]).to_pylist())
        readings |= {"y_pred": whole} if whole else {}
    if layout.is_classifier and "y" in text:
        columns = _spelt_as_labels(columns, cells.first_filled(text["y"]).to_pylist())
        readings["y"] = label(_classes(source, columns, layout, readings.get("y_pred")))
        text = {
            p: column
            for p, column in columns.items()
            if column in text.values() and p not in verbatim
        }
    numbers = {p: column for p, column in text.items() if p not in (*readings, *TIMES)}
    times = {part: column for part, column in text.items() if part in TIMES}
    decimal_mark = dialect.decimal_mark or _decimal_mark(cells, numbers, source.separator)
    readings |= dict.fromkeys(numbers, number(decimal_mark))
    readings |= _times(cells, times, dialect.date_order, number(decimal_mark))
    converted = spool(_converted(_selected(source, columns), columns, readings, cells), scratch)
    cells.check()
    return converted, cells.unreadable


def _classes(
    source: Source, columns: dict[str, str], layout: Layout, reading: Reading | None
) -> Sequence[str]:
    """The classes by which to read labels. A number or a list stands for 0, 1 and so on."""
    if layout.named_classes or "y_pred" not in columns:
        parts = layout.prediction_parts(columns)
        return layout.named_classes or [part[2:] for part in parts if part != "y_pred"]
    kind = source.schema.field(columns["y_pred"]).type
    if pa.types.is_struct(kind):
        return [field.name for field in kind]
    return [] if pa.types.is_map(kind) or reading is MAPPINGS else ["0", "1"]


def _holds_numbers(source: Source, cells: Cells, column: str) -> bool:
    """Say whether nearly all the first values of a column of text are plain numbers."""
    if not is_text(source.schema.field(column).type):
        return False
    values = cells.first_filled(column)
    if pc.any(pc.match_substring_regex(values, _CODE)).as_py():  # 007 is not 7
        return False
    others = values.filter(pc.invert(pc.match_substring_regex(values, _PLAIN_NUMBER)))
    count = len(values) - len(others)
    if not (count and len(others)):
        return count > 0
    failed = number(".").read(pa.chunked_array([others]))["failed"]  # a blank such as NA does not
    return bool(pc.sum(failed).as_py() <= count / 100)


def _selected(source: Source, columns: dict[str, str]) -> Source:
    """A view of the known columns, unpacked and named by their parts."""

    def plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
        column = decoded(column)
        is_zoned = pa.types.is_timestamp(column.type) and column.type.tz
        return column.cast(UTC, safe=False) if is_zoned else column

    def read(parts: list[str]) -> Iterator[pa.RecordBatch]:
        for batch in source.read(list(dict.fromkeys(columns[part] for part in parts))):
            yield pa.record_batch([plain(batch[columns[part]]) for part in parts], names=parts)

    fields = [(p, plain(pa.nulls(0, source.schema.field(c).type)).type) for p, c in columns.items()]
    return Source(pa.schema(fields), source.n_rows, read)


def _converted(
    selected: Source, columns: dict[str, str], readings: dict[str, Reading], cells: Cells
) -> Iterator[pa.Table]:
    first_row = 0
    for batch in selected.batches(batch_rows(len(columns))):
        values = [
            # An empty probability would mean that the model had left that class out.
            cells.convert(columns[part], readings[part], batch[part], first_row, part[:2] == "p_")
            if part in readings
            else batch[part]
            for part in columns
        ]
        yield pa.Table.from_arrays(values, names=list(columns))
        first_row += len(batch)


def _decimal_mark(cells: Cells, numbers: dict[str, str], separator: str | None) -> str:
    if not numbers:
        return "."
    rivals = [number(mark) for mark in spellings.DECIMAL_MARKS]
    winner, disputed = cells.choose(
        list(numbers.values()), rivals, only_if="[.,]", clear=_NOT_THOUSANDS
    )
    # 1.234 is in doubt only between semicolons, which go with decimal commas.
    if disputed and ("," in disputed or separator == ";"):
        raise FileError(
            f"{quote(disputed)} may hold a decimal mark or a thousands mark, and no other number "
            "settles it: pass --decimal . or --decimal ,"
        )
    return spellings.DECIMAL_MARKS[winner]


def _times(
    cells: Cells, times: dict[str, str], date_order: str | None, epoch: Reading
) -> dict[str, Reading]:
    is_epoch = {
        part: cells.choose([column], [time(spellings.DATE_ORDERS[0]), epoch])[0]
        for part, column in times.items()
    }
    dates = [column for part, column in times.items() if not is_epoch[part]]
    if dates and not date_order:
        rivals = [time(order) for order in spellings.DATE_ORDERS]
        winner, disputed = cells.choose(dates, rivals, only_if=r"^\s*\d\d?[-/.]\d")
        if disputed:
            raise FileError(
                f"{quote(disputed)} may have the day or the month first, and no other date "
                "settles it: pass --dates day-first or --dates month-first"
            )
        date_order = spellings.DATE_ORDERS[winner]
    return {part: epoch if is_epoch[part] else time(date_order) for part in times}


def _spelt_as_labels(columns: dict[str, str], labels: list[str]) -> dict[str, str]:
    """Rename the class of a header such as ``P_CAT`` to the ``cat`` that the labels use."""

    def plain(name: str) -> str:
        return (as_name(name) or "").replace("_", " ").casefold()

    seen = dict.fromkeys(filter(None, map(as_name, labels)))
    unmatched = {plain(name): f"p_{name}" for name in seen if f"p_{name}" not in columns}
    renamed = {}
    for part, column in columns.items():
        if part.startswith("p_") and part[2:] not in seen:
            part = unmatched.pop(plain(part[2:]), part)
        renamed[part] = column
    return renamed
