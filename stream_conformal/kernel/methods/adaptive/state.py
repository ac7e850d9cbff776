"""What the adaptive method keeps: for each lane, for all lanes together, and for each prediction.

Errors are in the units of the residual. `anchor` is the prediction in those units, measured from a
label of zero.
"""

from ....jit import locates
from ....jit.pointers import Record
from ...layout.base import FLOAT, record
from .. import ridge
from ..feedback import FEEDBACK
from ..storage import address_of, memo_address

FEATURES, ESTIMATES = 7, 8

STATE = record(
    feedback=FEEDBACK,
    # The centre.
    fit=ridge.layout(FEATURES),
    last=FLOAT,
    before_last=FLOAT,
    fast_mean=FLOAT,
    slow_mean=FLOAT,
    bias=FLOAT,
    last_anchor=FLOAT,
    mean_anchor=FLOAT,
    last_jump=FLOAT,
    largest=FLOAT,
    repeats=FLOAT,  # the share of residuals that equal the one before
    # The spread.
    weights=(FLOAT, (2, ESTIMATES)),
    last_error=FLOAT,
    fast_error=FLOAT,
    medium_error=FLOAT,
    usual_error=FLOAT,
    side_errors=(FLOAT, 2),
    usual_label=FLOAT,
    # Whether a label has ever been below zero.
    signed=FLOAT,
)

SHARED = record(
    labels=FLOAT,
    lessons=FLOAT,  # the labels that have gone into the running means below
    residual=FLOAT,  # the latest residuals of all lanes, less bias, in usual errors
    error=FLOAT,  # and the latest errors
    coefficients=(FLOAT, FEATURES),
    weights=(FLOAT, (2, ESTIMATES)),
    thresholds=(FLOAT, 2),
)

MEMO = record(
    seen=FLOAT,
    warm=FLOAT,  # whether the lane knew enough for the rest to be worth learning from
    anchor=FLOAT,
    bias=FLOAT,
    centre=FLOAT,
    features=(FLOAT, FEATURES),
    estimates=(FLOAT, ESTIMATES + 1),  # the last two are one for each side
    spreads=(FLOAT, 2),
    thresholds=(FLOAT, 2),  # the lane's own order statistics, each measured outwards
)

_STATE_FLOATS, _SHARED_FLOATS = STATE.itemsize // 8, SHARED.itemsize // 8


@locates(STATE)
def state_of(lane: Record) -> int:
    return address_of(lane.method, _STATE_FLOATS)


@locates(SHARED)
def shared_of(core: Record) -> int:
    return address_of(core.shared, _SHARED_FLOATS)


@locates(MEMO)
def memo_of(core: Record) -> int:
    return memo_address(core, 0)
