"""Limits how often the engine pages: a finding pages, joins the last alert, or waits its turn."""

from ...jit import inlined, step
from ...jit.pointers import Record
from .. import mail
from ..layout.alerts import CAUSES
from . import pacing

ERRORS, COVERAGE, SHIFTED, FROZEN, STOPPED, LOST = range(6)
GROUP_MISSES, GROUP_ERRORS, SLICE_MISSES = range(6, 9)
OUTSIDE, ENDINGS, ECHOES = range(9, CAUSES)
"""The causes of findings."""

SAME_INCIDENT = 384  # events; what is found this soon after a page joins it
SAME_LOCAL_INCIDENT = 128  # the same for a group or slice, whose rule discounts shared trouble
STOPPED_CLOCK = 4096  # events with one time, after which a page stops waiting for the clock
QUIET = 900 * pacing.SECOND  # a page that is due this soon after another waits
REVISION = 1.05  # a lasting finding's figures are updated when it is this many times as bad


@inlined
def _is_local(cause: int) -> bool:
    return GROUP_MISSES <= cause <= SLICE_MISSES


@inlined
def _badness(cause: int, amount: float, other: float) -> float:
    return 1 - amount if cause == COVERAGE else other if cause == LOST else amount


@inlined
def _line(cause: int, subject: int) -> int:
    return CAUSES + subject if _is_local(cause) else cause


@step
def tell(core: Record, kind: float, cause: int, subject: int, amount: float, other: float) -> None:
    report = mail.new_report(core)
    report.kind, report.cause, report.subject = kind, cause, subject
    report.amount, report.other = amount, other
    report.time, report.labels = core.clock, core.alerts.labels
    report.predictions = core.alerts.predictions
    if kind != mail.NAMED and kind != mail.PAGED:
        core.alerts.told[_line(cause, subject)] = _badness(cause, amount, other)


@inlined
def revise(core: Record, cause: int, subject: int, amount: float, other: float) -> None:
    """Update a lasting finding's figures if it has worsened, so that they show its worst."""
    if _badness(cause, amount, other) > REVISION * core.alerts.told[_line(cause, subject)]:
        tell(core, mail.REVISED, cause, subject, amount, other)


@step
def find(core: Record, cause: int, subject: int, amount: float, other: float) -> None:
    """Report a finding, and have it page unless it belongs to the last page's incident."""
    alerts = core.alerts
    events = alerts.labels - alerts.paged_labels
    if SHIFTED <= cause <= LOST or cause == OUTSIDE:
        events = alerts.predictions - alerts.paged_predictions
    enough = SAME_LOCAL_INCIDENT if _is_local(cause) else SAME_INCIDENT
    is_new = not alerts.waiting and (alerts.pages == 0 or events >= enough)
    alerts.waiting |= is_new
    tell(core, mail.OPENED if is_new else mail.JOINED, cause, subject, amount, other)


@inlined
def end(core: Record, cause: int, subject: int) -> None:
    tell(core, mail.ENDED, cause, subject, 0.0, 0.0)


@inlined
def page_if_due(core: Record) -> None:
    if core.alerts.waiting:
        _page(core)


@step
def _page(core: Record) -> None:
    alerts, time = core.alerts, pacing.now(core)
    events = max(alerts.labels - alerts.paged_labels, alerts.predictions - alerts.paged_predictions)
    is_stopped = time == alerts.paged_at and events >= STOPPED_CLOCK
    if alerts.pages and 0 <= time - alerts.paged_at < QUIET and not is_stopped:
        return
    alerts.pages += 1
    alerts.waiting, alerts.paged_at = 0, time
    alerts.paged_labels, alerts.paged_predictions = alerts.labels, alerts.predictions
    tell(core, mail.PAGED, 0, 0, 0.0, 0.0)
