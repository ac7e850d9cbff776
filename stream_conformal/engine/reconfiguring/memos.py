"""Converts the memo of each waiting prediction to new settings."""

import numpy as np

from ...jit import compiled
from ...kernel import replay
from ...kernel.store import Store
from ..state import State
from ..tickets import IntervalTicket, SetTicket
from .change import Change


def reshape(store: Store, target: Store, change: Change) -> None:
    """Lay the memos out as `target` does, keeping each part that still has a meaning.

    A further level's ends are NaN where it gave no answer, and then it counts no label.
    """
    entries, old = (part.copy() for part in store.entries())
    new = np.zeros((len(entries), target.core["memo_size"]))
    own, further = int(target.core["ends_at"]), target.further
    new[:, own : own + 2 * further] = np.nan
    if not change.restarts:
        new[:, :own] = old[:, :own]
        before, after, each = (
            change.old.following,
            change.new.following,
            change.new.method.memo_sizes()[1],
        )
        for alpha in {*before} & {*after}:
            was, now = before.index(alpha), after.index(alpha)
            new[:, own + 2 * now :][:, :2] = old[:, own + 2 * was :][:, :2]
            was, now = store.levels["memo_at"][1 + was], target.levels["memo_at"][1 + now]
            new[:, now : now + each] = old[:, was : was + each]
    lesson = old[:, store.core["lesson_at"] :]
    if lesson.size and target.core["lesson_at"] < new.shape[1]:
        new[:, target.core["lesson_at"] :] = lesson
    compiled(replay.drop_entries)(store.address)
    store.core["memo_size"] = new.shape[1]
    if len(entries):
        kept, memos = store.make_entries(len(entries))
        kept[...], memos[...] = entries, new


def renew(state: State, restarts: bool) -> None:
    """Give each waiting prediction the memo that the new method would write for it now."""
    if restarts and state.store.core["ends_at"]:
        compiled(replay.renew_memos)(state.store.address)
    entries, memos = state.store.entries()
    slots = (
        dict(zip(entries["serial"].tolist(), range(len(entries)), strict=True))
        if state.details
        else {}
    )
    for serial, ticket in state.details.items():
        memo = memos[slots[serial]][: state.store.core["lesson_at"]].tobytes()
        if isinstance(ticket, IntervalTicket):
            ticket.memo = memo
        elif isinstance(ticket, SetTicket) and restarts:
            ticket.memos = {None: memo} if memo else {}
