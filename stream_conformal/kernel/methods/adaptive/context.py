"""How a case differs from the usual one: a sum of terms, which all lanes learn together.

There is a term for each column of context, the size of the prediction, the hour and the weekday.
Effects are in a lane's own spreads, so they hold whatever its units are.
"""

import math

from ....jit import inlined, locates, step
from ....jit.pointers import Pointer, Record
from ...memory import address_in, column_at, resize
from ...slices.places import ABSENT
from ..feedback import LOWER, UPPER
from ..numbers import TINY, clip, is_picked, near_exp, towards
from . import gates, surprises, terms
from .gates import EFFECTS, Effects
from .season import HOUR
from .state import PLENTY, SHARED_FLOATS, compares_anchor, memo_of, shared_of
from .terms import COLUMN

NO_EFFECTS = 0.0, 0.0, 0.0, 0.0

_COLUMN_FLOATS = COLUMN.itemsize // 8
_LARGEST_EFFECT = 4.0
_SIZE_WEIGHT = 3.0  # the prediction's term learns faster, since it sums up all the model's inputs


@locates(COLUMN)
def _column(core: Record, place: int) -> int:
    return address_in(core.shared, SHARED_FLOATS + place * _COLUMN_FLOATS, _COLUMN_FLOATS)


@inlined
def width_of(core: Record, values: Pointer) -> int:
    """Count the columns up to a case's last. A table may add columns that only later rows use."""
    width = core.context_width
    while width and values[width - 1] == ABSENT:
        width -= 1
    return width


@inlined
def make_room(core: Record, width: int) -> None:
    """Allocate the shared state for `width` columns. Its address may change."""
    if core.shared.size < SHARED_FLOATS + width * _COLUMN_FLOATS:
        resize(core.shared, SHARED_FLOATS + width * _COLUMN_FLOATS)


@inlined
def applies(core: Record, width: int) -> bool:
    return width > 0 or memo_of(core).time > -math.inf


@inlined
def wants_label(shared: Record) -> bool:
    """Say whether to learn from this label. After `PLENTY`, half are skipped for speed."""
    return shared.model.labels < PLENTY or is_picked(shared.labels, 0.5)


@inlined
def _calendar(time: float) -> tuple[int, int, int]:
    """Return the hour, the weekday and the day."""
    hours = math.floor(time / HOUR)
    day = hours // 24
    return hours - 24 * day, day % 7, day


@inlined
def _size(state: Record, memo: Record) -> float:
    is_known = compares_anchor(state, memo) and state.usual_label > 0
    return memo.anchor / state.usual_label if is_known else math.nan


@step
def effects(core: Record, state: Record, values: Pointer, width: int) -> Effects:
    """Sum a case's terms, and leave its positions in `core.positions`, that of its size last."""
    model, memo, positions = shared_of(core).model, memo_of(core), core.positions
    positions[width] = terms.position_of_number(model.size, _size(state, memo))
    total = terms.added(NO_EFFECTS, model.size, positions[width])
    if memo.time > -math.inf:
        hour, weekday, day = _calendar(memo.time)
        total = terms.added_phase(total, model.hour, hour, day)
        total = terms.added_phase(total, model.weekday, weekday, day)
    for place in range(min(width, (core.shared.size - SHARED_FLOATS) // _COLUMN_FLOATS)):
        value, term = values[place], _column(core, place)
        if value != ABSENT:
            is_category = column_at(core, 1 + place).has_categories and value == value
            positions[place] = value if is_category else terms.position_of_number(term, value)
            total = terms.added(total, term, positions[place])
    most = _LARGEST_EFFECT
    return clip(total[0], most), clip(total[1], most), clip(total[2], most), clip(total[3], most)


@inlined
def note(memo: Record, total: Effects) -> None:
    for effect in range(EFFECTS):
        memo.effects[effect] = total[effect]


@inlined
def _trusted(model: Record, memo: Record, effect: int) -> float:
    return memo.effects[effect] * (1 - model.doubts[effect])


@inlined
def shape(core: Record, state: Record) -> float:
    """Apply the effects to the memo's forecast, in `core.shape`. Return the spread's factor."""
    memo, shaped, model = memo_of(core), core.shape, shared_of(core).model
    widening = near_exp(_trusted(model, memo, 1))
    upper, lower = memo.spreads[UPPER] * widening, memo.spreads[LOWER] * widening
    shift = _trusted(model, memo, 0) * (upper + lower) / 2
    shaped.centre = memo.centre + clip(shift, 2 * state.largest)
    shaped.spreads[UPPER] = upper * near_exp(_trusted(model, memo, 2))
    shaped.spreads[LOWER] = lower * near_exp(_trusted(model, memo, 3))
    return widening


@step
def train(core: Record, state: Record, width: int, now: Effects, score: float) -> None:
    """Learn from the current case. `now` is what `effects` has just returned for it."""
    shared, memo, positions = shared_of(core), memo_of(core), core.positions
    model, spreads = shared.model, core.shape.spreads
    # Wide intervals count for more in the mean width, and so in the fit.
    weight = (spreads[UPPER] + spreads[LOWER]) / (2 * state.usual_error + TINY)
    weight = math.sqrt(min(max(weight, 0.2), 5.0))
    issued = surprises.of_score(core, shared, score)
    # What the terms have learnt since the prediction must not be learnt again.
    left = (
        _review(model, memo, 0, issued[0], weight) - now[0],
        _review(model, memo, 1, issued[1], weight) - now[1],
        _review(model, memo, 2, issued[2], weight) - now[2],
        _review(model, memo, 3, issued[3], weight) - now[3],
    )
    share = 1.0
    if memo.time > -math.inf:
        # Labels with the same time are correlated, so together they count as one.
        rate = 1 / min(model.labels, gates.MEMORY)
        model.crowding = towards(model.crowding, core.clock == model.clock, rate)
        model.clock, share = core.clock, max(1 - model.crowding, 0.0)
        hour, weekday, day = _calendar(memo.time)
        terms.train_phase(model.hour, hour, day, left, weight * share)
        terms.train_phase(model.weekday, weekday, day, left, weight * share)
    share = _SIZE_WEIGHT * max(share, 1 / shared.lanes)
    terms.train(model.size, positions[width], left, weight * share)
    terms.note_number(model.size, _size(state, memo))
    for place in range(width):
        value, term = core.context[place], _column(core, place)
        if value != ABSENT:
            terms.train(term, positions[place], left, weight)
            if not column_at(core, 1 + place).has_categories:
                terms.note_number(term, value)


@inlined
def _review(model: Record, memo: Record, effect: int, surprise: float, weight: float) -> float:
    """Judge an effect as it was issued, and return what the label says that it should have been.

    The gates judge the terms as they are now, which flatters them when labels are late. So this
    also learns how much of each effect to withhold.
    """
    issued, kept = memo.effects[effect], 1 - 1 / gates.MEMORY
    target = surprise + _trusted(model, memo, effect)
    shortfall = kept * model.shortfalls[effect] + weight * issued * (issued - target)
    energy = kept * model.energies[effect] + weight * issued * issued
    model.shortfalls[effect], model.energies[effect] = shortfall, energy
    model.doubts[effect] = min(max((shortfall + 1) / (energy + 1), 0.0), 1.0)  # 1 at first
    # The lane's own centre and spread absorb an effect that all cases share, so it would drift.
    rate = 1 / min(model.labels, surprises.MEMORY)
    model.levels[effect] = towards(model.levels[effect], issued, rate)
    return target - model.levels[effect]
