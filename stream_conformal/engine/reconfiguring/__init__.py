"""Changing a live engine's settings.

The work is done on copies, and the engine takes the result in one move. So a failure changes
nothing, and other threads see the old settings or the new.
"""

import math
from typing import Any

import numpy as np

from ...checkpoint.schema import Saved
from ...jit import compiled
from ...kernel import replay
from ...kernel.join.entries import QUEUED, SPENT
from ...kernel.store import BLANK
from .. import saving, totals, upkeep
from ..intake import Intake
from ..settings import Settings
from ..state import REARRANGING, State
from . import judgements, memos, pool, windows
from .change import Change


def reconfigure(intake: Intake, options: dict[str, Any]) -> list[str]:
    """Apply the options, and return a sentence for each thing that could not be kept."""
    State(Change.of(intake.state.settings, options).new)  # compile before taking the lock
    if not _is_new(intake.state):
        compiled(replay.refill)
    return intake.state.turn(REARRANGING, _reconfigure, intake, options)


def _is_new(state: State) -> bool:
    core = state.store.core
    has_begun = core["history"]["labels"] or core["join"]["serial"] or state.clock[0] > -math.inf
    return not (has_begun or state.groups.numbers or any(core["counts"].item()))


def _restored(settings: Settings, saved: Saved) -> Intake:
    intake = Intake(State(settings))
    saving.restore(intake, saved)
    return intake


def _reconfigure(intake: Intake, options: dict[str, Any]) -> list[str]:
    change = Change.of(intake.state.settings, options)
    if change.old == change.new:
        return []
    if _is_new(intake.state):
        intake.become(State(change.new))
        return []
    change.check(len(intake.state.groups.numbers), intake.state.context.classes.values())
    copy = _restored(change.old, saving.copy_state(intake, {}))
    lost = judgements.restart(copy.state, change)
    scores = windows.read(copy.state)
    _empty(copy.state, change)
    saved = saving.copy_state(copy, {})
    if change.new.method.standardises and not change.restarts:
        pool.relevel(saved, change, scores.values)
    _move_expiries(saved, change, copy.state.clock[0])

    state = _restored(change.new, saved).state
    kept = windows.that_fit(scores, change.new, state.clock[0])
    if not change.keeps_scores:
        kept = kept.where(np.zeros(len(kept.lanes), bool))
    elif change.restarts and change.old.side == "lower":
        kept = kept._replace(values=-kept.values)
    windows.refill(state, kept, change.restarts)
    memos.renew(state, change.restarts)
    if change.rescores:
        upkeep.recalibrate_all(state)
    intake.become(state)
    return _lost_scores(change, len(scores.lanes), len(kept.lanes)) + lost


def _empty(state: State, change: Change) -> None:
    """Give a copy the shape of the new settings, with nothing in its windows."""
    store, numbers = state.store, np.r_[BLANK, windows.leaders(state)]
    compiled(replay.empty)(store.address, store.with_followers(numbers).ravel(), change.restarts)
    memos.reshape(store, State(change.new).store, change)
    windows.relink_followers(store, numbers, change.old.following, change.new.following)
    if change.new.method.standardises:
        pool.start_followers(store, numbers)
    for lanes in state.groups.classes.values():
        store.lanes["level"][[*lanes.values()]] = [*map(change.new.level_of_class, lanes)]
    state.settings = change.new
    kept = totals.cumulative(state)
    state.groups.retired = {name: v for name, v in state.groups.retired.items() if name in kept}


def _move_expiries(saved: Saved, change: Change, now: float) -> None:
    """Count a new `max_age` from when each prediction came, or from now if that is unknown."""
    if change.touches("max_age"):
        old, new = change.old.max_age_ticks, change.new.max_age_ticks
        kinds, dues = saved.columns["entry.kind"], saved.columns["entry.due"]
        waits = (kinds > SPENT) & (kinds < QUEUED)
        came = dues[waits] - old if old < math.inf else now if now > -math.inf else math.inf
        dues[waits] = came + new if new < math.inf else math.inf


def _lost_scores(change: Change, before: int, after: int) -> list[str]:
    if before == after:
        return []
    if change.rescores:
        reason = f"they are {change.old.score.name} scores"
    elif not change.keeps_scores:
        reason = f"{change.old.method.name} keeps them in units of its own"
    else:
        reason = "the new window does not hold them"
    return [f"Dropped {before - after:,} of {before:,} scores, since {reason}."]
