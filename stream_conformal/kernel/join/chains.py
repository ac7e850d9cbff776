"""The entries that share an id, as a ring in order of arrival: the newest links to the oldest."""

from ...jit import inlined, step
from ...jit.pointers import Record
from . import entries, index
from .entries import ECHO, NONE, SPENT, WAITING


@inlined
def newest_of(core: Record, key: int) -> int:
    kind, link, _ = index.get(core, key)
    return link if kind == index.OPEN or kind == index.DORMANT else NONE


@inlined
def after(core: Record, slot: int, newest: int) -> int:
    """Return the entry after `slot`, or `NONE` at the end. The entry after `NONE` is the oldest."""
    if slot == newest:
        return NONE
    return entries.at(core, newest if slot == NONE else slot).next


@inlined
def append(core: Record, slot: int, newest: int, duplicate: int) -> None:
    """Make an entry the newest of its id's chain, or start the chain with it."""
    entry = entries.at(core, slot)
    entry.next = slot
    if newest != NONE:
        before = entries.at(core, newest)
        entry.next, before.next = before.next, slot
        if before.lane != entry.lane:
            index.put(core, index.shortcut_key(entry.key, before.lane), index.SHORTCUT, newest, 0)
    index.put(core, entry.key, index.OPEN, slot, duplicate)


@step
def entry_of_group(core: Record, key: int, newest: int, lane: int) -> int:
    """Return the group's outstanding prediction or echo in a chain, or `NONE`. O(1)."""
    slot = newest
    if slot != NONE and entries.at(core, slot).lane != lane:
        kind, link, _ = index.get(core, index.shortcut_key(key, lane))
        slot = link if kind == index.SHORTCUT else NONE
    if slot == NONE:
        return NONE
    entry = entries.at(core, slot)
    is_own = entry.key == key and entry.lane == lane
    return slot if is_own and (entry.kind == WAITING or entry.kind == ECHO) else NONE


@step
def drop_spent(core: Record, key: int, everywhere: bool) -> bool:
    """Free the spent entries at a chain's old end, or all of them. Return whether none is left.

    If so, the caller must update the id's cell in the index.
    """
    kind, newest, content = index.get(core, key)
    last_kept, slot = newest, after(core, NONE, newest)
    kept_any = False
    while slot != NONE:
        entry, following = entries.at(core, slot), after(core, slot, newest)
        if entry.kind == SPENT:
            entries.at(core, last_kept).next = entry.next
            entries.free(core, slot)
        elif not everywhere:
            return False
        else:
            last_kept, kept_any = slot, True
        slot = following
    if kept_any and last_kept != newest:
        index.put(core, key, kind, last_kept, content)
    return not kept_any


@step
def drop_all(core: Record, newest: int) -> None:
    slot = after(core, NONE, newest)
    while slot != NONE:
        following = after(core, slot, newest)
        entries.free(core, slot)
        slot = following
