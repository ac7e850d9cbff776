"""Two narrow ways into `single.take`, for a loop that predicts and then at once has the label.

Most of what a call from Python costs is its arguments, so these have few, and take the core's
address as a float, which converts faster than a large integer. A *ticket* is a private id that
`hold` makes up. Neither takes the engine's lock.
"""

import math

from ..jit import entry, prototype
from .intake.event import LABELS, PREDICTS, PRIVATE
from .intake.outcomes import UNLABELLED
from .memory import core_at
from .single import AGAIN, NUMBERED, TAKE, UNLOCKED, need_parts

MET = 4
"""Added to the news if the label met its prediction."""

_TICKETED = PRIVATE | NUMBERED | UNLOCKED


@prototype(TAKE)
def take(
    code: int,
    address: int,
    does: int,
    id: int,
    number: int,
    first: float,
    second: float,
    y: float,
    time: float,
    due: float,
) -> tuple[int, float, float, int, int]:
    raise TypeError("only compiled code can call this")


@entry("Tuple((i8, f8, f8, i8))(f8, i8, f8)")
def hold(place: float, number: int, y_pred: float) -> tuple[int, float, float, int]:
    """Return a ticket, the interval and the state. A ticket of 0 says that nothing was kept.

    Tickets are negative, which leaves the positive numbers to the adapter.
    """
    address = int(place)
    core, none = core_at(address), math.nan
    if not math.isfinite(y_pred):
        return 0, none, none, 0
    need_parts(address, PREDICTS | _TICKETED, 0, none, none, none)
    # One that has been settled is used again, since its place in the index is at hand.
    ticket, core.spare_ticket = core.spare_ticket or ~core.join.serial, 0
    news, lower, upper, state, _ = take(
        core.take, address, PREDICTS | _TICKETED, ticket, number, y_pred, 0.0, none, none, none
    )
    return (0 if news & AGAIN else ticket), lower, upper, state


@entry("i8(f8, i8, f8)")
def settle(place: float, ticket: int, y: float) -> int:
    address = int(place)
    core, none = core_at(address), math.nan
    if not math.isfinite(y):
        return 0
    news, _, _, _, covered = take(
        core.take, address, LABELS | _TICKETED, ticket, 0, 0.0, 0.0, y, none, none
    )
    if covered == UNLABELLED or news & AGAIN:
        return news
    core.spare_ticket = min(ticket, 0)
    return news + MET
