"""A prediction that has an id or a label that is not due: new, a duplicate, or its id's next."""

import math

from ...jit import inlined, step
from ...jit.pointers import Record
from .. import alerts
from ..chance import derive
from ..join import chains, entries, index, keys, sample, unclear
from ..join.entries import EARLY, ECHO, LENT, NONE, REPLACED, SPENT, WAITING
from ..memory import lane_at
from . import event as events
from .event import LABELS, PRIVATE, REVISES
from .outcomes import judge, judge_kept


@inlined
def take(core: Record, lane: Record) -> None:
    event = core.event
    entry, y, due = event.entry, event.y, event.due
    labelled = y == y or due == due
    if entry.key == keys.NO_ID:
        events.note_unnamed(core, lane, event.does, entry.first, entry.second)
        if not (labelled or event.does & LABELS):
            return
    core.join.serial += 1
    if entry.key == keys.NO_ID:
        if due < math.inf:  # waiting labels are sampled by key, so it needs one
            entry.key = keys.of_number(entry.serial, keys.UNNAMED)
        judge(core, entry, y, True)
        return
    if event.does & PRIVATE:
        entry.content = 0
    else:
        entry.content = keys.of_prediction(lane.salt, event.time, entry.first, entry.second)
    kind, link, content = index.get(core, entry.key)
    if labelled and (y != y or due == math.inf):  # a later copy of the row may have the label
        _note_new(core)
        judge(core, entry, y, True)
    elif kind != index.UNKNOWN:
        _take_known_id(core, kind, link, content, labelled)
    elif labelled:
        _answer(core, y, NONE)
    else:
        _note_new(core)
        _hold(core, NONE, 0)


@step
def _note_new(core: Record) -> None:
    """Count a prediction that neither repeats nor revises another."""
    entry = core.event.entry
    home = lane_at(core, entry.lane)
    alerts.note_prediction(core, home, entry.first, entry.second)
    home.issued += core.sets.randomised


@inlined
def _hold(core: Record, newest: int, duplicate: int) -> None:
    entry = core.event.entry
    if core.event.does & PRIVATE or sample.admits(core, entry.key):
        chains.append(core, events.keep(core, WAITING), newest, duplicate)
    else:
        entries.home_of(core, entry).figures.expired += 1


@step
def _answer(core: Record, y: float, newest: int) -> None:
    """Judge the event's own prediction, which never has to wait."""
    _note_new(core)
    entry = core.event.entry
    if newest == NONE:
        events.close(core, entry.key, entry.content, events.digest_of(y))
    else:
        events.remember_pair(core, entry.key, entry.content, events.digest_of(y))
    core.join.closed += 1
    judge(core, entry, y, True)


@step
def _take_known_id(core: Record, kind: int, link: int, content: int, labelled: bool) -> None:
    event = core.event
    entry, key = event.entry, event.entry.key
    entry.recurs = 1
    if kind >= index.ANSWERED:
        if labelled and content == entry.content and link == events.digest_of(event.y):
            _count_duplicate(core)
            return
        events.remember_pair(core, key, content, link)  # its cell is about to be used again
        link, content = NONE, 0
    elif entries.at(core, link).kind == EARLY or entries.at(core, link).kind == LENT:
        if _meet_early_label(core, link, labelled):
            return
        link = NONE
    elif kind == index.DORMANT:
        content = 0
        if not index.recalls(core, key, entry.content):  # the id has moved on
            unclear.note_leftovers(core, key)
            chains.drop_all(core, link)
            index.put(core, key, index.FORGOTTEN, 0, 0)
            link = NONE

    own = chains.entry_of_group(core, key, link, entry.lane)
    if labelled:
        _take_row(core, link, own)
    else:
        _take_prediction(core, link, own, content, kind != index.OPEN)


@inlined
def _is_outstanding(core: Record, own: int) -> bool:
    """Say whether the event repeats its group's waiting prediction, and if so give its answer."""
    if own == NONE:
        return False
    first, entry = entries.at(core, own), core.event.entry
    if first.kind != WAITING or first.content != entry.content:
        return False
    entry.lower, entry.upper, entry.state = first.lower, first.upper, first.state
    core.event.first_serial = first.serial
    entries.recall_further_ends(core, own)
    return True


@step
def _count_duplicate(core: Record) -> None:
    event = core.event
    core.counts.duplicates += 1
    core.counts.repeated_ids += 1
    if event.y == event.y:
        judge(core, event.entry, event.y, False)


@step
def _take_row(core: Record, newest: int, own: int) -> None:
    """Take a prediction that brings its own label."""
    entry, y = core.event.entry, core.event.y
    key, content, label = entry.key, entry.content, events.digest_of(y)
    if _is_outstanding(core, own):
        judge_kept(core, own, y)
        entries.mark(core, entries.at(core, own), SPENT)
        core.join.closed += 1
        if chains.drop_spent(core, key, False):
            events.close(core, key, content, label)
        else:
            events.remember_pair(core, key, content, label)
    elif index.recalls(core, key, events.pair(content, label)):
        _count_duplicate(core)
    else:
        _answer(core, y, newest)


@step
def _take_prediction(core: Record, newest: int, own: int, duplicate: int, was_closed: bool) -> None:
    entry, does = core.event.entry, core.event.does
    key, content = entry.key, entry.content
    is_waiting = own != NONE and entries.at(core, own).kind == WAITING
    if does & (REVISES | PRIVATE) and is_waiting:
        entries.mark(core, entries.at(core, own), SPENT)
        _hold(core, newest, duplicate)
    elif _is_outstanding(core, own):
        _count_duplicate(core)
    elif index.recalls(core, key, content):
        if not does & REVISES:
            _count_duplicate(core)
        if is_waiting:
            index.put(core, key, index.OPEN, newest, content)
            return
        if own != NONE:
            entries.mark(core, entries.at(core, own), SPENT)
        chains.append(core, events.keep(core, ECHO), newest, content)
    else:
        core.counts.repeated_ids += is_waiting or was_closed
        if was_closed:
            unclear.note_closed_id(core, entries.home_of(core, entry))
        if own != NONE:
            earlier = entries.at(core, own)
            entries.mark(core, earlier, REPLACED if is_waiting else SPENT)
            index.remember(core, key, earlier.content)
            core.join.closed += 1
        _note_new(core)
        _hold(core, newest, duplicate)


@step
def _meet_early_label(core: Record, slot: int, labelled: bool) -> bool:
    """Give the prediction the label that came first. Return False if the id has moved on."""
    entry, label = core.event.entry, entries.at(core, slot)
    key, content, y = entry.key, entry.content, label.second
    served = derive(lane_at(core, entry.lane).salt, -1)
    if label.kind == LENT and not labelled and index.recalls(core, key, content):
        if not core.event.does & REVISES:
            _count_duplicate(core)
        return True
    if labelled or (label.kind == LENT and index.recalls(core, key, served)):
        core.counts.repeated_labels += label.kind == EARLY
        entries.free(core, slot)
        index.put(core, key, index.FORGOTTEN, 0, 0)
        return False
    core.counts.early_labels += label.kind == EARLY
    sample.note_delay(core, label.serial)
    entries.mark(core, label, LENT)
    index.remember(core, key, served)
    _answer(core, y, slot)
    return True
