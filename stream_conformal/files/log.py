"""A prediction log on disk: its known columns in time order, and its rows with their answers."""

import errno
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from ..engine import needs_no_sorting
from ..support.arrays import first_values, is_text
from ..text.labels import check_one_prediction
from .batches import batch_rows, rebatch
from .cells import check_cells
from .columns import TIMES, Layout, context_name, is_key
from .conversion import Dialect, convert
from .delimited import check_no_totals, read_csv
from .formats import Format, format_of
from .json_lines import read_json
from .problems import EXAMPLES_KEPT, Faults, FileError, Problems, quote
from .sorting import sort
from .sources import Source, read_arrow, read_parquet, read_parquet_folder, spool
from .times import Timing, with_one_unit

_ROW = "row"

Answerer = Callable[[pa.Table, pa.ChunkedArray], pa.Table]
"""Takes a batch of inputs and their row numbers, and gives new columns for those rows."""


@contextmanager
def open_log(
    path: Path, layout: Layout, dialect: Dialect, timing: Timing | None = None
) -> Iterator[Log]:
    """Read and check a whole log. Its working files are removed on leaving the block."""
    with tempfile.TemporaryDirectory(prefix="stream-conformal-") as scratch:
        try:
            log = Log(path, layout, dialect, timing or Timing(), Path(scratch))
        except (FileError, pa.ArrowException, OSError) as error:
            if getattr(error, "errno", None) in (errno.ENOSPC, errno.EFBIG):
                raise FileError(f"no room for working files in {scratch}: set TMPDIR") from error
            raise FileError(f"{path}: {error}") from error
        yield log


class Log:
    """A log that can be passed over any number of times, a batch at a time.

    ``columns`` maps each part that the log has (``y``, ``time``, ``p_cat``...) to its name in the
    file. ``inputs`` holds those columns, converted and named by their parts.
    """

    def __init__(
        self, path: Path, layout: Layout, dialect: Dialect, timing: Timing, scratch: Path
    ) -> None:
        self._scratch = scratch
        self._source = _read(path, layout, dialect, scratch)
        self.names: list[str] = self._source.schema.names
        self.n_rows = self._source.n_rows
        self.columns = layout.match(self.names)
        if self.n_rows and (rivals := layout.rivals(self.columns, self.names)):
            y_preds = next(self._source.batches(batch_rows(1), rivals[1:])).column(0)
            check_one_prediction(rivals[0], first_values(y_preds), "--y-pred")
        self.absent_predictions = [
            part for part in layout.prediction_parts(self.columns) if part not in self.columns
        ]
        is_text_file = not path.is_dir() and format_of(path).is_text
        if self._source.separator and "time" not in self.columns:
            check_no_totals(self._source)  # With a time column, such a row is a bad row.
        self.inputs, self._unreadable = convert(
            self._source, self.columns, layout, dialect, is_text_file, scratch
        )
        self.columns = dict(zip(self.inputs.schema.names, self.columns.values(), strict=True))
        self.inputs, no_dates = with_one_unit(self.inputs, timing)
        for part, problems in no_dates.items():
            check_cells(self._source, problems, self.n_rows)
            self._unreadable[self.columns[part]] = problems
        self.is_in_order = "time" not in self.columns or _ascends(self.inputs)

    def in_time_order(self) -> Iterator[tuple[pa.Table, pa.ChunkedArray]]:
        """Batches of inputs with their row numbers. Rows of equal time keep the file's order."""
        batches = self._numbered()
        if not self.is_in_order:
            keys = [part for part in ("time", "target_time") if part in self.columns]
            batches = sort(batches, [*keys, _ROW], self._scratch)
        return ((batch.drop_columns(_ROW), batch[_ROW]) for batch in batches)

    def _numbered(self) -> Iterator[pa.Table]:
        start = 0
        for batch in self.inputs.batches(batch_rows(len(self.columns))):
            yield batch.append_column(_ROW, pa.arange(start, start + len(batch)))
            start += len(batch)

    def answered(self, answer: Answerer, *, times_as_text: bool = False) -> Iterator[pa.Table]:
        """The file's rows in the file's order, with the columns that ``answer`` gives them."""
        answers: Iterator[pa.Table] = (
            answer(inputs, rows).append_column(_ROW, rows) for inputs, rows in self.in_time_order()
        )
        if not self.is_in_order:
            # By way of the disk, so that the first sort has given up its memory before the second.
            kept = spool(answers, self._scratch)
            answers = sort(kept.batches(batch_rows(len(kept.schema))), [_ROW], self._scratch)
        size = batch_rows(len(self.names))
        for rows, added in zip(
            self._rows(size, times_as_text), rebatch(answers, size), strict=True
        ):
            yield pa.Table.from_arrays(
                [*rows.columns, *added.columns[:-1]],
                schema=pa.schema([*rows.schema, *added.schema][:-1]),
            )

    def _rows(self, size: int, times_as_text: bool) -> Iterator[pa.Table]:
        """The file's rows, with numbers and times in place of their text where none is lost."""

        def is_converted(part: str, column: str) -> bool:
            if is_key(part) or context_name(part):
                return False
            was, now = self._source.schema.field(column).type, self.inputs.schema.field(part).type
            if part in TIMES and (times_as_text or not pa.types.is_timestamp(now)):
                return False
            return is_text(was) and not is_text(now) and column not in self._unreadable

        parts = [part for part, column in self.columns.items() if is_converted(part, column)]
        converted = self.inputs.batches(size, parts)
        for rows in self._source.batches(size):
            for part, values in zip(parts, next(converted).columns if parts else (), strict=True):
                name = self.columns[part]
                rows = rows.set_column(self.names.index(name), name, values)
            yield rows

    def faults(self, bad_rows: Problems) -> Faults:
        """Sum up the faults found in reading, and the rows that the engine would not take."""
        examples = dict(bad_rows.examples)
        for cells in self._unreadable.values():
            examples |= cells.examples  # A bad cell explains its bad row.
        rows = sorted(examples)[:EXAMPLES_KEPT]
        broken = self._source.broken_lines
        places = self._source.locate(rows)
        return Faults(
            broken_lines=broken.count,
            unreadable_cells=sum(cells.count for cells in self._unreadable.values()),
            bad_rows=bad_rows.count,
            examples=[f"line {line} {reason}" for line, reason in sorted(broken.examples.items())]
            + [f"{place}: {examples[row]}" for row, place in zip(rows, places, strict=True)],
        )


def _read(path: Path, layout: Layout, dialect: Dialect, scratch: Path) -> Source:
    if path.is_dir():
        return read_parquet_folder(path)
    match format_of(path):
        case Format.CSV:
            return read_csv(path, scratch, dialect.encoding, layout)
        case Format.JSON_LINES:
            return read_json(path, scratch, dialect.encoding)
        case Format.PARQUET:
            source = read_parquet(path)
        case Format.ARROW:
            source = read_arrow(path)
    for name in source.schema.names:
        if len(source.schema.get_all_field_indices(name)) > 1:
            raise FileError(f"two columns are named {quote(name)}: rename one")
    return source


def _ascends(inputs: Source) -> bool:
    if pa.types.is_null(inputs.schema.field("time").type):
        return True
    latest: list[pa.Array] = []
    before = 0
    for batch in inputs.batches(batch_rows(1), ["time"]):
        times = batch["time"].filter(pc.invert(batch["time"].is_null(nan_is_null=True)))
        times = pa.chunked_array(latest + times.chunks, times.type)
        falls = len(times) > 1 and pc.any(pc.less(times[1:], times[:-1])).as_py()
        if falls and not needs_no_sorting(times, before):
            return False
        # Three times are kept, since the last two may be mistyped dates.
        latest, before = times[-3:].chunks, before + len(batch)
    return True
