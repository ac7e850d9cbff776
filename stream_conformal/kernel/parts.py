"""The history of parts of the traffic: each slice and class, each further level, and decisions.

A part counts its labels in an open row of its own. When it gets a label of another hour, that row
goes to the ledgers of hours and of days. So an hour costs nothing for a part with no label in it,
and the ledgers are only roughly in order of time.
"""

from ..jit import inlined, locates, step
from ..jit.pointers import Record, move, shifted
from .layout.history import CONFIDENCES, DAY, DAYS_BY_THE_HOUR, LONG_RUN, OTHER_PARTS, PART
from .layout.lane import MAX_FURTHER
from .layout.slices import SAMPLED
from .memory import address_in, column_at, floats, reserve, slice_at

MOST_ROWS = 2**17
"""The rows kept in the ledger of hours, and in that of days."""

LEVEL, DECIDED, RIGHT, CONFIDENCE = -1.0, -2.0, -3.0, -4.0
"""Codes for the parts that are not slices. A slice's code is its index.

For `DECIDED`, "covered" counts the cases that were decided. For `RIGHT` it counts the decisions
that were right, and for `CONFIDENCE` the cases whose likeliest class came true.
"""

_FLOATS = PART.itemsize // 8


@inlined
def add(
    core: Record, row: Record, part: float, value: float, hour: float, labels: int, covered: int
) -> None:
    if (row.start != hour) | (row.labels == 0):
        close(core.history, row)
        row.part, row.value, row.start = part, value, hour
    row.labels += labels
    row.covered += covered


@inlined
def add_level(core: Record, place: int, alpha: float, missed: int, width: float) -> None:
    row = core.history.open_parts[place]
    if row.value != alpha:  # `reconfigure` has put another level in this place
        close(core.history, row)
        row.day_row = 0
    add(core, row, LEVEL, alpha, core.history.start, 1, 1 - missed)
    if width - width == 0:
        row.total += width
    else:
        row.unbounded += 1


@inlined
def add_choice(core: Record, confidence: float, is_decided: int, is_right: int) -> None:
    """Count a classifier's likeliest class, which had this calibrated probability."""
    rows, hour = core.history.open_parts, core.history.start
    if core.sets.max_error:
        add(core, rows[MAX_FURTHER], DECIDED, 0.0, hour, 1, is_decided)
        add(core, rows[MAX_FURTHER + 1], RIGHT, 0.0, hour, is_decided, is_decided * is_right)
    if confidence > 0:
        tenth = min(int(confidence * CONFIDENCES), CONFIDENCES - 1)
        row = rows[MAX_FURTHER + 2 + tenth]
        add(core, row, CONFIDENCE, float(tenth), hour, 1, is_right)
        row.total += confidence


@locates(PART)
def _row(ledger: Record, number: int) -> int:
    return address_in(ledger.rows, (number - 1 - ledger.dropped) * _FLOATS, _FLOATS)


@inlined
def _add_to(total: Record, row: Record) -> None:
    total.labels += row.labels
    total.covered += row.covered
    total.unbounded += row.unbounded
    total.total += row.total


@inlined
def _empty(row: Record) -> None:
    row.labels = row.covered = row.unbounded = row.total = 0.0


@step
def close(history: Record, row: Record) -> None:
    """Move what an open row has counted to the ledgers."""
    if row.labels == 0:
        return
    hours, days = history.part_hours, history.part_days
    long = DAY if history.timed else LONG_RUN
    day = row.start // long * long
    _append(hours, row, row.start, history.day - DAYS_BY_THE_HOUR * long)
    if row.day_row > days.closed and _row(days, int(row.day_row)).start == day:
        _add_to(_row(days, int(row.day_row)), row)
    else:
        _append(days, row, day, -1e308)
        row.day_row = days.last
    _empty(row)


@step
def _append(ledger: Record, row: Record, start: float, oldest: float) -> None:
    """Add a row, and give up those that are too old or too many. `closed` counts those given up."""
    while ledger.closed < ledger.last:
        first = _row(ledger, ledger.closed + 1).start
        if first >= oldest and ledger.last - ledger.closed < MOST_ROWS:
            break
        ledger.lost = max(ledger.lost, first) if ledger.closed else first
        ledger.closed += 1
    spent, kept = ledger.closed - ledger.dropped, ledger.last - ledger.closed
    if 4 * spent > kept:
        values = floats(ledger.rows)
        move(values, shifted(values, spent * _FLOATS), kept * _FLOATS)
        ledger.dropped = ledger.closed
    reserve(ledger.rows, (ledger.last + 1 - ledger.dropped) * _FLOATS)
    ledger.last += 1
    new = _row(ledger, ledger.last)
    new.part, new.value, new.start, new.day_row = row.part, row.value, start, 0.0
    _empty(new)
    _add_to(new, row)


@step
def set_back(core: Record, hour: float, day: float) -> None:
    """Move whatever is dated later than this hour, or day, into it."""
    history = core.history
    for ledger, start in ((history.part_hours, hour), (history.part_days, day)):
        ledger.lost = min(ledger.lost, start)
        for number in range(ledger.dropped + 1, ledger.last + 1):
            _row(ledger, number).start = min(_row(ledger, number).start, start)
    for place in range(OTHER_PARTS):
        history.open_parts[place].start = min(history.open_parts[place].start, hour)
    for index in range(core.slice_count):
        slice_at(core, index).period.start = min(slice_at(core, index).period.start, hour)
    for number in range(core.column_count):
        column = column_at(core, number)
        column.hour = min(column.hour, hour)
        for place in range(SAMPLED):
            column.hours[place] = min(column.hours[place], hour)
