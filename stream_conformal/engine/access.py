"""The ways into an engine that the package's own interfaces have, beyond its public methods."""

import math
from collections.abc import Callable, Mapping, Sequence

lazy import pyarrow as pa

from .engine import Engine, Path
from .intake import Intake
from .refusals import LabelTally
from .view import View
lazy from ..support import arrays
lazy from ..text import timestamps
lazy from .tables.order import is_in_order
lazy from .tables.process import process


def intake_of(engine: Engine) -> Intake:
    """Return the way in, for an adapter."""
    return engine._intake


def view_of(engine: Engine) -> View:
    """Return what a display may read."""
    return View(engine._state)


def begin_save(engine: Engine, path: Path) -> Callable[[], None]:
    """Copy the state now, and return what writes that copy, for any thread to call."""
    return engine._saver.begin(engine.notes, path)


def process_file_rows(
    engine: Engine,
    table: pa.Table,
    group: Sequence[str],
    on_bad_row: Callable[[int, str], object],
    context: Mapping[str, str] | None = None,
    tally: LabelTally | None = None,
) -> pa.Table:
    """Call `process` on rows from a file, whose ids and groups are as `text.names` spells them.

    `context` has the table's column for each name. With `tally`, the caller checks the labels.
    """
    named = context or {}
    return process(engine._intake, table, group, {}, False, on_bad_row, True, named, tally=tally)


def process_stream_rows(
    engine: Engine,
    table: pa.Table,
    group: str | Sequence[str] | None,
    on_bad_row: Callable[[int, str], object],
    context: str | Sequence[str] | None = None,
    **columns: str | None,
) -> pa.Table:
    """Call `process` on a stream's next rows. A label that is no class spoils only its row."""
    tally = LabelTally(refuses=False)
    return process(
        engine._intake, table, group, columns, False, on_bad_row, False, context, tally=tally
    )


def needs_no_sorting(times: pa.ChunkedArray, rows_before: int) -> bool:
    """Say whether `process` would leave a run of a file's times in its order, strays and all."""
    ticks = timestamps.ticks(arrays.whole(times), "time")[0]
    return is_in_order(ticks[abs(ticks) < math.inf], rows_before)
