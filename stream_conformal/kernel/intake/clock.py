"""The engine's one clock: the latest time that it believes.

A time far from the clock is a *leap*. It may be a real gap or a mistyped date, and only later
events can tell which. So the clock stays put and the event's label is set aside, until enough
events in a row agree with the leap or one contradicts it.

A shorter jump is believed at once, since real streams have such gaps. If it was a stray, the events
after it carry on from where the clock lately was. They are the *trail*, which the clock goes
back to.
"""

import math

from ...jit import inlined, need, part, step
from ...jit.pointers import Record, shifted
from .. import mail
from ..join import entries, expiry, queue
from ..join.entries import NONE, QUEUED
from ..layout.core import CORE
from ..memory import floats, lane_at
from . import outcomes

_DAY = 86_400e6
LEAST_REACH = 30 * _DAY
WILD = 3653 * _DAY  # a leap that hardly any stream really makes
STEPS_IN_REACH = 20
SETTLED = 20
"""The moves after which the clock knows the stream's pace."""
_MOST_VOTES = 100
_MOVES_A_MARK = 4
_TRAIL_MOVES = 10  # over twice `_MOVES_A_MARK`, so that replayed events cannot form a trail
_TRAIL_PATIENCE = 20  # after this many events in a row behind the trail, it starts again
_LEAST_RETURN = _DAY / 48  # or a timed window's span; a smaller lead is ordinary disorder


@inlined
def tick(core: Record, time: float, key: int) -> None:
    """Take an event's time: move the clock, and learn or expire whatever falls due before it."""
    pace, gap = core.pace, time - core.clock
    if pace.votes or abs(gap) > pace.reach:
        _weigh_leap(core, time, key)
    else:
        _follow(core, time)


@inlined
def _follow(core: Record, time: float) -> None:
    pace, gap = core.pace, time - core.clock
    core.counts.out_of_order += gap < 0
    if gap >= 0:
        pace.trail_moves = 0
    elif time >= pace.marks[0]:
        _follow_trail(core, time)
    if gap > 0:
        if pace.moves % _MOVES_A_MARK == 0:
            pace.marks[0], pace.reaches[0] = pace.marks[1], pace.reaches[1]
            pace.marks[1], pace.reaches[1] = core.clock, pace.reach
        pace.moves += 1
    pace.reach = max(pace.reach, STEPS_IN_REACH * gap)
    _advance(core, time)


@step
def _follow_trail(core: Record, time: float) -> None:
    """Set the clock back to the trail once that has moved often and closed under half the gap."""
    pace = core.pace
    pace.behind_trail = pace.behind_trail + 1 if time < pace.trail else 0
    if pace.trail_moves == 0 or pace.behind_trail >= _TRAIL_PATIENCE:
        pace.trail_start, pace.trail, pace.trail_moves, pace.behind_trail = time, time, 1, 0
    elif time > pace.trail:
        pace.trail, pace.trail_moves = time, pace.trail_moves + 1
        least = max(time - pace.trail_start, min(_LEAST_RETURN, core.span))
        if pace.trail_moves >= _TRAIL_MOVES and core.clock - time > least:
            pace.reach = pace.reaches[1] = pace.reaches[0]  # undo what the stray added to it
            _set_back(core, time)


@inlined
def _advance(core: Record, time: float) -> None:
    """Learn or expire what is due before `time`, and move the clock there unless it is later."""
    while queue.next_due(core) < time:
        _take_next(core, True)
    core.clock = max(core.clock, time)


@part("void(Core, b1)", Core=CORE)
def _take_next(core: Record, moves_clock: bool) -> None:
    due = queue.next_due(core)
    slot = queue.pop(core)
    if slot == NONE:
        return
    if entries.at(core, slot).kind < QUEUED:
        expiry.expire(core, slot)
    else:
        if moves_clock:
            core.clock = max(core.clock, math.ceil(due) if abs(due) < 2**52 else due)
        outcomes.deliver(core, slot)


@inlined
def _votes_needed(core: Record, leap: float) -> float:
    moves, wild = core.pace.moves, abs(leap) > WILD
    if leap > 0 and not wild:
        return 2 if moves >= SETTLED else 1
    if leap < 0 and not wild and moves >= SETTLED:
        return math.inf  # old events are being replayed, and the present will resume
    return min(max(moves, 1) + 1, _MOST_VOTES)


@part("void(Core, f8, i8)", Core=CORE)
def _weigh_leap(core: Record, time: float, key: int) -> None:
    pace, leap = core.pace, time - core.clock
    if core.clock == -math.inf:
        pace.moves = 1
        pace.marks[0] = pace.marks[1] = -math.inf
        pace.reaches[0] = pace.reaches[1] = pace.reach
        _advance(core, time)
        return
    is_leap = abs(leap) > pace.reach
    if pace.votes and not (is_leap and 0.5 < leap / pace.leap < 4):
        _reject_leap(core)
    if not is_leap:
        _follow(core, time)
        return
    if pace.votes == 0 or key == 0 or key != pace.voter:  # one id has only one vote
        pace.votes += 1
    pace.leap = max(pace.leap, leap) if pace.votes > 1 else leap
    pace.voter = key
    if pace.votes >= _votes_needed(core, leap):
        _believe_leap(core)
    elif leap < 0:
        core.counts.out_of_order += 1
        _advance(core, time)
    elif leap > WILD:
        _name_stray(core, time)


@inlined
def _name_stray(core: Record, time: float) -> None:
    core.counts.stray_times += 1
    mail.remark(core, mail.STRAY_TIME, time)


@step
def _end_doubt(core: Record, believed: bool) -> None:
    while core.doubted != NONE:
        slot = core.doubted
        core.doubted = entries.at(core, slot).next
        if believed:
            entries.mark(core, entries.at(core, slot), QUEUED)
        else:
            entries.free(core, slot)
    core.pace.votes, core.pace.voter, core.pace.leap = 0, 0, 0.0


@step
def _reject_leap(core: Record) -> None:
    if 0 < core.pace.leap <= WILD:  # a wilder one was named as it came
        _name_stray(core, core.clock + core.pace.leap)
    _end_doubt(core, False)


@step
def _believe_leap(core: Record) -> None:
    pace, leap = core.pace, core.pace.leap
    if pace.moves == 0 and 0 < leap <= WILD:  # two in a row are the stream's own pace
        pace.reach = STEPS_IN_REACH * leap
    pace.moves = pace.trail_moves = 0
    _end_doubt(core, True)
    if leap > 0:
        _advance(core, core.clock + leap)
    else:
        _set_back(core, core.clock + leap)


@step
def _set_back(core: Record, time: float) -> None:
    """Return the clock to `time`, along with everything that it has stamped since."""
    mail.remark(core, mail.CLOCK_SET_BACK, time)
    pace, core.clock = core.pace, time
    pace.marks[0], pace.marks[1], pace.trail_moves = time, time, 0
    for number in range(core.lane_count):
        lane = lane_at(core, number)
        lane.used_at = min(lane.used_at, time)
        lane.harm.onset_time = min(lane.harm.onset_time, time)
        for buffer in (lane.ring.times, lane.watch.times):
            stamps = floats(buffer)
            for place in range(buffer.size):
                stamps[place] = min(stamps[place], time)
    queue.tidy(core, time + core.max_age)


@part("b1(Core, i8)", Core=CORE)
def flush(core: Record, most: int) -> bool:
    """Learn up to `most` queued labels as if their time had come. Return whether any remain."""
    pace, join = core.pace, core.join
    if pace.votes:  # nothing more is coming to settle it
        if 0 < pace.leap <= WILD:
            _believe_leap(core)
        else:
            _reject_leap(core)
    for _ in range(most):
        if not join.counts[QUEUED]:
            return False
        due = queue.next_due(core)
        leap = due - core.clock
        if leap <= pace.reach or (
            leap <= WILD and _votes_needed(core, leap) <= join.counts[QUEUED]
        ):
            if leap > pace.reach:  # as after any leap, events that agree may set the clock back
                pace.moves = 0
            _take_next(core, True)
        elif leap <= WILD:  # the label is sound, but nothing confirms its time
            _take_next(core, False)
        else:
            _drop_strays(core)
    return True


@step
def _drop_strays(core: Record) -> None:
    """Give up every queued label, since the next is due at a time that cannot be believed."""
    heap = floats(core.join.heap)
    for place in range(0, queue.ITEM * core.join.queued, queue.ITEM):
        slot = queue.slot_of(core, shifted(heap, place))
        if slot != NONE and entries.at(core, slot).kind == QUEUED:
            _name_stray(core, heap[place])
            entries.free(core, slot)
    queue.tidy(core, math.inf)


@inlined
def need_parts() -> None:
    need(_weigh_leap)
    need(_take_next)
