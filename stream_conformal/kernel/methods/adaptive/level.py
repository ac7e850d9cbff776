"""Steering: each tail's debt lowers its level, and then stretches its threshold.

A tail's *debt* is its misses less those that alpha allows. A negative debt is *credit*.

The stretch grows without limit as the debt does, so on a bounded sequence the debt is bounded, and
the share of misses tends to at most alpha.
"""

import math

from ....jit import inlined
from ....jit.pointers import Record
from ...memory import level_of
from .. import feedback
from ..numbers import clip, near_exp

_GAIN = 0.165  # the change in a tail's log level for one surplus miss in each tail
_LUCK = 4.0  # a debt or credit within this is mostly chance, and counts half
_COUPLING = 0.8  # below 1, so that a tail that never misses cannot hide the other's debt
_LOWEST, _HIGHEST = math.log(4.0), math.log(2.2)  # the level's range either side of its allowance


@inlined
def push_of(core: Record, ledger: Record, side: int) -> float:
    """Return how far a tail's debt lowers its log level."""
    own, other = feedback.pressure(ledger, side), feedback.pressure(ledger, 1 - side)
    debt = own / 2 if core.tails == 1 else (own + _COUPLING * other) * (1 / (1 + _COUPLING))
    # An interval's spread also reacts to misses, so its level can react less than a label set's.
    return _GAIN * (debt if core.classifies else debt - clip(debt, _LUCK) / 2)


@inlined
def moves_rank(core: Record, lane: Record) -> bool:
    """Say whether to steer by rank. A further level does not: a new rank costs a Python call."""
    return core.classifies != 0 or not level_of(core, lane).follows


@inlined
def aim(core: Record, lane: Record, ledger: Record) -> None:
    for side in range(core.tails):
        level = feedback.allowance(core, lane)
        if moves_rank(core, lane):
            level *= near_exp(-min(push_of(core, ledger, side), _LOWEST))
        feedback.aim_at(core, lane, side, level, 1)


@inlined
def margin(push: float, threshold: float) -> float:
    """Return what a debt or credit beyond luck adds to a threshold whose rank does not move."""
    return (min(push, _LOWEST) - clip(push, _GAIN * _LUCK / 2)) * max(abs(threshold) / 2, 1.0)


@inlined
def stretch(push: float, threshold: float) -> float:
    """Widen a threshold by the debt that remains once its level is at the lowest."""
    beyond = push - _LOWEST
    if beyond <= 0:
        return threshold
    return threshold + max(abs(threshold), 1.0) * (math.exp(beyond / 2) - 1)


@inlined
def learn(core: Record, lane: Record, ledger: Record, miss: int) -> None:
    delay = feedback.delay(core, lane)
    feedback.note_delay(ledger, delay)
    # Credit for the unbounded answers of the warm-up would be spent on later misses.
    if ledger.labels - delay > level_of(core, lane).scores_needed:
        credit = _HIGHEST / _GAIN + (0.0 if core.classifies else _LUCK / 2)
        feedback.note_miss(core, lane, ledger, miss, credit * 2 / core.tails)
