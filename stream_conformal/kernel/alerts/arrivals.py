"""Labels that have stopped, or are being lost.

Each prediction adds one to a backlog. Each label takes off a little more than the usual number of
predictions per label, so the backlog grows only while labels are scarcer than usual.

A warm-up in which each label comes with its prediction says nothing of how late live labels
will be. So the first delay after it gets a *trial*: a wait during which nothing is raised.
"""

import math

from ...jit import inlined, step
from ...jit.pointers import Record
from .. import mail
from ..join.entries import EARLY, QUEUED, WAITING
from ..layout.alerts import BLOCK
from . import budget, pacing, runs
from .budget import LOST, STOPPED
from .gauges import UNIT_MEMORY
from .numbers import TINY, greater, lesser

ENOUGH = 0.75  # the backlog stays level when labels come at this share of their usual rate
FEWEST_LOST = 40.0  # labels that must be missing, since rare labels leave long gaps by chance
SHARE_MEMORY = 20_000.0  # the predictions over which the usual rate of labels is measured
TRIAL, TIMED_TRIAL = 2000, 86_400 * pacing.SECOND  # in predictions, or in time if there is any
TRIAL_MARGIN = 1.1
PROMPT_HORIZON = 4  # the `sample` horizon while labels come before the next prediction


@inlined
def note_label_by_id(core: Record) -> None:
    """End the warm-up, now that labels come apart from their predictions.

    `unmatched` ones do not count: an adapter has just predicted for each, as when pretraining.
    """
    alerts = core.alerts
    if not alerts.has_waited and alerts.labels > core.counts.unmatched:
        alerts.has_waited = 1
        if core.join.counts[WAITING] > 1:
            _start_trial(core, pacing.now(core))


@step
def _start_trial(core: Record, time: float) -> None:
    alerts = core.alerts
    if 2 * alerts.labels < BLOCK:  # there was no warm-up
        alerts.has_waited = 1
    elif not alerts.trial_from:
        alerts.trial_from, alerts.trial_start = alerts.predictions, time


@inlined
def _is_on_trial(core: Record, time: float) -> bool:
    """Say whether the first late labels are still awaited."""
    alerts = core.alerts
    if not alerts.has_waited:
        alerts.has_waited = core.sample.horizon > PROMPT_HORIZON
        if alerts.backlog.length == 0 and not alerts.has_waited:
            alerts.trial_from = 0  # labels are keeping up, so save the trial for a real delay
        elif core.join.counts[WAITING] + core.join.counts[QUEUED] > 0:
            _start_trial(core, time)
    if not alerts.trial_from:
        return False
    passed, longest = time - alerts.trial_start, TIMED_TRIAL
    if core.max_age < math.inf:
        longest = greater(longest, core.max_age)
    is_over = passed > longest if passed > 0 else alerts.predictions - alerts.trial_from > TRIAL
    if is_over or core.join.counts[EARLY] > runs.SHORTEST_RUN:  # labels come, but match nothing
        alerts.trial_from, alerts.has_waited = 0, 1
    return alerts.trial_from > 0


@inlined
def judge(core: Record, time: float) -> None:
    alerts, backlog = core.alerts, core.alerts.backlog
    labels = alerts.labels + alerts.outdated - alerts.counted_labels
    alerts.counted_labels += labels
    alerts.share_labels += labels
    alerts.share_predictions += BLOCK
    worth = alerts.share_predictions / (ENOUGH * alerts.share_labels + TINY)
    alerts.gap += BLOCK
    if labels:  # if they make up for the gap, they come in batches, so expect such gaps
        backlog.longest = greater(backlog.longest, lesser(float(alerts.gap), labels * worth))
        alerts.gap = 0
    if backlog.open:  # capped, so that the alert ends soon after a repair
        backlog.length = lesser(backlog.length, backlog.peak)
    backlog.length += BLOCK - labels * worth
    alerts.run_labels += labels
    alerts.run_predictions += BLOCK
    if backlog.length <= 0:
        _clear(core, worth, time)
    elif not backlog.open:
        backlog.peak = greater(backlog.peak, backlog.length)
    if _is_on_trial(core, time):  # accept this backlog, so that only further growth pages
        backlog.longest = greater(backlog.longest, TRIAL_MARGIN * backlog.length / runs.RUN_MARGIN)
    if backlog.open:
        budget.revise(core, STOPPED, 0, float(alerts.gap), 0.0)
        budget.revise(core, LOST, 0, float(alerts.run_labels), float(alerts.run_predictions))
    if not runs.overruns(alerts, backlog, greater(runs.SHORTEST_RUN, FEWEST_LOST * worth), time):
        return
    if 2 * alerts.gap > backlog.length:
        budget.find(core, STOPPED, 0, float(alerts.gap), 0.0)
        if core.sample.horizon <= PROMPT_HORIZON and core.join.counts[WAITING] >= FEWEST_LOST:
            mail.remark(core, mail.FIRST_DELAY, time)
    else:
        budget.find(core, LOST, 0, float(alerts.run_labels), float(alerts.run_predictions))


@inlined
def _clear(core: Record, worth: float, time: float) -> None:
    alerts, backlog = core.alerts, core.alerts.backlog
    if backlog.open:
        budget.end(core, STOPPED, 0)
        budget.end(core, LOST, 0)
    backlog.longest = greater(backlog.longest, backlog.peak)
    backlog.length, backlog.peak, backlog.open, backlog.onset = 0.0, 0.0, 0, time
    alerts.run_labels = alerts.run_predictions = 0
    remembered = max(SHARE_MEMORY, FEWEST_LOST * worth, runs.RUN_MEMORY * backlog.longest)
    if alerts.share_predictions > 2 * remembered and not pacing.too_soon(
        alerts, alerts.halved_at, time, UNIT_MEMORY
    ):
        alerts.share_labels *= 0.5
        alerts.share_predictions *= 0.5
        alerts.halved_at = time
