"""The ways into compiled code for one classifier's event. They return news, as `kernel.single`.

A case comes as the `id`s of two `bytes`: its probabilities, and its classes as integers.
"""

import math

import numpy as np

from ...formulas.label_scores import PROBABILITY_SLACK, rounding
from ...jit import entry, inlined
from ...jit.pointers import Record, address_of_bytes, pointer_at
from .. import lane as lanes
from .. import single, tickets
from ..intake import outcomes
from ..intake.event import PREDICTS
from ..intake.outcomes import UNLABELLED
from ..join.keys import NO_ID
from ..memory import core_at, lane_at
from ..single import AGAIN, SUPPLIED, UNLOCKED, WORD
from .answer import answer, content_of, outcome_of
from .case import CLASSES, GIVEN, LANES, MEMBERS, SCORES, floats_in, integers_in, put

FEW_CLASSES = 52
"""The most whose whole answer fits in one integer."""

DECISION_AT, STATE_AT, OPEN_AT = FEW_CLASSES, 58, 60
"""Where its parts start, after a bit for each member. The decision is its column plus 1."""


@inlined
def _load(core: Record, probabilities: int, classes: int, count: int) -> tuple[float, float]:
    """Take a case in hand, and return its least probability and their total."""
    values = pointer_at(address_of_bytes(probabilities), np.float64, 8 * count)
    numbers = pointer_at(address_of_bytes(classes), np.int64, 8 * count)
    given, known = floats_in(core, GIVEN), integers_in(core, CLASSES)
    least = top = total = 0.0
    for column in range(count):
        value = values[column]
        put(given, floats_in(core, SCORES), column, value)
        known[column] = numbers[column]
        least, top = value if value < least else least, value if value > top else top
        total += value
    core.sets.count, core.sets.top = count, top
    return least, total


@entry("Tuple((i8, i8, f8, f8))(i8, i8, i8, i8, i8, i8)")
def issue(
    address: int, does: int, number: int, probabilities: int, classes: int, count: int
) -> tuple[int, int, float, float]:
    """Answer a checked case. Return the news, its state, its content and its top probability."""
    core = single.open_core(address)
    _load(core, probabilities, classes, count)
    state = answer(core, lane_at(core, number), does, integers_in(core, MEMBERS))
    news = single.news_of(core) + AGAIN * (state == lanes.UNSETTLED)
    return news, state, content_of(core), core.sets.top


@entry("UniTuple(i8, 2)(i8, i8, i8, i8, i8, i8, b1, i8)")
def take(
    address: int,
    does: int,
    number: int,
    probabilities: int,
    classes: int,
    count: int,
    is_whole: bool,
    column: int,
) -> tuple[int, int]:
    """Take an event with no id or time and `FEW_CLASSES`, and return news and its answer.

    `column` is that of its label. An event that needs more care changes nothing, and gets `AGAIN`.
    Unless it `PREDICTS`, it is only answered.
    """
    y = none = math.nan
    single.need_parts(address, does, NO_ID, none if column == UNLABELLED else 0.0, none, none)
    if does & UNLOCKED and core_at(address).doing + core_at(address).mail_count:
        return AGAIN, 0
    core = single.open_core(address)
    sets, (least, total) = core.sets, _load(core, probabilities, classes, count)
    is_sound = 1 - rounding(count) <= total or not is_whole
    if not (is_sound and least >= 0 and total <= 1 + rounding(count)):
        return AGAIN, 0
    if sets.top > 1 + PROBABILITY_SLACK:
        return AGAIN, 0
    state = answer(core, lane_at(core, number), does, integers_in(core, MEMBERS))
    if state == lanes.UNSETTLED or core.mail_count:
        return WORD + AGAIN, 0
    packed = (sets.decision + 1) << DECISION_AT | state << STATE_AT | sets.is_open << OPEN_AT
    for member in range(sets.size):
        packed |= 1 << integers_in(core, MEMBERS)[member]
    if not does & PREDICTS:
        return single.news_of(core), packed
    if column != UNLABELLED:
        own = integers_in(core, LANES)[column] if sets.by_class else number
        outcome = outcome_of(core, column, own, integers_in(core, MEMBERS))
        outcomes.supply(core, 0, core.join.serial, own, floats_in(core, SCORES)[column], outcome)
        y = float(integers_in(core, CLASSES)[column])
    does |= SUPPLIED
    news = tickets.take(core.take, address, does, NO_ID, number, 0.0, sets.top, y, none, none)[0]
    return news, packed
