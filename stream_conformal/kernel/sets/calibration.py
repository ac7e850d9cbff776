"""A map from the model's probabilities to calibrated ones, learnt online.

Its stages are `curve` with a bias for each class; a pull from each likely class on the others;
and a passing bias, for labels that come in runs. The answer moves from the model's probabilities
towards each in turn, only as far as that would have helped the answers that were issued. So a stage
that finds nothing, or whose labels come too late, does little harm.
"""

import math

import numpy as np

from ...formulas.label_scores import sort_likeliest_first
from ...jit import inlined, step
from ...jit.pointers import Record
from ..layout.sets import LEADING, LESSON, STAGES
from . import curve, weights
from .case import CALIBRATED, CLASSES, GIVEN, ORDER, TIES, advice_of, floats_in, integers_in
from .weights import OWN, PASSING

REST = 0.0
"""The class that stands for those past `LEADING`, and for any that the model left out."""

_LESSON_FLOATS = LESSON.itemsize // 8
_WHOLE = 0.985  # probabilities that add up to this leave no rest
_LIKELY, _NEGLIGIBLE = 0.003, 1e-4  # a less likely class pulls on no other, and learns no pull
_BIAS_DOUBT, _PULL_DOUBT, _DRIFT = 0.1, 20.0, 1e-5  # prior variances; share added per label
_PASSING_RATE, _PASSING_FADE = 0.15, 0.005
# By stage: the labels over which trust is earned, and the gain and moves before any label.
_MEMORIES = np.array([2000.0, 2000.0, 1000.0])
_FIRST_GAINS, _FIRST_MOVES = np.array([0.25, 0.25, 0.0]), np.array([0.5, 0.5, 2.0])


@step
def apply(core: Record, home: Record, lesson: Record) -> int:
    """Start the lesson of the case in hand, calibrate it, and return its likeliest column or -1."""
    listed, leaders, rest = _start(core, lesson)
    given, order = floats_in(core, GIVEN), integers_in(core, ORDER)
    calibrated, count, sets = floats_in(core, CALIBRATED), int(lesson.count), core.sets
    has_learnt = home.advice.size > 0 and listed > 0
    if has_learnt:
        _map(sets, home, lesson)
    for column in range(sets.count):
        calibrated[column] = math.nan
    likeliest, blend = -1, 0.0
    for place in range(count):
        blend = lesson.given[place]
        for stage in range(STAGES):
            lesson.stages[stage, place] = sets.stages[stage, place] if has_learnt else blend
            if has_learnt:
                blend += _trust(advice_of(home).map, stage) * (sets.stages[stage, place] - blend)
        blend = min(max(blend, 0.0), 1.0)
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
    state, count, stages = advice_of(home).map, int(lesson.count), sets.stages
    for place in range(count):
        logit = curve.logit(sets, state, place, lesson.given[place])
        stages[0, place] = stages[1, place] = logit + weights.value_of(
            home, lesson.classes[place], OWN
        )
    curve.normalise(stages[0], count)
    for place in range(count):
        own = lesson.classes[place]
        for other in range(count):
            if stages[0, other] > _LIKELY:
                pull = weights.value_of(home, own, lesson.classes[other])
                stages[1, place] += stages[0, other] * pull
        stages[2, place] = stages[1, place] + weights.value_of(home, own, PASSING)
    curve.normalise(stages[1], count)
    curve.normalise(stages[2], count)


@inlined
def _trust(state: Record, stage: int) -> float:
    """Return the least-squares step towards a stage, stretched so that chance leaves it 0 or 1."""
    gain, moves = state.gains[stage] + _FIRST_GAINS[stage], state.moves[stage] + _FIRST_MOVES[stage]
    return min(max(1.5 * gain / moves - 0.25, 0.0), 1.0)


@inlined
def _review(sets: Record, state: Record, lesson: Record, label: int) -> None:
    """Note how far each stage, as it was at the time, pointed towards the label."""
    blend, count = sets.stages[0], int(lesson.count)
    for place in range(count):
        blend[place] = lesson.given[place]
    for stage in range(STAGES):
        trust = _trust(state, stage)
        state.gains[stage] *= 1 - 1 / _MEMORIES[stage]
        state.moves[stage] *= 1 - 1 / _MEMORIES[stage]
        for place in range(count):
            move = lesson.stages[stage, place] - blend[place]
            state.gains[stage] += move * ((place == label) - blend[place])
            state.moves[stage] += move * move
            blend[place] += trust * move


@step
def learn(core: Record, home: Record, lesson: Record) -> None:
    sets, state, count, label = core.sets, advice_of(home).map, int(lesson.count), -1
    for place in range(count):
        if label < 0 and lesson.classes[place] in (lesson.label, REST):
            label = place
    if label < 0:
        return
    _review(sets, state, lesson, label)
    _map(sets, home, lesson)  # afresh, or late labels would all correct the same fault
    stages, trust = sets.stages, _trust(state, 1)
    for place in range(count):  # mix in the second stage as far as it is trusted
        sets.expected[place] = stages[0, place] + trust * (stages[1, place] - stages[0, place])
    curve.learn(sets, state, count, label)
    pull_doubt = _PULL_DOUBT * (1 - 1 / count) ** 4  # between two classes, the curve does most
    for place in range(count):
        own, came = lesson.classes[place], place == label
        _nudge(home, own, OWN, _BIAS_DOUBT, 1.0, sets.expected[place], came)
        for other in range(count if came or stages[1, place] > _NEGLIGIBLE else 0):
            size = stages[0, other]
            if size > _LIKELY:
                _nudge(home, own, lesson.classes[other], pull_doubt, size, stages[1, place], came)
        found = weights.claim(home, own, PASSING, 0.0)
        if found >= 0:
            passing = weights.at(home, found)
            passing.value *= 1 - _PASSING_FADE
            passing.value += _PASSING_RATE * (came - stages[2, place])


@inlined
def _nudge(
    home: Record, own: float, other: float, prior: float, size: float, chance: float, came: bool
) -> None:
    """Take a Kalman step on one weight, whose feature has this `size`, for a class's `chance`."""
    found = weights.claim(home, own, other, prior)
    if found >= 0:
        weight, error = weights.at(home, found), came - chance
        news = (1 - curve.SURPRISE) * chance * (1 - chance) + curve.SURPRISE * error * error
        variance = min(weight.variance + _DRIFT * prior * size, prior)
        weight.variance = variance / (1 + variance * news * size * size)
        weight.value += weight.variance * error * size
