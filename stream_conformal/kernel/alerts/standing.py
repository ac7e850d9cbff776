"""The list of groups and slices that have an open alert, and the review that ends those."""

from ...jit import inlined, step
from ...jit.pointers import Record
from .. import mail
from ..layout.alerts import MAX_STANDING
from ..memory import lane_at, slice_at
from . import budget, tallies
from .budget import GROUP_ERRORS, SLICE_MISSES

IDLE = 20_000  # the engine's labels, after which such an alert ends in any case


@step
def add(core: Record, cause: int, subject: int, tally: Record, labels: int) -> None:
    """Report a tally that has broken. It takes a free place, or else the oldest one's."""
    standing, place = core.alerts.standing, 0
    for other in range(MAX_STANDING):
        is_alike = (standing.causes[other] == SLICE_MISSES) == (cause == SLICE_MISSES)
        if standing.since[other] and is_alike and standing.subjects[other] == subject:
            return  # it is already listed, for its other tally
        if standing.since[other] < standing.since[place]:
            place = other
    if standing.since[place]:
        _end(core, place)
    standing.causes[place], standing.subjects[place] = cause, subject
    standing.since[place] = core.alerts.labels
    standing.count += 1
    budget.tell(core, mail.NAMED, cause, subject, 0.0, 0.0)
    budget.find(core, cause, place, float(tally.misses), float(labels - tally.began))
    budget.page_if_due(core)


@step
def review(core: Record) -> None:
    standing = core.alerts.standing
    for place in range(MAX_STANDING):
        since = standing.since[place]
        if since and not (core.alerts.labels - since < IDLE and _is_broken(core, place)):
            _end(core, place)


@inlined
def _is_broken(core: Record, place: int) -> bool:
    cause, subject = core.alerts.standing.causes[place], core.alerts.standing.subjects[place]
    if cause == SLICE_MISSES:
        part = slice_at(core, subject)
        return _follow(core, place, part.tally, part.labels)
    habits = lane_at(core, subject).habits
    if cause == GROUP_ERRORS:
        return _follow(core, place, habits.gross, habits.labels)
    return _follow(core, place, habits.missed, habits.labels)


@inlined
def _follow(core: Record, place: int, tally: Record, labels: int) -> bool:
    if not tallies.is_broken(core, tally, labels):
        return False
    cause = core.alerts.standing.causes[place]
    budget.revise(core, cause, place, float(tally.misses), float(labels - tally.began))
    return True


@inlined
def follow_slice(core: Record, source: int, target: int) -> None:
    """Keep track of a slice that has moved to another place."""
    standing = core.alerts.standing
    for place in range(MAX_STANDING if standing.count else 0):
        if standing.causes[place] == SLICE_MISSES and standing.subjects[place] == source:
            standing.subjects[place] = target


@inlined
def _end(core: Record, place: int) -> None:
    standing = core.alerts.standing
    budget.end(core, standing.causes[place], place)
    standing.causes[place] = standing.subjects[place] = standing.since[place] = 0
    standing.count -= 1
