"""The figures of each hour and each day, for the engine and for each group.

A label adds to its group's row for the present hour. When the hour ends, its rows are added to
those of the day and of the engine. Without times, runs of labels stand in for hours and days.
"""

import math
from typing import Any

from ..jit import inlined, locates, step
from ..jit.pointers import Record, move, shifted
from . import parts, stretches
from .layout.history import DAY, DAYS_BY_THE_HOUR, HOUR, LONG_RUN, PERIOD, SHORT_RUN, UNDATED
from .memory import address_in, floats, reserve

ENGINE_ROWS, GROUP_ROWS = 2**14, 2**17
"""The closed rows that a ledger keeps at most. Its open period has up to `GROUP_ROWS` more."""

NO_GROUP = 0.5
"""The `group` of a row that is the engine's, or is shared by groups that found no room."""

_FLOATS = PERIOD.itemsize // 8
_BEFORE_ALL_TIMES = -1e300


@inlined
def group_code(salt: Any) -> Any:
    """Return what stands for a group in a row. Unlike a lane's number, it outlives the lane."""
    return (salt >> 11) * 1.0


@inlined
def keep_time(core: Record, home: Record) -> None:
    """Make sure that the present hour is that of the label in hand, and has a row for its group."""
    history = core.history
    if (
        history.labels >= history.block_end
        or not history.earliest <= core.clock < history.too_late
        or home.hour_row <= history.hours.closed
    ):
        _prepare(core, home)


@inlined
def note(
    core: Record, home: Record, harmed: int, missed: int, width: float, distance: float
) -> None:
    keep_time(core, home)
    history = core.history
    history.labels += 1
    history.misses += missed
    row = _row(history.hours, home.hour_row)
    row.labels += 1
    row.covered += 1 - missed
    row.harmed += harmed
    if width < math.inf:
        row.total_width += width
        row.total_miss += distance
    else:
        row.unbounded += 1
        history.unbounded += 1


@locates(PERIOD)
def _row(ledger: Record, number: int) -> int:
    return address_in(ledger.rows, (number - 1 - ledger.dropped) * _FLOATS, _FLOATS)


@step
def _append(ledger: Record, group: float, start: float) -> int:
    end = (ledger.last + 1 - ledger.dropped) * _FLOATS
    values = reserve(ledger.rows, end)
    for place in range(end - _FLOATS, end):
        values[place] = 0.0
    ledger.last += 1
    row = _row(ledger, ledger.last)
    row.group, row.start = group, start
    return ledger.last


@step
def _open(ledger: Record, group: float, start: float) -> int:
    """Return the number of a group's row in the open period."""
    count = ledger.last - ledger.closed
    if count > GROUP_ROWS:
        return ledger.last
    return _append(ledger, group if count < GROUP_ROWS else NO_GROUP, start)


@step
def _prepare(core: Record, home: Record) -> None:
    history, timed = core.history, int(core.clock > -math.inf)
    if history.labels >= history.block_end:
        stretches.close_block(core)
        history.block_end = (history.labels // stretches.BLOCK + 1) * stretches.BLOCK
    now = core.clock if timed else float(history.labels)
    if timed != history.timed or not history.start <= now < history.end:
        _turn_hour(core, now, timed)
    history.earliest = history.start if timed else -math.inf
    history.too_late = history.end if timed else _BEFORE_ALL_TIMES
    if home.hour_row <= history.hours.closed:
        _open_rows(history, home)


@step
def _open_rows(history: Record, home: Record) -> None:
    if home.day_row <= history.days.closed:
        home.day_row = _open(history.days, group_code(home.salt), history.day)
    day = _row(history.days, home.day_row)
    home.hour_row = _open(history.hours, day.group, history.start)
    # A day has at least the groups of its hour, so a shared hour always leads to a shared day.
    row = _row(history.hours, home.hour_row)
    row.day_row = history.days.last if row.group == NO_GROUP else home.day_row


@inlined
def _add(total: Record, row: Record) -> None:
    total.labels += row.labels
    total.covered += row.covered
    total.unbounded += row.unbounded
    total.harmed += row.harmed
    total.total_width += row.total_width
    total.total_miss += row.total_miss


@step
def _close_hour(history: Record) -> None:
    hours, whole_hours, whole_days = history.hours, history.whole_hours, history.whole_days
    if hours.last == hours.closed:
        return
    if whole_days.last == whole_days.closed:
        _append(whole_days, NO_GROUP, history.day)
    whole = _row(whole_hours, _append(whole_hours, NO_GROUP, history.start))
    for number in range(hours.closed + 1, hours.last + 1):
        row = _row(hours, number)
        _add(whole, row)
        _add(_row(history.days, int(row.day_row)), row)
    _add(_row(whole_days, whole_days.last), whole)
    hours.closed, whole_hours.closed = hours.last, whole_hours.last


@step
def _turn_hour(core: Record, now: float, timed: int) -> None:
    history = core.history
    _close_hour(history)
    short, long = (HOUR, DAY) if timed else (SHORT_RUN, LONG_RUN)
    start, day = now // short * short, now // long * long
    if timed != history.timed:
        _set_back(core, UNDATED, UNDATED)
    elif start < history.start:  # the clock was wrong, so what came under it belongs to now
        _set_back(core, start, day)
    if day != history.day or timed != history.timed:
        for ledger in (history.days, history.whole_days):
            ledger.closed = ledger.last
    history.start, history.end, history.day, history.timed = start, start + short, day, timed
    _trim(history.hours, GROUP_ROWS, day - DAYS_BY_THE_HOUR * long)
    _trim(history.whole_hours, ENGINE_ROWS, day - DAYS_BY_THE_HOUR * long)
    _trim(history.days, GROUP_ROWS, -math.inf)
    _trim(history.whole_days, ENGINE_ROWS, -math.inf)


@step
def _set_back(core: Record, hour: float, day: float) -> None:
    """Move whatever is dated later than this hour, or day, into it."""
    history = core.history
    ledgers = history.hours, history.whole_hours, history.days, history.whole_days
    for place in range(4):
        ledger, start = ledgers[place], hour if place < 2 else day
        ledger.lost = min(ledger.lost, start)
        for number in range(ledger.dropped + 1, ledger.last + 1):
            _row(ledger, number).start = min(_row(ledger, number).start, start)
    parts.set_back(core, hour, day)


@step
def _trim(ledger: Record, most: int, oldest: float) -> None:
    """Drop whole periods, a quarter of the rows or more at once so that few are moved."""
    count = ledger.closed - ledger.dropped
    end = ledger.dropped + max(count // 4, count - most)
    if count < 4 or (count <= most and _row(ledger, end).start >= oldest):
        return
    ledger.lost = _row(ledger, end).start
    while end < ledger.closed and _row(ledger, end + 1).start == ledger.lost:
        end += 1
    values = floats(ledger.rows)
    move(values, shifted(values, (end - ledger.dropped) * _FLOATS), (ledger.last - end) * _FLOATS)
    ledger.dropped = end
