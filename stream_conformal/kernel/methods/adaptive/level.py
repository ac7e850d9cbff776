"""Steering: each tail's debt of misses lowers its level, and then stretches its threshold.

The stretch grows without limit as the debt does, so on a bounded sequence the debt is bounded, and
the share of misses tends to at most alpha.
"""

import math

from ....jit import inlined
from ....jit.pointers import Record
from .. import feedback

_GAIN = 0.165  # the change in a tail's log level for one surplus miss in each tail
_COUPLING = 0.8  # below 1, so that a tail that never misses cannot hide the other's debt
_LOWEST, _HIGHEST = math.log(4.0), math.log(2.2)  # the level's range either side of its allowance


@inlined
def _push(core: Record, ledger: Record, side: int) -> float:
    own, other = feedback.pressure(ledger, side), feedback.pressure(ledger, 1 - side)
    return _GAIN * (own / 2 if core.tails == 1 else (own + _COUPLING * other) / (1 + _COUPLING))


@inlined
def aim(core: Record, lane: Record, ledger: Record) -> None:
    for side in range(core.tails):
        level = feedback.allowance(core, lane) * math.exp(-min(_push(core, ledger, side), _LOWEST))
        feedback.aim_at(core, lane, side, level, 1)


@inlined
def stretch(core: Record, ledger: Record, side: int, threshold: float) -> float:
    """Move a threshold outwards by the debt that its level could not take up."""
    beyond = _push(core, ledger, side) - _LOWEST
    if beyond <= 0:
        return threshold
    return threshold + max(abs(threshold), 1.0) * (math.exp(beyond / 2) - 1)


@inlined
def learn(core: Record, lane: Record, ledger: Record, miss: int) -> None:
    feedback.note_miss(core, lane, ledger, miss, _HIGHEST / _GAIN * 2 / core.tails)
