"""What compiled steps tell Python: changes for a lane's SortedList, and alarms."""

from ..jit import inlined, locates
from ..jit.pointers import Record, record_at
from .layout import NOTICE
from .memory import reserve

# A message is a code and a number. The first five codes add LOWER for the lower tail.
PICK, ADD, REMOVE, VALUE, REFILL = 0.0, 1.0, 2.0, 3.0, 4.0
LOWER, STATE, NOTICES = 5.0, 10.0, 11.0

_NOTICE_FLOATS = NOTICE.itemsize // 8


@inlined
def post(core: Record, code: float, number: float) -> None:
    core.mail[2 * core.mail_count] = code
    core.mail[2 * core.mail_count + 1] = number
    core.mail_count += 1


@locates(NOTICE)
def new_notice(core: Record, lane: Record) -> int:
    """Start the record of an alarm that the lane's latest label raised."""
    reserve(core.notices, (core.notice_count + 1) * _NOTICE_FLOATS)
    address = core.notices.address + 8 * _NOTICE_FLOATS * core.notice_count
    notice = record_at(address, NOTICE)
    core.notice_count += 1
    notice.lane = lane.number
    notice.index = lane.seen
    notice.incident = 0
    notice.opens = 1
    return address
