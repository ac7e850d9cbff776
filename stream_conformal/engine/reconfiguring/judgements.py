"""Resets the parts of the tests, alerts and verdicts that depend on a changed setting."""

import numpy as np

from ...jit import compiled
from ...kernel import replay
from ...kernel.layout.sets import LESSON
from ...text import clock
from .. import parts
from ..state import State
from ..targets import Target
from ..totals import DECISION_COUNTS
from .change import Change


def restart(state: State, change: Change) -> list[str]:
    """Change a copy of the old state, and say what that loses."""
    store, lost = state.store, []
    core, lanes, history = store.core, store.lanes, store.core["history"]
    if change.retargets or change.touches("tolerance"):
        lanes["harm"]["harmed"], lanes["harm"]["wealth"] = 0, 0.0
        state.end_episodes(state.groups.keys)
    if change.retargets and history["labels"]:
        last = Target(int(history["labels"]), state.clock[0], change.old.loosest_alpha)
        state.past_targets = [*state.targets, last]
        history["handover"]["serial"] = core["join"]["serial"]
        lanes["figures"]["recent_covered"] = lanes["figures"]["recent_weight"] = 0
        core["alerts"]["missing"] = core["alerts"]["miss_rate"] = 0
        history["run"]["surplus"] = -np.inf  # which ends the run with its block
        parts.forget_slices(store)
        lost.append("Recent coverage and the slices start again, at the new level.")
    if change.touches("max_error"):
        _restart_decisions(state)
        lost += ["Decisions and their counts start again."] * bool(change.old.max_error)
    if change.touches("monitor") and change.old.monitor:
        compiled(replay.restart_watches)(store.address)
        lost.append("The test for a change has lost its evidence.")
    if change.old.monitor and not change.new.monitor:
        now = clock.spell(state.clock[0], state.time_style)
        state.notices.alerts.end_all(int(core["alerts"]["labels"]) if now is None else now)
        store.cores["alerts"] = lanes["habits"] = store.slices["tally"] = 0
        lanes["harm"]["harmed"], lanes["harm"]["wealth"], lanes["incident"]["broken"] = 0, 0.0, 0
        state.end_episodes(state.groups.keys)
        lost.append("Open alerts have ended, and what is usual for the stream is forgotten.")
    return lost


def _restart_decisions(state: State) -> None:
    """Forget what was decided under the old limit, also for predictions that await a label."""
    store = state.store
    compiled(replay.restart_ledgers)(store.address)
    store.cores["ledger"] = 0
    for name in DECISION_COUNTS:
        store.lanes["figures"][name] = 0
        state.groups.retired.pop(name, None)
    lessons = store.entries()[1][:, store.core["lesson_at"] :]
    if lessons.size:
        lessons.view(LESSON)["decided"] = 0
