"""What the adaptive method keeps: for each lane, for all lanes together, and for each prediction.

Errors are in the units of the residual. `anchor` is the prediction in those units, measured from a
label of zero. State is allocated by the first label, so that a prediction never changes it.
"""

import math

from ....jit import inlined, locates
from ....jit.pointers import Record
from ...layout.base import FLOAT, record
from ...layout.lane import MAX_FURTHER
from ...memory import address_in
from .. import ridge
from ..feedback import FEEDBACK
from ..storage import memo_address
from .gates import EFFECTS
from .terms import MODEL

FEATURES, ESTIMATES, RATIO_BINS = 9, 8, 64
PLENTY = 20_000.0  # after this many labels, the shared state learns from only a sample

STATE = record(
    feedback=FEEDBACK,
    began=FLOAT,  # its count of labels at its last restart
    calm=FLOAT,  # how many labels in a row have changed far less than its usual error
    # The centre.
    fit=ridge.layout(FEATURES),
    last=FLOAT,
    before_last=FLOAT,
    fast_mean=FLOAT,
    slow_mean=FLOAT,
    bias=FLOAT,
    last_anchor=FLOAT,
    mean_anchor=FLOAT,
    unanchored=FLOAT,  # the labels since `began` that had no anchor
    last_jump=FLOAT,
    largest=FLOAT,
    repeats=FLOAT,  # the share of residuals that equal the one before
    # The spread, less the effect of context.
    weights=(FLOAT, (2, ESTIMATES)),
    last_error=FLOAT,
    fast_error=FLOAT,
    medium_error=FLOAT,
    usual_error=FLOAT,
    side_errors=(FLOAT, 2),
    usual_label=FLOAT,
    last_widening=FLOAT,  # by how much context multiplied the last spread, less 1
    # Whether a label has ever been below zero.
    signed=FLOAT,
)
"""A forecast's lane keeps its `season` after this. A follower uses only `feedback`."""

SHARED = record(
    labels=FLOAT,
    lanes=FLOAT,  # that have had a label, up to a limit
    newest=FLOAT,  # the salt of the last of them to start
    signed=FLOAT,
    lessons=FLOAT,  # the labels that have gone into the running means below
    residual=FLOAT,  # the latest residuals of all lanes, less bias, in usual errors
    error=FLOAT,  # and the latest errors
    fit=ridge.layout(FEATURES),
    weights=(FLOAT, (2, ESTIMATES)),
    scores=FLOAT,  # that have moved the pool's thresholds
    offsets=(FLOAT, (1 + MAX_FURTHER, 2)),  # of those from the normal ones, by level and tail
    model=MODEL,
    ratios=(FLOAT, RATIO_BINS),  # the lanes, by their second residual over their first
)
"""A `terms.COLUMN` follows for each column of context, up to the last that a label has had."""

MEMO = record(
    seen=FLOAT,
    time=FLOAT,  # the time that the prediction is for
    anchor=FLOAT,
    is_unanchored=FLOAT,  # set if the anchor is unknown: under some scores, or in a replay
    bias=FLOAT,
    centre=FLOAT,  # this and the spreads leave out the effect of context
    features=(FLOAT, FEATURES),
    estimates=(FLOAT, ESTIMATES + 1),  # the last two are one for each side
    spreads=(FLOAT, 2),
    effects=(FLOAT, EFFECTS),
)

STATE_FLOATS, SHARED_FLOATS, MEMO_FLOATS = (each.itemsize // 8 for each in (STATE, SHARED, MEMO))


@locates(STATE)
def state_of(lane: Record) -> int:
    return address_in(lane.method, 0, STATE_FLOATS)


@locates(SHARED)
def shared_of(core: Record) -> int:
    return address_in(core.shared, 0, SHARED_FLOATS)


@locates(MEMO)
def memo_of(core: Record) -> int:
    return memo_address(core, 0)


@inlined
def has_learnt(lane: Record) -> bool:
    return lane.method.size > 0 and state_of(lane).feedback.labels > 0


@inlined
def pace_of(state: Record) -> float:
    """Return the factor on learning rates, which is smaller the later that labels come."""
    return 1 / math.sqrt(1 + state.feedback.lag)


@inlined
def compares_anchor(state: Record, memo: Record) -> bool:
    """Say whether a prediction has an anchor, and the lane has had others to compare it with."""
    return not memo.is_unanchored and age_of(state) > state.unanchored


@inlined
def age_of(state: Record) -> float:
    """Return the number of labels behind the lane's running means."""
    return state.feedback.labels - state.began
