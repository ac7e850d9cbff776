"""Dropping entries that are too old, or for which there is no room."""

import math

from ...jit import inlined, step
from ...jit.pointers import Record
from .. import mail
from ..layout.join import STRATA
from ..memory import reserve
from . import chains, entries, index, queue, sample
from .entries import EARLY, FREE, LENT, NONE, QUEUED, SPENT, WAITING

_SHALLOWEST = -256  # a cut this shallow drops nothing, however old
_AHEAD = 16  # how many slots ahead to prefetch
_REFILLED = 0.75  # the share of `max_pending` that a cut leaves at most


@step
def count_lost(core: Record, entry: Record, kind: int) -> None:
    if kind == EARLY:
        core.counts.unknown_ids += 1
    elif kind >= WAITING:
        entries.home_of(core, entry).figures.expired += 1


@step
def _close_if_empty(core: Record, key: int, content: int, everywhere: bool, kind: int) -> None:
    if chains.drop_spent(core, key, everywhere):
        index.put(core, key, kind, 0, content)
        core.join.closed += kind == index.EXPIRED


@inlined
def _ending(kind: int) -> int:
    """Return what to remember of an id whose last entry was of this kind."""
    if kind == EARLY:
        return index.FORGOTTEN
    return index.EXPIRED if kind == WAITING else index.ANSWERED


@step
def expire(core: Record, slot: int) -> None:
    """Give up an entry that has waited longer than `max_age`."""
    entry = entries.at(core, slot)
    kind = entry.kind
    if kind == WAITING:
        warn(core)
    count_lost(core, entry, kind)
    entries.mark(core, entry, SPENT)
    _close_if_empty(core, entry.key, entry.content, False, _ending(kind))


@inlined
def warn(core: Record) -> None:
    if not core.warned & 1:  # `unclear` has the other bits
        core.warned |= 1
        mail.remark(core, mail.EXPIRING, core.clock)


@inlined
def keep_within_limits(core: Record, spare: int) -> None:
    """Call this after each event that may have added an entry or closed an id."""
    join, limit = core.join, core.max_pending + spare
    crowded = max(join.counts[WAITING] + join.counts[QUEUED], join.counts[EARLY]) > limit
    if crowded or join.serial >= core.sample.review_at or entries.count_dormant(core) > limit:
        _review(core, crowded)
    index.end_era_if_due(core)


@step
def _review(core: Record, crowded: bool) -> None:
    if core.join.serial >= core.sample.review_at:
        core.sample.review_at = core.join.serial + core.max_pending
        sample.fade(core)
        crowded |= core.sample.kept_from[0] == sample.CLOSED  # there may be room again
    if crowded:
        sample.find_horizon(core)
        was_whole = sample.first_used(core) == 0
        sample.cut(core, _depth_that_fits(core))
        if was_whole and sample.first_used(core) > 0:
            mail.remark(core, mail.SAMPLING, core.clock)
    dormant_too = entries.count_dormant(core) > core.max_pending
    if crowded or dormant_too:
        sweep(core, dormant_too)


@step
def _depth_that_fits(core: Record) -> int:
    depths = STRATA - _SHALLOWEST
    counts = reserve(core.spare, 2 * depths)  # of predictions and of early labels, by depth
    for place in range(2 * depths):
        counts[place] = 0.0
    for slot in range(core.join.slots):
        entry = entries.at(core, slot)
        if EARLY <= entry.kind <= QUEUED:
            place = max(0, sample.depth_of(core, entry) - _SHALLOWEST)
            counts[2 * place + (entry.kind == EARLY)] += 1
    predictions = labels = 0.0
    for place in range(depths - 1, -1, -1):
        predictions, labels = predictions + counts[2 * place], labels + counts[2 * place + 1]
        if max(predictions, labels) > math.ceil(_REFILLED * core.max_pending):
            return place + 1 + _SHALLOWEST
    return _SHALLOWEST


@inlined
def _is_dropped(core: Record, entry: Record, dormant_too: bool) -> bool:
    outside = entry.serial < core.sample.kept_from[sample.stratum_of(entry.key)]
    return outside or (dormant_too and entry.kind <= LENT)


@step
def sweep(core: Record, dormant_too: bool) -> None:
    """Drop the entries that their strata no longer keep, and dormant ones if asked. O(slots)."""
    for slot in range(core.join.slots):
        entry = entries.at(core, slot)
        if slot + _AHEAD < core.join.slots:
            index.expect(core, entries.at(core, slot + _AHEAD).key)
        if entry.kind == FREE or entry.kind > QUEUED or not _is_dropped(core, entry, dormant_too):
            continue
        if entry.kind == QUEUED:
            count_lost(core, entry, QUEUED)
            entries.free(core, slot)
        else:
            _sweep_chain(core, entry.key, dormant_too)
    queue.tidy(core, math.inf)


@step
def _sweep_chain(core: Record, key: int, dormant_too: bool) -> None:
    newest = chains.newest_of(core, key)
    content, ending = entries.at(core, newest).content, _ending(entries.at(core, newest).kind)
    if not sample.admits(core, key):  # the sample will show that its label is late
        ending = index.FORGOTTEN
    slot = chains.after(core, NONE, newest)
    while slot != NONE:
        entry = entries.at(core, slot)
        if _is_dropped(core, entry, dormant_too):
            count_lost(core, entry, entry.kind)
            entries.mark(core, entry, SPENT)
        slot = chains.after(core, slot, newest)
    _close_if_empty(core, key, content, True, ending)
