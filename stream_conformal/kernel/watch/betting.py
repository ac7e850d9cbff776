"""The exchangeability test: Shiryaev-Roberts over conformal bets (Vovk et al., 2021).

In an exchangeable stream a score falls in a cell with exactly the chance that the urn gives it. So
each bet is fair, the evidence gains 1 a score on average, and t scores raise at most t / arl alarms
in expectation.
"""

import math
from typing import Any

import numpy as np

from ...jit import inlined, step, vectorised
from ...jit.pointers import Pointer, Record, pointer_at, shifted
from .. import chance
from ..layout.watch import EXPERTS, MAX_CELLS
from ..memory import floats, reserve, resize
from . import bag
from .experts import BIAS, SERIAL

HISTORY = 2048
"""How many scores back the start of a change is looked for."""

_BENEFIT_OF_DOUBT = 2.5  # favours `SERIAL`, since a wrong diagnosis would trim a good window


@inlined
def _cells(watch: Record) -> Pointer:
    return pointer_at(watch.cells.address, np.uint8, 8 * watch.cells.size)


@inlined
def _chances(core: Record, previous: Any, cell: Any) -> Pointer:
    tables = pointer_at(core.tables, np.float64, 8 * (core.cells + 1) * core.cells * EXPERTS)
    return shifted(tables, (previous * core.cells + cell) * EXPERTS)


@inlined
def update(core: Record, lane: Record, residual: float, time: float) -> bool:
    """Bet on the lane's latest residual, and return whether the evidence calls for an alarm."""
    watch = lane.watch
    score = abs(residual) if core.watch_folded else residual
    if watch.kept + watch.fresh == 0:
        watch.first, watch.varied = score, 0
    watch.varied |= score != watch.first
    if watch.kept:
        bets = bag.bets_of(watch)
        cell = _cell_of(core, lane, bets, score)
        previous = watch.previous if watch.rounds else core.cells
        odds = watch.urn_total / bets.urn[cell]
        evidence = _settle_bets(core, bets, _chances(core, previous, cell), odds)
        # Rounded, so that the order of the sum cannot show in saved state.
        watch.evidence = np.float32(evidence)
        bets.urn[cell] += 1
        watch.urn_total += 1
        _remember(watch, cell, time)
        if watch.evidence >= core.arl:
            if watch.varied:
                return True
            for expert in range(EXPERTS):  # all scores are equal, so the evidence is luck
                bets.wealth[expert] = 0.0
    bag.add(core, lane, score)
    return False


@inlined
def _cell_of(core: Record, lane: Record, bets: Record, score: float) -> int:
    cell = 0
    for edge in range(MAX_CELLS):
        cell += bets.edges[edge] < score
    if bets.edges[cell] == score:
        draw = chance.uniform(lane.salt, lane.seen)
        while cell < core.cells - 1 and bets.edges[cell] == score and bets.tie_breaks[cell] < draw:
            cell += 1
    return cell


@vectorised
def _settle_bets(core: Record, bets: Record, chances: Pointer, odds: float) -> float:
    evidence = 0.0
    for expert in range(core.experts):  # a constant bound would be unrolled, not vectorised
        wealth = (bets.wealth[expert] + core.priors[expert]) * (chances[expert] * odds)
        bets.wealth[expert] = wealth
        evidence += wealth
    return evidence


@inlined
def _remember(watch: Record, cell: int, time: float) -> None:
    slot = watch.rounds & (HISTORY - 1)
    if slot >= 8 * watch.cells.size:
        resize(watch.cells, HISTORY // 8)
    _cells(watch)[slot] = cell
    if time > -math.inf:
        if slot >= watch.times.size:
            _grow_times(watch, slot)
        floats(watch.times)[slot] = time
    watch.previous = cell
    watch.rounds += 1


@step
def _grow_times(watch: Record, slot: int) -> None:
    known = watch.times.size
    resize(watch.times, min(HISTORY, 2 * slot + 64))
    for unknown in range(known, watch.times.size):
        floats(watch.times)[unknown] = -math.inf


@step
def diagnose(core: Record, lane: Record, notice: Record) -> int:
    """Fill in an alarm's kind and start. Return a label number 90% sure to be after the start."""
    watch = lane.watch
    span = min(watch.rounds, HISTORY)
    starts = reserve(core.spare, span + 2 * EXPERTS)  # weight by distance back
    likelihoods = shifted(starts, span)
    totals = shifted(likelihoods, EXPERTS)
    for expert in range(EXPERTS):
        likelihoods[expert], totals[expert] = core.priors[expert], 0.0
    total = 0.0
    for back in range(span):
        turn = watch.rounds - 1 - back
        cell = np.int64(_cells(watch)[turn % HISTORY])
        previous = np.int64(_cells(watch)[(turn - 1) % HISTORY]) if back + 1 < span else core.cells
        chances = _chances(core, previous, cell)
        odds = 1 / (core.cuts[cell + 1] - core.cuts[cell])
        weight = 0.0
        for expert in range(EXPERTS):
            likelihoods[expert] = min(
                max(likelihoods[expert] * chances[expert] * odds, 1e-200), 1e200
            )
            totals[expert] += likelihoods[expert]
            weight += likelihoods[expert]
        starts[back] = weight
        total += weight

    best = -1.0
    for kind in range(BIAS + 1):
        weight = 0.0
        for expert in range(EXPERTS):
            weight += totals[expert] * (core.kinds[expert] == kind)
        if kind == SERIAL:
            weight *= _BENEFIT_OF_DOUBT
        if weight > best:
            best, notice.kind = weight, kind

    back = _distance_holding(starts, span, 0.5 * total)
    slot = (watch.rounds - 1 - back) % HISTORY
    notice.change_index = lane.seen - 1 - back
    notice.change_time = floats(watch.times)[slot] if slot < watch.times.size else -math.inf
    return lane.seen - 1 - _distance_holding(starts, span, 0.1 * total)


@step
def _distance_holding(weights: Pointer, span: int, wanted: float) -> int:
    for back in range(span - 1):
        wanted -= weights[back]
        if wanted <= 0:
            return back
    return span - 1


@step
def restart(watch: Record) -> None:
    """Warm up afresh. Keeping scores that were picked by their ranks would void the bound."""
    watch.kept = watch.fresh = watch.rounds = 0
    watch.evidence = 0.0
    for index in range(watch.bets.size):
        floats(watch.bets)[index] = 0.0
