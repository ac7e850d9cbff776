"""A label that comes by id: it answers its predictions, repeats itself, or is early or late."""

from ...jit import inlined, part, step
from ...jit.pointers import Record
from ..alerts import arrivals
from ..join import chains, entries, index, keys, sample, unclear
from ..join.entries import EARLY, ECHO, LENT, NONE, REPLACED, SPENT, WAITING
from ..layout.core import CORE
from . import event as events
from .event import PRIVATE
from .outcomes import judge_kept


@inlined
def key_to_answer(core: Record, key: int) -> int:
    """Return a label's key, or that of its id's other spelling if only that one is known."""
    if index.get(core, key)[0] == index.UNKNOWN:
        other = key ^ keys.SPELT
        if index.get(core, other)[0] == index.OPEN:
            return other
    return key


@part("void(Core)", Core=CORE)
def take(core: Record) -> None:
    event = core.event
    key = event.entry.key
    arrivals.note_label_by_id(core)
    kind, link, content = index.get(core, key)
    if kind == index.UNKNOWN:
        key = key_to_answer(core, key)
        kind, link, content = index.get(core, key)
    if kind != index.OPEN and kind != index.DORMANT:
        if not event.does & PRIVATE:
            _take_unmatched(core, kind, link)
        return
    entry = entries.at(core, link)
    if entry.next == link and entry.kind == WAITING and not entry.recurs and not content:
        events.close(core, key, entry.content, events.digest_of(event.y))
        core.join.closed += not event.does & PRIVATE
        judge_kept(core, link, event.y)
        entries.free(core, link)
    elif entry.kind == EARLY or entry.kind == LENT:
        _count_repeat(core, entry.second == event.y)
    elif kind == index.DORMANT:
        _answer_oldest(core, key, link, content)
    elif _is_duplicate(core, key, entry, content):
        _count_repeat(core, True)
        _drop_echoes(core, key, link, content)
    else:
        _answer_chain(core, key, link)


@inlined
def _count_repeat(core: Record, is_same: bool) -> None:
    core.counts.repeated_labels += 1
    core.counts.duplicates += is_same


@step
def _take_unmatched(core: Record, kind: int, last_label: int) -> None:
    event = core.event
    entry, y = event.entry, event.y
    if kind == index.ANSWERED and (y == y or last_label == events.digest_of(y)):
        _count_repeat(core, last_label == events.digest_of(y))
    elif y != y:
        core.counts.skipped += 1
    elif kind == index.EXPIRED or not (
        sample.admits(core, entry.key) and sample.uses(core, entry.key)
    ):
        core.counts.late_labels += 1
    else:
        core.join.serial += 1
        entry.first, entry.second, entry.lane, entry.content = 0.0, y, 0, 0
        for place in range(core.memo_size):  # what an earlier event left would be saved
            core.memo[place] = 0.0
        chains.append(core, events.keep(core, EARLY), NONE, 0)


@inlined
def _content(core: Record) -> int:
    return keys.digest(1, core.event.y, core.event.time)


@inlined
def _is_duplicate(core: Record, key: int, newest: Record, duplicate: int) -> bool:
    """Say whether the label came before, though its id has had a prediction since.

    It did if its prediction has just come again too, or if it has a time that has been seen.
    """
    if duplicate and index.recalls(
        core, key, events.pair(duplicate, events.digest_of(core.event.y))
    ):
        return True
    return core.event.time == core.event.time and index.recalls(core, key, ~_content(core))


@step
def _drop_echoes(core: Record, key: int, newest: int, duplicate: int) -> None:
    slot = chains.after(core, NONE, newest)
    while slot != NONE:
        if entries.at(core, slot).kind == ECHO:
            entries.mark(core, entries.at(core, slot), SPENT)
        slot = chains.after(core, slot, newest)
    if chains.drop_spent(core, key, True):
        events.close(core, key, duplicate, events.digest_of(core.event.y))


@step
def _answer_one(core: Record, key: int, slot: int) -> int:
    """Judge one prediction of a chain, and return its content."""
    content = entries.at(core, slot).content
    judge_kept(core, slot, core.event.y)
    if not core.event.does & PRIVATE:
        events.remember_pair(core, key, content, events.digest_of(core.event.y))
        if core.event.time == core.event.time:
            index.remember(core, key, ~_content(core))
        core.join.closed += 1
    return content


@step
def _answer_chain(core: Record, key: int, newest: int) -> None:
    """Answer each group's prediction, or failing any, each echo."""
    waiting = replaced = echoes = others = 0
    slot = chains.after(core, NONE, newest)
    while slot != NONE:
        entry = entries.at(core, slot)
        waiting += entry.kind == WAITING
        replaced += entry.kind == REPLACED
        echoes += entry.kind == ECHO
        others += entry.lane != entries.at(core, newest).lane
        slot = chains.after(core, slot, newest)
    if not (waiting or echoes):  # what replaced the rest has gone
        _answer_oldest(core, key, newest, NONE)
        return

    # If one group predicted several times, more labels may follow. Then this one was the oldest's,
    # and the rest are for the others in order.
    more_may_come = waiting > 0 and replaced > 0 and others == 0
    in_order = more_may_come and unclear.is_in_order(core, key)
    if in_order:  # the newest goes unanswered, and a copy of it must still be known
        index.remember(core, key, entries.at(core, newest).content)
    oldest, content = True, 0
    slot = chains.after(core, NONE, newest)
    while slot != NONE:
        kind = entries.at(core, slot).kind
        if (oldest and kind == REPLACED) if in_order else kind == (WAITING if waiting else ECHO):
            content = _answer_one(core, key, slot)
        stays = more_may_come and (kind == WAITING or (kind == REPLACED and not oldest))
        oldest &= kind != REPLACED
        entries.mark(core, entries.at(core, slot), REPLACED if stays else SPENT)
        slot = chains.after(core, slot, newest)
    _finish(core, key, content, True)


@step
def _answer_oldest(core: Record, key: int, newest: int, last_label: int) -> None:
    if last_label == _content(core):
        _count_repeat(core, True)
        return
    if last_label != NONE:
        unclear.note_further_label(core, key)
    oldest = chains.after(core, NONE, newest)
    content = _answer_one(core, key, oldest)
    entries.mark(core, entries.at(core, oldest), SPENT)
    _finish(core, key, content, False)


@inlined
def _finish(core: Record, key: int, content: int, everywhere: bool) -> None:
    if chains.drop_spent(core, key, everywhere):
        events.close(core, key, content, events.digest_of(core.event.y))
    else:
        index.put(core, key, index.DORMANT, chains.newest_of(core, key), _content(core))
