"""Entry points that read, save or restore what is waiting in the join."""

import math

import numpy as np

from ..jit import entry
from ..jit.pointers import shifted
from .intake import labels
from .intake.event import PREDICTS
from .join import chains, entries, expiry, index, queue, unclear
from .join.entries import DOUBTED, FREE, NONE, QUEUED, WAITING
from .memory import core_at, floats
from .single import key_of


@entry("i8(i8, i8, i8)")
def newest(address: int, does: int, id: int) -> int:
    """Return the slot of the newest entry in the chain that an event would meet, or `NONE`."""
    core, key = core_at(address), key_of(does, id)
    if not index.count_cells(core):
        return NONE
    return chains.newest_of(core, key if does & PREDICTS else labels.key_to_answer(core, key))


@entry("b1(i8, i8)")
def is_dormant(address: int, slot: int) -> bool:
    core = core_at(address)
    return index.get(core, entries.at(core, slot).key)[0] == index.DORMANT


@entry("b1(i8, i8)")
def is_in_order(address: int, slot: int) -> bool:
    core = core_at(address)
    return unclear.is_in_order(core, entries.at(core, slot).key)


@entry("i8(i8, i8, i8)")
def entry_of_group(address: int, slot: int, lane: int) -> int:
    core = core_at(address)
    return chains.entry_of_group(core, entries.at(core, slot).key, slot, lane)


@entry("Tuple((i8, i8, i8, i8, i8, f8, f8, f8, f8))(i8, i8)")
def read(address: int, slot: int) -> tuple[int, int, int, int, int, float, float, float, float]:
    """Return an entry's link, kind, serial, lane, state, prediction and ends; and load its memo."""
    core = core_at(address)
    entries.recall_memo(core, slot)
    e = entries.at(core, slot)
    return e.next, e.kind, e.serial, e.lane, e.state, e.first, e.second, e.lower, e.upper


@entry("void(i8, i8, b1)")
def withdraw(address: int, slot: int, expired: bool) -> None:
    """Drop a private id's one prediction."""
    core = core_at(address)
    entry = entries.at(core, slot)
    index.put(core, entry.key, index.FORGOTTEN, 0, 0)
    entries.home_of(core, entry).figures.expired += expired and entry.kind == WAITING
    entries.free(core, slot)


@entry("void(i8)")
def drop_dormant(address: int) -> None:
    core = core_at(address)
    if entries.count_dormant(core):
        expiry.sweep(core, True)


@entry("i8(i8, f8[::1], i1[::1], i4[::1], i8[::1], i8[::1])")
def describe(
    address: int,
    dues: np.ndarray,
    kinds: np.ndarray,
    contents: np.ndarray,
    keys: np.ndarray,
    memories: np.ndarray,
) -> int:
    """Write out the queue and the index, and return the number of closed cells.

    `dues` gets each slot's time in the queue. If the slot is the newest of a chain, `kinds` and
    `contents` get that chain's cell. `keys` and `memories` list the closed cells in order of key,
    each packed as its link, content, whether it expired, and its era.
    """
    core = core_at(address)
    for place in range(core.join.queued):
        item = shifted(floats(core.join.heap), queue.ITEM * place)
        slot = queue.slot_of(core, item)
        if slot != NONE:
            dues[slot] = item[0]
    count = 0
    for place in range(index.count_cells(core)):
        key, kind, link, content, present = index.cell_at(core, place)
        if kind == index.OPEN or kind == index.DORMANT:
            kinds[link], contents[link] = kind, content
        elif kind >= index.ANSWERED:
            # An insertion sort, since the cells are almost in order already.
            into = count
            while into > 0 and keys[into - 1] > key:
                keys[into], memories[into] = keys[into - 1], memories[into - 1]
                into -= 1
            keys[into] = key
            memories[into] = (link << 32) | (content << 2) | 2 * (kind == index.EXPIRED) | present
            count += 1
    return count


@entry("void(i8, given(f8), given(i1), given(i4), given(i8), given(i8))")
def restore(
    address: int,
    dues: np.ndarray,
    kinds: np.ndarray,
    contents: np.ndarray,
    keys: np.ndarray,
    memories: np.ndarray,
) -> None:
    """Undo `describe`, for entries that have been laid in their slots in order of arrival."""
    core = core_at(address)
    join = core.join
    index.make_room(core, len(keys) + len(dues))
    for place in range(len(keys)):
        memory = memories[place]
        join.era = memory & 1
        kind = index.EXPIRED if memory & 2 else index.ANSWERED
        index.put(core, keys[place], kind, memory >> 32, (memory & 0xFFFFFFFF) >> 2)
    join.era, join.counts[FREE] = 1, len(dues)
    for slot in range(len(dues)):
        entry = entries.at(core, slot)
        kind, entry.kind = entry.kind, FREE
        entries.mark(core, entry, kind)
        if kind == DOUBTED:
            entry.next, core.doubted = core.doubted, slot
        elif kind != QUEUED:
            chains.append(core, slot, chains.newest_of(core, entry.key), 0)
            if kinds[slot]:
                index.put(core, entry.key, kinds[slot] + 0, slot, contents[slot] + 0)
    for slot in range(len(dues)):
        if dues[slot] < math.inf:
            queue.push(core, slot, dues[slot])
