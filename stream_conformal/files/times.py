"""Giving one unit to the numbers in a file's time columns."""

import dataclasses
import math
from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa

from ..support import arrays
from ..text import clock, digits, timestamps, units
from .batches import batch_rows
from .columns import TIMES
from .problems import EXAMPLES_KEPT, FileError, Problems
from .sources import Source


@dataclasses.dataclass(frozen=True)
class Timing:
    """What is known of a log's times before it is read."""

    unit: str | None = None
    """The user's word on what its numbers count."""
    now: float = clock.NEVER
    """The clock of the engine that will take it."""
    span: float = math.inf
    """The shortest window or age that the engine measures by them."""


def with_one_unit(inputs: Source, timing: Timing) -> tuple[Source, dict[str, Problems]]:
    """Make timestamps or durations of all but plain epoch numbers, and find any that fail."""
    kinds = {part: inputs.schema.field(part).type for part in TIMES if part in inputs.schema.names}
    parts = [part for part, kind in kinds.items() if arrays.is_number(kind)]
    if not parts:
        return inputs, {}
    unit = timing.unit
    if unit is None:
        survey = units.Survey()
        for _, part, numbers in _numbers(inputs, parts):
            survey.add(numbers, part)
        if doubt := survey.doubt(timing.span, timing.now, is_whole=True):
            raise FileError(f"{doubt}: {units.ASK}")
        unit = survey.unit(timing.now)
        if unit is None and not survey.mixes_units:
            return inputs, {}
    kind = pa.timestamp("us") if unit == units.DIGITS else pa.duration("us")
    schema = pa.schema(f.with_type(kind) if f.name in parts else f for f in inputs.schema)
    converted = Source(schema, inputs.n_rows, partial(_read, inputs, parts, unit, kind))
    return converted, _no_dates(inputs, parts) if unit == units.DIGITS else {}


def _numbers(inputs: Source, parts: list[str]) -> Iterator[tuple[int, str, np.ndarray]]:
    start = 0
    for batch in inputs.batches(batch_rows(len(parts)), parts):
        for part in parts:
            yield start, part, arrays.numbers(arrays.whole(batch[part]), part)
        start += len(batch)


def _read(
    inputs: Source, parts: list[str], unit: str | None, kind: pa.DataType, names: list[str]
) -> Iterator[pa.RecordBatch]:
    def converted(array: pa.Array) -> pa.Array:
        return timestamps.of_ticks(timestamps.ticks(array, "time", unit)[0], kind)

    for batch in inputs.read(names):
        columns = [converted(batch[name]) if name in parts else batch[name] for name in names]
        yield pa.record_batch(columns, names=names)


def _no_dates(inputs: Source, parts: list[str]) -> dict[str, Problems]:
    found: dict[str, Problems] = {}
    for start, part, numbers in _numbers(inputs, parts):
        rows = np.flatnonzero(np.isnan(units.ticks(numbers, units.DIGITS)) & ~np.isnan(numbers))
        first = [(start + row, digits.fault(numbers[row])) for row in rows[:EXAMPLES_KEPT].tolist()]
        if first:
            found.setdefault(part, Problems()).add_many(len(rows), first)
    return found
