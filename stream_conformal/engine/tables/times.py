"""A table's time columns, whose numbers share one unit."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ...support import arrays
from ...text import clock, digits, timestamps, units
from ..state import State
lazy from ...text.times import read_column


class Times(NamedTuple):
    ticks: dict[str, np.ndarray]
    """By column."""
    styles: dict[str, int]
    unread: dict[int, str]
    """The reason for each row that has a cell which is no time."""


def read(state: State, columns: Mapping[str, pa.Array], is_settled: bool) -> Times:
    """Read columns by name. If the unit `is_settled`, any numbers left are epoch numbers."""
    times, columns = Times({}, {}, {}), dict(columns)
    for name, array in columns.items():
        if arrays.is_text(array.type):
            columns[name], unread = read_column(array, name)
            times.unread.update(unread | times.unread)
    numbers = {
        name: arrays.numbers(array, name)
        for name, array in columns.items()
        if arrays.is_number(array.type)
    }
    unit = _unit(state, numbers) if numbers and not is_settled else None
    for name, array in columns.items():
        times.ticks[name], times.styles[name] = timestamps.ticks(array, name, unit)
    for name, values in numbers.items() if unit == units.DIGITS else ():
        for row in np.flatnonzero(np.isnan(times.ticks[name]) & ~np.isnan(values)).tolist():
            times.unread.setdefault(row, f"{name}: {digits.fault(values[row])}")
    return times


def _unit(state: State, numbers: Mapping[str, np.ndarray]) -> str | None:
    survey, now = units.Survey(), state.clock[0]
    for name, values in numbers.items():
        survey.add(values, name)
    span = min(state.settings.window.ticks, state.settings.max_age_ticks)
    if now == clock.NEVER and (doubt := survey.doubt(span, now, is_whole=False)):
        raise ValueError(
            f"column {next(iter(numbers))!r}: {doubt}. Make them timestamps or durations, as with "
            "pd.to_timedelta(column, unit='D')"
        )
    return survey.unit(now)
