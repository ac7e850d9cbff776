"""Events whose scores are worked out in Python: label sets, and scores of the user's own.

The kernel still decides which predictions a label answers. So Python first judges the label
against each one that it might answer, and supplies those outcomes for the kernel to pick from.
All of this runs with the lock held.
"""

import math
from collections.abc import Iterable
from typing import Any

from ..kernel.intake.event import LABELS, PREDICTS, PRIVATE
from ..kernel.intake.outcomes import UNLABELLED
from ..kernel.join.entries import NONE
from ..kernel.join.keys import NO_ID
from ..kernel.single import ARRIVED, NUMBERED, SUPPLIED
from ..kernel.store import BLANK
from .tickets import Outcome
lazy from .intake import Intake

Tickets = Iterable[tuple[int, Any]]
"""Each with the serial number of its prediction, in order."""

_NO_OUTCOME = BLANK, math.nan, math.nan, math.nan, math.nan, b""
_HOLDS, _SETTLES = (does | PRIVATE | NUMBERED for does in (PREDICTS, LABELS))


def predict(
    intake: Intake,
    does: int,
    key: int,
    group: Any,
    prediction: Any,
    y: Any,
    time: float,
    due: float,
    point: float | None,
) -> Any:
    """Do what `Intake.predict` does, for a prediction and label that have been checked."""
    state, scorer, pending = intake.state, intake.scorer, intake.pending
    has_id = key != NO_ID or does & NUMBERED
    lane = state.groups.numbers.get(group) or intake.lane_for(does, key, group, time)
    if time == time and not does & ARRIVED:
        intake.arrive(does, key, time)
    newest = pending.newest(does, key) if has_id else NONE
    earlier = [] if newest == NONE else pending.ticket_of_group(newest, lane)
    early_label = None if newest == NONE else pending.early_label(newest)
    if intake.classifies:
        ticket = scorer.issue(prediction, group, does)
    else:
        ticket = scorer.issue(prediction, group)
        if point is not None and not scorer.score.reads_y_pred:
            ticket.y_pred = point
    if y is not None:
        if earlier:
            _supply_each(intake, earlier, y)
        _supply(intake, len(earlier), pending.next_serial, scorer.judge(ticket, y))
    elif has_id:
        pending.attach(ticket)
        if early_label is not None:
            _supply_early(intake, ticket, early_label)
    event = *scorer.as_numbers(prediction, has_id), intake.label_as_number(y), time, due
    if intake.has_shortcut and y is not None:
        scorer.expect_again(prediction, y)
    _send(intake, does | ARRIVED, key, lane, event)
    is_duplicate = earlier and intake.first_serial[0] >= 0
    return earlier[0][1].answer if is_duplicate else ticket.answer


def observe(
    intake: Intake,
    does: int,
    key: int,
    y: Any,
    time: float,
    due: float,
    tickets: Tickets | None = None,
) -> bool | None:
    """Do what `Intake.observe` does. `tickets`, if given, replace those that are waiting."""
    pending = intake.pending
    if y is not None:
        found = dict(pending.tickets(pending.newest(does, key)) if tickets is None else tickets)
        _supply_each(intake, found.items(), y)  # first, so that a refused label changes nothing
        if tickets is None and time == time and intake.state.settings.max_age is not None:
            # Those predictions may expire as the clock moves, and the label then meets others.
            intake.arrive(does, key, time)
            does, left = does | ARRIVED, dict(pending.tickets(pending.newest(does, key)))
            if not left.keys() <= found.keys():
                _supply_each(intake, left.items(), y)
        if not intake.scorer.compiles:
            pending.attach(y)
    covered = _send(intake, does, key, BLANK, (0.0, 0.0, intake.label_as_number(y), time, due))
    return None if covered == UNLABELLED else covered > 0


def hold(intake: Intake, id: int, y_pred: Any, group: Any) -> Any:
    """Do `predict` for a label set under a new private id, which nothing can be waiting for.

    Return None, with nothing changed, if it needs `predict` itself.
    """
    scorer, pending = intake.scorer, intake.pending
    if (ticket := scorer.offer(y_pred, group)) is None:
        return None
    pending.attach(ticket)
    pending.held = id, pending.next_serial
    event = 0.0, scorer.top[0], math.nan, math.nan, math.nan
    _send(intake, _HOLDS, id, intake.state.groups.numbers[group], event)
    return ticket.answer


def settle(intake: Intake, id: int, y: Any) -> bool | None:
    """Do `observe` for a private id and its label. The last one held needs no search."""
    (held, serial), state, scorer = intake.pending.held, intake.state, intake.scorer
    ticket = state.details.get(serial) if held == id else None
    if ticket is None or ticket.group not in state.groups.numbers:
        return observe(intake, _SETTLES, id, y, math.nan, math.nan)
    _supply(intake, 0, serial, scorer.judge(ticket, y))
    event = 0.0, 0.0, scorer.label_as_number(y), math.nan, math.nan
    covered = _send(intake, _SETTLES, id, BLANK, event)
    return None if covered == UNLABELLED else covered > 0


def _supply_each(intake: Intake, tickets: Tickets, y: Any) -> None:
    for place, (serial, ticket) in enumerate(tickets):
        _supply(intake, place, serial, intake.scorer.judge(ticket, y))


def _supply(intake: Intake, place: int, serial: int, outcome: Outcome) -> None:
    lane, residual, y, lower, upper, memo = outcome
    if memo:
        intake.state.memo[:] = memo
    intake.supply(intake.address, place, serial, lane, residual, y, lower, upper)


def _supply_early(intake: Intake, ticket: Any, y: Any) -> None:
    try:
        outcome = intake.scorer.judge(ticket, y)
    except ValueError as error:  # the label was accepted long ago, and the prediction is sound
        intake.state.notices.unannounced.append(f"Skipped an early label: {error}")
        outcome = _NO_OUTCOME
    _supply(intake, 0, intake.pending.next_serial, outcome)


def _send(intake: Intake, does: int, key: int, lane: int, event: tuple[float, ...]) -> int:
    """Send the event whose outcomes have been supplied, and return whether it was covered."""
    reply = intake.take(intake.address, does | SUPPLIED, key, lane, *event)
    if reply[0]:
        intake.state.hear(reply[0])
    return reply[4]
