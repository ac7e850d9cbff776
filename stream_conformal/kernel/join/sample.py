"""Which ids to keep and learn from when more than `max_pending` are waiting.

Dropping the oldest would leave only quick labels. So each id is hashed to a *stratum*, and
strata are dropped whole. A label is learnt only if its stratum has lost nothing within the
*horizon*, the longest that labels take. Its chance is then the same whatever its delay.

Entries past the horizon will probably never be joined, and go first. The older they are, the
fewer strata keep them, so that a label which does come that late can still move the horizon.
Delays and ages are counted in serial numbers.
"""

import math

import numpy as np

from ...jit import inlined, step
from ...jit.pointers import Record
from ..chance import bits_of, uniform
from ..layout.join import DELAY_BINS, STRATA

CLOSED = 2**62
"""The `kept_from` of a stratum that admits nothing."""

PER_HALVING = 4
"""Stratum s and those after it hold 2 ** (-s / 4) of all ids."""

PER_DOUBLED_AGE = 6
"""The strata lost as an age past the horizon doubles. Above `PER_HALVING`, the total is bounded."""

_BEYOND_HORIZON = 0.001  # the share of labels that may take longer


@inlined
def stratum_of(key: int) -> int:
    return min(int(-PER_HALVING * math.log2(uniform(key >> 1, -1))), STRATA - 1)


@inlined
def first_kept(core: Record, serial: int) -> int:
    """Return the first stratum that has lost no entry as new as this."""
    stratum = 0
    while stratum < STRATA and core.sample.kept_from[stratum] > serial:
        stratum += 1
    return stratum


@inlined
def first_used(core: Record) -> int:
    return first_kept(core, max(0, core.join.serial - core.sample.horizon))


@inlined
def admits(core: Record, key: int) -> bool:
    kept_from = core.sample.kept_from
    return kept_from[0] != CLOSED or kept_from[stratum_of(key)] != CLOSED


@inlined
def uses(core: Record, key: int) -> bool:
    first = first_used(core)
    return first == 0 or stratum_of(key) >= first


@inlined
def note_delay(core: Record, serial: int) -> None:
    """Record a label's delay, weighted to stand for the predictions that were dropped too."""
    sample, delay = core.sample, core.join.serial - serial
    bits = (bits_of(float(delay | 1)) >> 52) - 1022
    first = first_kept(core, serial)
    sample.delays[min(bits, DELAY_BINS - 1)] += 2.0 ** (first / PER_HALVING) if first else 1.0
    if delay > sample.horizon >> 1:
        find_horizon(core)


@step
def find_horizon(core: Record) -> None:
    """Set the horizon at two to four times the delay that nearly every label is within."""
    sample, total = core.sample, 0.0
    for bits in range(DELAY_BINS):
        total += sample.delays[bits]
    later = 0.0
    for bits in range(DELAY_BINS - 1, -1, -1):
        later += sample.delays[bits]
        if later > _BEYOND_HORIZON * total:
            sample.horizon = 2 << bits
            return


@step
def fade(core: Record) -> None:
    """Let old delays count for less, slowly enough that a weekly batch is not forgotten."""
    kept = 0.5 ** min(1.0, 2 * core.max_pending / max(core.sample.horizon, 1))
    for bits in range(DELAY_BINS):
        core.sample.delays[bits] *= kept
    find_horizon(core)


@inlined
def depth_of(core: Record, entry: Record) -> int:
    """Return the deepest cut that an entry survives. A cut of depth d closes the first d strata."""
    horizon, age = core.sample.horizon, core.join.serial - entry.serial
    lost = math.ceil(PER_DOUBLED_AGE * math.log2(age / horizon)) if 0 < horizon < age else 0
    return stratum_of(entry.key) - lost


@step
def cut(core: Record, depth: int) -> None:
    """Set what each stratum keeps. One that was closed and need not be starts again from now."""
    sample, now = core.sample, core.join.serial
    for stratum in range(STRATA):
        if stratum < depth:
            sample.kept_from[stratum] = CLOSED
        elif sample.kept_from[stratum] == CLOSED:
            sample.kept_from[stratum] = now
        elif sample.horizon:
            age = sample.horizon * 2.0 ** ((stratum - depth) / PER_DOUBLED_AGE)
            sample.kept_from[stratum] = max(sample.kept_from[stratum], now - int(min(age, now)))


def share_used(sample: np.void, serial: int) -> float:
    """Return the share of labels that are being learnt."""
    lost = np.count_nonzero(sample["kept_from"] > max(0, serial - sample["horizon"]))
    return 2.0 ** (-int(lost) / PER_HALVING)
