"""A hash table from keys to chains, which also remembers closed ids, to spot duplicates.

A closed id is kept for one to two *eras*. An era ends when `max_pending` more ids have closed.
"""

from ...jit import inlined, locates, step
from ...jit.pointers import Record, prefetch
from ..chance import derive
from ..layout.join import CELL
from ..memory import address_in, release, resize
from . import entries

UNKNOWN = 0
FORGOTTEN = 1
"""As `UNKNOWN`, but a search must go past it."""
OPEN = 2
"""`link` is the chain's newest entry, and `content` that of its latest duplicate."""
DORMANT = 3
"""As `OPEN`, but nothing in the chain awaits a label. `content` is that of its last label."""
SHORTCUT = 4
"""`link` is one group's entry in a chain. It may be stale, so the reader checks it."""
ANSWERED = 5
"""`content` is the digest of the id's last prediction, and `link` that of its label."""
EXPIRED = 6

_KIND, _ERA, _CONTENT_SHIFT = 7, 8, 4  # the parts of a cell's `mark`
_CELL_FLOATS = CELL.itemsize // 8
_LEAST_CELLS = 256
_FULL, _ROOMY = 0.8, 0.58  # the shares of cells in use before and after a rebuild


@inlined
def _capacity(table: Record) -> int:
    return table.size // _CELL_FLOATS


@locates(CELL)
def _cell(table: Record, place: int) -> int:
    return address_in(table, place * _CELL_FLOATS, _CELL_FLOATS)


@inlined
def _home(table: Record, key: int) -> int:
    return ((key >> 33) + 2**30) * _capacity(table) >> 31


@inlined
def _place(table: Record, key: int) -> int:
    """Return where the key is, or where it would go."""
    place = _home(table, key)
    while _cell(table, place).mark != UNKNOWN and _cell(table, place).key != key:
        place = place + 1 if place + 1 < _capacity(table) else 0
    return place


@inlined
def _find(join: Record, key: int) -> int:
    """Return `_place`. An event asks for the same key several times, and searches once."""
    if key != join.last_key:
        join.last_key, join.last_place = key, _place(join.cells, key)
    return join.last_place


@inlined
def expect_entry(core: Record, key: int) -> None:
    """Start fetching the entry that a key leads to, once its cell has been fetched."""
    link = _cell(core.join.cells, _place(core.join.cells, key)).link
    prefetch(core.join.entries.address + 8 * entries.width(core) * link)


@inlined
def expect(core: Record, key: int) -> None:
    """Start fetching a key's cell, which would otherwise stall its event."""
    prefetch(core.join.cells.address + 8 * _CELL_FLOATS * _home(core.join.cells, key))


@inlined
def get(core: Record, key: int) -> tuple[int, int, int]:
    """Return a key's kind, link and content."""
    cell = _cell(core.join.cells, _find(core.join, key))
    kind = cell.mark & _KIND
    return (UNKNOWN if kind == FORGOTTEN else kind), cell.link, cell.mark >> _CONTENT_SHIFT


@inlined
def put(core: Record, key: int, kind: int, link: int, content: int) -> None:
    make_room(core, 1)
    join = core.join
    cell = _cell(join.cells, _find(join, key))
    join.cells_used += cell.mark == UNKNOWN
    cell.key, cell.link = key, link
    cell.mark = kind | (join.era * _ERA) | (content << _CONTENT_SHIFT)


@inlined
def remember(core: Record, key: int, fact: int) -> None:
    """Record a fact about an id, in a cell of its own. `recalls` finds it."""
    put(core, derive(key, fact), ANSWERED, 0, 0)


@inlined
def forget(core: Record, key: int, fact: int) -> None:
    put(core, derive(key, fact), FORGOTTEN, 0, 0)


@step
def recalls(core: Record, key: int, fact: int) -> bool:
    return get(core, derive(key, fact))[0] != UNKNOWN


@inlined
def shortcut_key(key: int, lane: int) -> int:
    return derive(key, -2 - lane)


@inlined
def make_room(core: Record, more: int) -> None:
    if core.join.cells_used + more > core.join.cells_allowed:
        _rebuild(core, more, False)


@inlined
def end_era_if_due(core: Record) -> None:
    if core.join.closed >= core.max_pending:
        _rebuild(core, 1, True)


@inlined
def _lasts(core: Record, cell: Record, era_ends: bool) -> bool:
    kind = cell.mark & _KIND
    if kind == SHORTCUT:
        entry = entries.at(core, cell.link)
        return entry.kind != entries.FREE and shortcut_key(entry.key, entry.lane) == cell.key
    old = era_ends & (kind >= ANSWERED) & (cell.mark & _ERA != core.join.era * _ERA)
    return (kind > FORGOTTEN) & (not old)


@step
def _rebuild(core: Record, more: int, era_ends: bool) -> None:
    """Move the cells that still matter to a table with room for `more`. O(cells)."""
    join = core.join
    old, new, kept = join.cells, join.next_cells, 0
    for place in range(_capacity(old)):
        kept += _lasts(core, _cell(old, place), era_ends)
    # Leave little spare room for waiting ids, and more for closed ones, whose number is bounded.
    memories = min(kept - (join.slots - join.counts[entries.FREE]), core.max_pending - kept // 2)
    wanted = max(kept + min(more, 1) + max(memories, 0), (kept + more) * 0.83)
    capacity = max(_LEAST_CELLS, int(wanted / _ROOMY))
    if era_ends:  # the next era will need as much room as this one did
        capacity = max(capacity, int(join.cells_used / _FULL) + 64)
    resize(new, capacity * _CELL_FLOATS)
    for place in range(_capacity(old)):
        cell = _cell(old, place)
        if _lasts(core, cell, era_ends):
            copy = _cell(new, _place(new, cell.key))
            copy.key, copy.link, copy.mark = cell.key, cell.link, cell.mark
    release(old)
    old.address, old.size, new.address, new.size = new.address, new.size, 0, 0
    join.cells_used, join.cells_allowed, join.last_key = kept, int(capacity * _FULL), 0
    if era_ends:
        join.era, join.closed = 1 - join.era, 0


@inlined
def count_cells(core: Record) -> int:
    return _capacity(core.join.cells)


@inlined
def cell_at(core: Record, place: int) -> tuple[int, int, int, int, bool]:
    """Return a cell's key, kind, link and content, and whether it is of the present era."""
    cell = _cell(core.join.cells, place)
    present = cell.mark & _ERA == core.join.era * _ERA
    return cell.key, cell.mark & _KIND, cell.link, cell.mark >> _CONTENT_SHIFT, present
