"""Sums the figures of lanes in one pass, with no copy of them."""

import math

import numpy as np

from ..jit import entry, inlined
from ..jit.pointers import Record, record_at
from . import incident
from .alerts import silence
from .layout.base import FLOAT, INT, record
from .layout.lane import BROKEN, OK
from .memory import core_at, lane_at, level_of
from .watch.bag import WARM_UP
from .window import ring

SUM = (FLOAT, 2)
"""A sum and its rounding error, so that the order in which lanes opened does not show in it."""

TOTALS = record(
    **dict.fromkeys(("labels", "covered", "bounded", "pending", "skipped", "expired"), INT),
    **dict.fromkeys(("decidable", "decisions", "wrong_decisions", "n_alarms", "incidents"), INT),
    **dict.fromkeys(("n_scores", "harmed", "broken", "ok", "silent"), INT),
    **dict.fromkeys(("expected", "total_width", "allowed"), SUM),
    # These four leave out idle groups.
    active_labels=INT,
    **dict.fromkeys(("active_allowed", "recent_covered", "recent_weight"), SUM),
    # The least over the lanes, and then the greatest.
    **dict.fromkeys(("needed", "needed_for_bound"), INT),
    **dict.fromkeys(("error_ratio", "evidence", "used_at"), FLOAT),
)

IS_BROKEN, IS_HARMED, IS_SILENT = 1, 2, 4

_BYTES = TOTALS.itemsize


@inlined
def _add(total: np.ndarray, value: float) -> None:
    """Knuth's two-sum."""
    new = total[0] + value
    part = new - total[0]
    total[1] += (total[0] - (new - part)) + (value - part)
    total[0] = new


@inlined
def _add_figures(core: Record, total: Record, lane: Record, idle_row: int, weighs: bool) -> None:
    figures = lane.figures
    labels = lane.seen + figures.outdated
    allowed = labels * level_of(core, lane).alpha
    total.labels += labels
    total.covered += figures.covered
    total.bounded += figures.bounded
    total.pending += lane.pending
    total.skipped += figures.skipped
    total.expired += figures.expired
    total.decidable += figures.decidable
    total.decisions += figures.decisions
    total.wrong_decisions += figures.wrong_decisions
    _add(total.expected, figures.expected)
    _add(total.total_width, figures.total_width)
    _add(total.allowed, allowed)
    if lane_at(core, lane.home).hour_row > idle_row:
        weight = labels / max(figures.recent_weight, 1e-300) if weighs else 1.0
        total.active_labels += labels
        _add(total.active_allowed, allowed)
        _add(total.recent_covered, weight * figures.recent_covered)
        _add(total.recent_weight, weight * figures.recent_weight)


@inlined
def _add_state(core: Record, total: Record, lane: Record) -> int:
    size = lane.ring.count - ring.count_expired(core, lane, core.clock)
    state = incident.state_with(core, lane, size)
    total.n_scores += size
    total.n_alarms += lane.incident.alarms
    total.incidents += lane.incident.incidents
    total.harmed += lane.harm.harmed
    total.broken += state == BROKEN
    total.ok += state == OK
    for_bound = max(level_of(core, lane).scores_needed - size, 0)
    for_monitor = (WARM_UP - lane.watch.fresh) * (lane.watch.kept == 0) * core.watching
    total.needed = min(total.needed, max(for_bound, for_monitor))
    total.needed_for_bound = min(total.needed_for_bound, for_bound)
    total.error_ratio = max(total.error_ratio, lane.habits.lately)
    total.evidence = max(total.evidence, lane.watch.evidence)
    total.used_at = max(total.used_at, lane.used_at)
    is_silent = silence.is_silent(core.alerts, lane.habits)
    total.silent += is_silent
    return IS_BROKEN * (state == BROKEN) + IS_HARMED * lane.harm.harmed + IS_SILENT * is_silent


@entry("void(i8, given(i8), given(i8), UniTuple(i8, 3), u1[::1], u1[::1])")
def sum_up(
    address: int,
    numbers: np.ndarray,
    starts: np.ndarray,
    how: tuple[int, int, int],
    totals: np.ndarray,
    troubles: np.ndarray,
) -> None:
    """Fill one of `totals` for each run of `numbers`, and flag each lane in `troubles`.

    `how` has the further level that is wanted, or 0; the last row of the history that counts as
    idle; and whether each lane's recent coverage is weighed by its labels.
    """
    core, (level, idle_row, weighs) = core_at(address), how
    for family in range(len(starts) - 1):
        total = record_at(totals.ctypes.data + _BYTES * family, TOTALS)
        total.needed = total.needed_for_bound = 2**62
        total.error_ratio = total.evidence = total.used_at = -math.inf
        for index in range(starts[family], starts[family + 1]):
            number = numbers[index]
            if lane_at(core, number).number != number:  # it is vacant
                continue
            if level_of(core, lane_at(core, number)).follows:
                continue
            for _ in range(level):
                number = lane_at(core, number).follower
            _add_figures(core, total, lane_at(core, number), idle_row, weighs > 0)
            troubles[index] = _add_state(core, total, lane_at(core, number))
