"""The rules behind alerts. They see each prediction and each label once.

An event only adds to a few sums. The rules run once for each *block* of 16 or more events. What a
rule detects is a *finding*, and `budget` decides whether that pages. A group's `habits` record what
is usual for it, such as its typical error, its *unit*. All state starts as zeros.
"""

from ...jit import inlined, need, part
from ...jit.pointers import Record
from ..layout.alerts import BLOCK
from ..layout.core import CORE
from ..scoring import point
from . import (
    arrivals,
    budget,
    coverage,
    echoes,
    endings,
    errors,
    groups,
    pacing,
    predictions,
    silence,
    standing,
    sums,
)


@inlined
def need_parts(core: Record, events: int) -> None:
    """Load the rules if so many more predictions or labels may complete the first block."""
    if core.watching and core.alerts.predictions + core.alerts.labels + events >= BLOCK:
        need(_judge_predictions)
        need(_judge_labels)


@inlined
def note_prediction(core: Record, home: Record, first: float, second: float) -> None:
    if not core.watching:
        return
    alerts = core.alerts
    alerts.predictions += 1
    home.habits.predicted_at = alerts.predictions
    home.habits.gap += 1
    predictions.add(core, home.habits, point(core, first, second))
    if alerts.predictions % BLOCK == 0:
        _judge_predictions(core)


@inlined
def note_label(core: Record, home: Record, residual: float, y: float, missed: int) -> None:
    alerts, habits = core.alerts, home.habits
    echoes.add(alerts, habits, residual, y)
    silence.note_label(habits)
    gross = errors.add(core, home, residual, y)
    habits.labels += 1
    alerts.labels += 1
    habits.labelled_at = alerts.labels
    alerts.misses += missed
    if alerts.groups > 1 and missed | gross:
        groups.judge(core, home, missed, gross)
    if alerts.labels % BLOCK == 0:
        _judge_labels(core)


@part("void(Core)", Core=CORE)
def _judge_labels(core: Record) -> None:
    alerts, time = core.alerts, pacing.now(core)
    sums.take_fresh(alerts)
    if pacing.may_close(alerts, alerts.errors, time):
        worse = errors.judge(core)
        coverage.judge(core, alerts.errors.open > 0 and not worse)
    echoes.judge(core, time)
    if alerts.standing.count:
        standing.review(core)
    if alerts.endings.is_open:
        endings.review(core)
    budget.page_if_due(core)


@part("void(Core)", Core=CORE)
def _judge_predictions(core: Record) -> None:
    time = pacing.now(core)
    predictions.judge(core, time)
    arrivals.judge(core, time)
    budget.page_if_due(core)


RULES = _judge_predictions, _judge_labels
