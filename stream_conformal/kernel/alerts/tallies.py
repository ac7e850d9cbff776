"""A *tally*: a CUSUM test that one group or slice misses more than its past and than the rest.

Only a miss updates it. The covered labels since the last miss are accounted for then.
"""

import math

from ...jit import inlined, step
from ...jit.pointers import Record
from . import pacing
from .numbers import greater, lesser

TILT = 3.0  # nats for each miss beyond the allowance
NATS = 20.0
MEMORY = 1000.0  # the labels over which a group's or slice's usual miss rate is averaged
NEW_NORMAL = 200  # after this many of its labels, a raised miss rate becomes its usual one


@inlined
def bar(alerts: Record) -> float:
    """Return the threshold. It rises with the number of tallies, to keep false pages as rare."""
    return (NATS + math.log(2 * alerts.groups + alerts.slices)) / TILT


@inlined
def _allowance(rate: float) -> float:
    """Return the misses allowed for each label of a part that usually misses at this rate.

    At any such rate, exp(TILT * (miss - allowance)) has a mean of at most 1. So independent misses
    reach the bar at most once in exp(TILT * bar) labels, and no log is needed.
    """
    return rate + (1 - rate) * math.sqrt(rate)


@inlined
def breaks(core: Record, tally: Record, labels: int, shared: float) -> bool:
    """Add a miss, given the part's count of `labels`, and say whether it has just broken."""
    passed, tally.touched = labels - tally.touched, labels
    allowance = _allowance(greater(tally.usual, shared))
    tally.usual = tally.usual * greater(1 - passed * (1 / MEMORY), 0.0) + 1 / MEMORY
    evidence = tally.evidence - (passed - 1) * allowance
    if tally.open and evidence > 0 and labels - tally.began > NEW_NORMAL:
        tally.usual, evidence = tally.misses / (labels - tally.began), 0.0
    if evidence <= 0:
        evidence, tally.misses, tally.open = 0.0, 0, 0
        tally.began, tally.onset = labels - 1, core.clock
    tally.misses += 1
    tally.evidence = evidence = evidence + 1 - allowance
    return evidence >= NATS / TILT and _passes_bar(core, tally, evidence)


@step
def _passes_bar(core: Record, tally: Record, evidence: float) -> bool:
    alerts, height = core.alerts, bar(core.alerts)
    tally.evidence = lesser(evidence, height)  # capped, so that a repair soon shows
    if tally.open or evidence < height:
        return False
    tally.open = not pacing.too_soon(alerts, tally.onset, pacing.now(core), pacing.PATIENCE)
    return tally.open > 0


@inlined
def is_broken(core: Record, tally: Record, labels: int) -> bool:
    allowance = _allowance(greater(tally.usual, core.alpha))
    return (
        tally.open > 0
        and tally.evidence > (labels - tally.touched) * allowance
        and labels - tally.began <= NEW_NORMAL
    )
