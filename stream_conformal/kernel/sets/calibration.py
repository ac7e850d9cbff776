"""A map from the model's probabilities to calibrated ones, learnt online.

The *slow* stage is `curve`, then a bias for each class and a pull from each likely class on each
other. The *fast* stage adds a passing bias, for labels that come in runs. The answer moves from the
model's own probabilities towards each stage only as far as that would have helped the answers that
were issued, so neither a calibrated model nor late labels can make it much worse.
"""

import math

from ...formulas.label_scores import sort_likeliest_first
from ...jit import inlined, step
from ...jit.pointers import Record
from ..layout.sets import LEADING, LESSON
from . import curve, weights
from .case import CALIBRATED, CLASSES, GIVEN, ORDER, TIES, advice_of, floats_in, integers_in
from .weights import OWN, PASSING

REST = 0.0
"""The class that stands for those past `LEADING`, and for any that the model left out."""

_LESSON_FLOATS = LESSON.itemsize // 8
_WHOLE = 0.985  # probabilities that add up to this leave no rest
_LIKELY = 0.003  # a less likely class pulls on no other
_BIAS_DOUBT, _PULL_DOUBT, _DRIFT = 0.1, 20.0, 1e-5  # prior variances, and their share added a label
_PASSING_RATE, _PASSING_FADE = 0.15, 0.005
_SLOW_MEMORY, _FAST_MEMORY = 2000, 1000  # labels, over which trust is earned
_SLOW_START, _FAST_START = (0.25, 0.5), (0.0, 2.0)  # the gain and distance before any label


@step
def apply(core: Record, home: Record, lesson: Record) -> int:
    """Start the lesson of the case in hand, calibrate it, and return its likeliest column or -1."""
    listed, leaders, rest = _start(core, lesson)
    given, order = floats_in(core, GIVEN), integers_in(core, ORDER)
    calibrated, count, sets = floats_in(core, CALIBRATED), int(lesson.count), core.sets
    slow_trust = fast_trust = 0.0
    if home.advice.size and listed:
        state = advice_of(home).map
        slow_trust, fast_trust = _trust(state.slow, _SLOW_START), _trust(state.fast, _FAST_START)
        _map(sets, home, lesson)
    for column in range(sets.count):
        calibrated[column] = math.nan
    likeliest, blend = -1, 0.0
    for place in range(count):
        own = lesson.given[place]
        slow = lesson.slow[place] = sets.slow[place] if home.advice.size else own
        fast = lesson.fast[place] = sets.fast[place] if home.advice.size else own
        blend = own + slow_trust * (slow - own)
        blend = min(max(blend + fast_trust * (fast - blend), 0.0), 1.0)
        if place < leaders:
            calibrated[order[place]] = blend
            if likeliest < 0 or blend > calibrated[likeliest]:
                likeliest = order[place]
    for place in range(leaders, listed):
        share = given[order[place]] / rest if rest > 0 else 1 / (listed - leaders)
        calibrated[order[place]] = blend * share
    return likeliest


@inlined
def _start(core: Record, lesson: Record) -> tuple[int, int, float]:
    """Return how many classes are listed, how many have a place, and the rest's probability."""
    for index in range(_LESSON_FLOATS):
        core.memo[core.lesson_at + index] = 0.0
    given, order, ties = floats_in(core, GIVEN), integers_in(core, ORDER), floats_in(core, TIES)
    for column in range(core.sets.count):
        ties[column] = integers_in(core, CLASSES)[column]
    listed, total = sort_likeliest_first(given, ties, core.sets.count, order), 0.0
    for place in range(listed):
        total += given[order[place]]
    has_rest = listed > LEADING or listed == 1 or (listed > 0 and total < _WHOLE)
    leaders, rest = min(listed, LEADING - has_rest), 1 - total if total < _WHOLE else 0.0
    total += rest
    for place in range(leaders):
        lesson.classes[place] = ties[order[place]]
        lesson.given[place] = given[order[place]] / total
    for place in range(leaders, listed):
        rest += given[order[place]]
    if has_rest:
        lesson.classes[leaders], lesson.given[leaders] = REST, rest / total
    lesson.count = leaders + has_rest
    return listed, leaders, rest


@step
def _map(sets: Record, home: Record, lesson: Record) -> None:
    """Put a lesson's probabilities after each stage in `sets`."""
    state, count = advice_of(home).map, int(lesson.count)
    for place in range(count):
        sets.shaped[place] = sets.slow[place] = curve.logit(sets, state, place, lesson.given[place])
    curve.normalise(sets.shaped, count)
    for place in range(count):
        own = lesson.classes[place]
        logit = sets.slow[place] + weights.value_of(home, own, OWN)
        for other in range(count):
            if sets.shaped[other] > _LIKELY:
                logit += sets.shaped[other] * weights.value_of(home, own, lesson.classes[other])
        sets.slow[place], sets.fast[place] = logit, logit + weights.value_of(home, own, PASSING)
    curve.normalise(sets.slow, count)
    curve.normalise(sets.fast, count)


@inlined
def _trust(record: Record, start: tuple[float, float]) -> float:
    """Return the least-squares step towards a stage, stretched so that chance leaves it 0 or 1."""
    best = (record.gain + start[0]) / (record.distance + start[1])
    return min(max(1.5 * best - 0.25, 0.0), 1.0)


@inlined
def _review(state: Record, lesson: Record, label: int) -> None:
    """Note how far each stage, as it was at the time, pointed towards the label."""
    slow, fast, trust = state.slow, state.fast, _trust(state.slow, _SLOW_START)
    for record, memory in ((slow, _SLOW_MEMORY), (fast, _FAST_MEMORY)):
        record.gain *= 1 - 1 / memory
        record.distance *= 1 - 1 / memory
    for place in range(int(lesson.count)):
        own, move = lesson.given[place], lesson.slow[place] - lesson.given[place]
        slow.gain += move * ((place == label) - own)
        slow.distance += move * move
        blend = own + trust * move
        move = lesson.fast[place] - blend
        fast.gain += move * ((place == label) - blend)
        fast.distance += move * move


@step
def learn(core: Record, home: Record, lesson: Record) -> None:
    sets, state, count, label = core.sets, advice_of(home).map, int(lesson.count), -1
    for place in range(count):
        if label < 0 and lesson.classes[place] in (lesson.label, REST):
            label = place
    if label < 0:
        return
    _review(state, lesson, label)
    _map(sets, home, lesson)  # afresh, or late labels would all correct the same fault
    curve.learn(sets, state, count, label)
    pull_doubt = _PULL_DOUBT * (1 - 1 / count) ** 4  # between two classes, the curve does most
    for place in range(count):
        own, chance = lesson.classes[place], sets.slow[place]
        error = (place == label) - chance
        news = (1 - curve.SURPRISE) * chance * (1 - chance) + curve.SURPRISE * error * error
        _nudge(home, own, OWN, _BIAS_DOUBT, 1.0, error, news)
        for other in range(count if news > 1e-4 else 0):
            if sets.shaped[other] > _LIKELY:
                _nudge(
                    home, own, lesson.classes[other], pull_doubt, sets.shaped[other], error, news
                )
        found = weights.claim(home, own, PASSING, 0.0)
        if found >= 0:
            passing = weights.at(home, found)
            passing.value *= 1 - _PASSING_FADE
            passing.value += _PASSING_RATE * ((place == label) - sets.fast[place])


@inlined
def _nudge(
    home: Record, own: float, other: float, prior: float, size: float, error: float, news: float
) -> None:
    """Take a Kalman step on one weight, whose feature has this `size`."""
    found = weights.claim(home, own, other, prior)
    if found >= 0:
        weight = weights.at(home, found)
        variance = min(weight.variance + _DRIFT * prior * size, prior)
        weight.variance = variance / (1 + variance * news * size * size)
        weight.value += weight.variance * error * size
