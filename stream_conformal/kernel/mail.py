"""What compiled steps tell Python: changes for a SortedList, and notices for the user."""

from ..jit import inlined, locates
from ..jit.pointers import Record
from .layout.lane import MAX_FURTHER
from .layout.mail import MAX_MAIL, NOTICE, REPORT
from .memory import address_in, reserve

ADD, REMOVE, REFILL = -1, -2, -3
"""A message is for one band, numbered twice its lane plus its side.

`ADD` and `REMOVE` come with a score, and `REFILL` with how many of the side's `core.scratch`
replace the list. Any other message is an index, and comes with how many scores from there on Python
is to write to the tail's `nearby`.
"""

MOST_CHANGES = MAX_MAIL - 2 * (2 + MAX_FURTHER)
"""Leaves room for a `REFILL` on each side, and an index for each side of each level."""

STRAY_TIME, CLOCK_SET_BACK, EXPIRING, OUTSIDE_LIMITS, SAMPLING = -1.0, -2.0, -3.0, -3.5, -4.0
UNCLEAR_ID, LATE_GROUP, FIRST_DELAY = -4.25, -4.5, -4.75
"""The kinds of notice about the traffic. Those of alarms count up from 0."""

NAMED, OPENED, JOINED, EXPLAINED, PAGED, ENDED, REVISED = map(float, range(-5, -12, -1))
"""The kinds of report about alerts.

A finding comes after the groups that it has `NAMED`. It has `OPENED` an alert, or `JOINED` the
last, or is `EXPLAINED` by the one on the errors. Only the last alert can be `PAGED`.
A lasting finding's figures may be `REVISED`.
"""

EPISODE = -12.0
"""Harm has begun in a lane if the notice `opens`, or else has ended. `index` counts all labels."""

_NOTICE_FLOATS = NOTICE.itemsize // 8


@inlined
def post(core: Record, message: int, band: int, score: float) -> None:
    place = core.mail_count
    core.mail[place], core.mailed_bands[place], core.mailed_scores[place] = message, band, score
    core.mail_count += 1


@inlined
def check_read(core: Record) -> None:
    """Mark every SortedList as stale if Python was interrupted before it had read all its mail."""
    core.is_refilling = 0
    if core.mail_count:
        core.mail_count = 0
        core.edition += 1


@locates(NOTICE)
def _blank_notice(core: Record) -> int:
    reserve(core.notices, (core.notice_count + 1) * _NOTICE_FLOATS)
    core.notice_count += 1
    return address_in(core.notices, _NOTICE_FLOATS * (core.notice_count - 1), _NOTICE_FLOATS)


@locates(NOTICE)
def new_notice(core: Record, lane: Record) -> int:
    """Start the record of an alarm that the lane's latest label raised."""
    notice = _blank_notice(core)
    notice.lane, notice.index, notice.incident, notice.opens = lane.number, lane.seen, 0, 1
    return address_in(core.notices, _NOTICE_FLOATS * (core.notice_count - 1), _NOTICE_FLOATS)


@locates(REPORT)
def new_report(core: Record) -> int:
    _blank_notice(core)
    return address_in(core.notices, _NOTICE_FLOATS * (core.notice_count - 1), _NOTICE_FLOATS)


@inlined
def remark(core: Record, kind: float, time: float) -> None:
    """Report something about the traffic, with the clock's time in `change_time`."""
    notice = _blank_notice(core)
    notice.kind, notice.time, notice.change_time = kind, time, core.clock
