"""The rules behind alerts. The intake tells them of each prediction and each label, once.

An event only adds to a few sums. The rules are judged once in a block of events, and what they find
goes through the one `budget` to Python. Their state starts as zeros.
"""

from ...jit import inlined, step
from ...jit.pointers import Record
from ..memory import lane_at
from ..scoring import ABSOLUTE, point
from . import arrivals, budget, coverage, errors, groups, pacing, predictions, standing
from .pacing import BLOCK


@inlined
def note_prediction(core: Record, home: Record, first: float, second: float) -> None:
    if not core.watching:
        return
    alerts = core.alerts
    alerts.predictions += 1
    home.habits.predicted_at = alerts.predictions
    predictions.add(alerts, home.habits, point(core, first, second))
    if alerts.predictions % BLOCK == 0:
        _judge_predictions(core)


@inlined
def note_label(core: Record, lane: Record, residual: float, y: float, missed: int) -> None:
    alerts, home = core.alerts, lane_at(core, lane.home)
    habits = home.habits
    if core.formula == ABSOLUTE:
        gross = errors.add_residual(alerts, habits, residual, y)
    else:
        gross = errors.add_score(alerts, habits, abs(residual) if core.directed else residual)
    habits.labels += 1
    alerts.labels += 1
    habits.labelled_at = alerts.labels
    alerts.misses += missed
    if alerts.groups > 1 and missed | gross:
        groups.judge(core, home, missed, gross)
    if alerts.labels % BLOCK == 0:
        _judge_labels(core)


@step
def _judge_labels(core: Record) -> None:
    alerts, time = core.alerts, pacing.now(core)
    if pacing.may_close(alerts, alerts.errors, time):
        worse = errors.judge(core)
        coverage.judge(core, alerts.errors.open > 0 and not worse)
    if alerts.standing.count:
        standing.review(core)
    budget.page_if_due(core)


@step
def _judge_predictions(core: Record) -> None:
    time = pacing.now(core)
    predictions.judge(core, time)
    arrivals.judge(core, time)
    budget.page_if_due(core)
