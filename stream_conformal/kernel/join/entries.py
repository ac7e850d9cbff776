"""The pool of entries. Each lies in a numbered slot, followed by its method's memo."""

from ...jit import inlined, locates, step
from ...jit.pointers import Pointer, Record, shifted
from ..layout.join import ENTRY
from ..layout.lane import LANE
from ..memory import address_in, floats, lane_address, lane_at, reserve, resize

FREE = 0
SPENT = 1
"""No longer needed, but not yet unlinked from its chain."""
REPLACED = 2
"""A prediction followed by another for the same id and group. It may still get its own label."""
ECHO = 3
"""A copy of a prediction that has had its label. Only a different label can answer it."""
LENT = 4
"""An early label that has answered one group, and may answer others."""
EARLY = 5
"""A label ahead of its prediction."""
WAITING = 6
"""A prediction with no label yet."""
QUEUED = 7
"""An outcome whose label is not due yet."""
DOUBTED = 8
"""An outcome whose time is so far ahead that later events must confirm it."""

NONE = -1
ENTRY_FLOATS = ENTRY.itemsize // 8


@inlined
def width(core: Record) -> int:
    return ENTRY_FLOATS + core.memo_size


@locates(ENTRY)
def at(core: Record, slot: int) -> int:
    return address_in(core.join.entries, slot * width(core), width(core))


@inlined
def _memo(core: Record, slot: int) -> Pointer:
    return shifted(floats(core.join.entries), slot * width(core) + ENTRY_FLOATS)


@inlined
def recall_memo(core: Record, slot: int) -> None:
    """Copy an entry's memo and context to the core record."""
    memo = _memo(core, slot)
    for index in range(core.memo_size):
        core.memo[index] = memo[index]
    for index in range(core.context_width):
        core.context[index] = floats(core.contexts)[slot * core.context_width + index]


@inlined
def recall_further_ends(core: Record, slot: int) -> None:
    memo = _memo(core, slot)
    for index in range(2 * core.further):
        core.further_ends[index] = memo[core.ends_at + index]


@inlined
def make_room(core: Record) -> None:
    """Make sure of a free slot."""
    join = core.join
    if join.free == NONE and join.slots * width(core) == join.entries.size:
        # Grow in small steps, so that a large backlog wastes little memory.
        make_room_for(core, join.slots + join.slots // 16 + 16)


@step
def make_room_for(core: Record, slots: int) -> None:
    if slots * width(core) > core.join.entries.size:
        resize(core.join.entries, slots * width(core))


@step
def _keep_context(core: Record, slot: int) -> None:
    start = slot * core.context_width
    contexts = reserve(core.contexts, start + core.context_width)
    for index in range(core.context_width):
        contexts[start + index] = core.context[index]


@inlined
def add(core: Record, like: Record, kind: int) -> int:
    """Store a copy of `like`, with the core record's memo and context, and return its slot."""
    make_room(core)
    join, slot = core.join, core.join.free
    if slot == NONE:
        slot = join.slots
        join.slots += 1
        join.counts[FREE] += 1
    else:
        join.free = at(core, slot).next
    entry = at(core, slot)
    entry.key, entry.serial, entry.content = like.key, like.serial, like.content
    entry.first, entry.second = like.first, like.second
    entry.lower, entry.upper = like.lower, like.upper
    entry.lane, entry.state, entry.recurs = like.lane, like.state, like.recurs
    entry.label_class = like.label_class
    if core.context_width:
        _keep_context(core, slot)
    memo = _memo(core, slot)
    for index in range(core.memo_size):
        memo[index] = core.memo[index]
    mark(core, entry, kind)
    return slot


@inlined
def mark(core: Record, entry: Record, kind: int) -> None:
    """Change an entry's kind, and the counts that follow from it."""
    core.join.counts[entry.kind] -= 1
    core.join.counts[kind] += 1
    change = (kind >= WAITING) - (entry.kind >= WAITING)
    home_of(core, entry).pending += change
    entry.kind = kind


@inlined
def free(core: Record, slot: int) -> None:
    entry = at(core, slot)
    mark(core, entry, FREE)
    entry.next, core.join.free = core.join.free, slot


@locates(LANE)
def home_of(core: Record, entry: Record) -> int:
    """Find the lane of an entry's group."""
    return lane_address(core, lane_at(core, entry.lane).home)


@inlined
def count_dormant(core: Record) -> int:
    """Count the entries that are kept only in case their id comes again."""
    counts = core.join.counts
    return counts[SPENT] + counts[REPLACED] + counts[ECHO] + counts[LENT]
