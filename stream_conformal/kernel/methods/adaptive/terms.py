"""One term of the model of context: what a column's value adds to each of four effects.

A term is a table of *cells*, one for each category or knot, in which a case has a *position*: a
cell's number, plus the share of the way to the next. Each cell keeps a running mean of what the
other terms leave unexplained. A *gate* scales the term by how well it has foretold that, so a
useless column stays shut out.
"""

import math

import numpy as np

from ....jit import inlined, step
from ....jit.pointers import Record
from ...layout.base import FLOAT, record
from ...slices.places import FIRST_VALUE, MISSING, OTHER, PLACES
from ..numbers import HUGE, clip
from . import knots
from .knots import GRID, KNOTS

Effects = tuple[float, float, float, float]
"""The shift of the centre in spreads, the log of the spread, and a further log for each tail."""

EFFECTS = 4
MEMORY = 10_000.0  # labels, of a gate

_WEIGHT = EFFECTS  # where a cell keeps the labels that it has had
_GAIN = 1.2  # above 1, since a cell's early targets came from other terms that have improved since
_CELL_PRIOR, _CELL_MEMORY = 25.0, 3000.0  # labels
_REVIEW = 16  # labels between two settings of a gate
_WIDEST = 0.95  # below 1, so that terms which cancel each other fade
# The standard errors that a term must beat. The tails' is below 0, for the sake of small slices.
_DOUBTS, _GATE_PRIORS = (0.3, 0.3, -0.2, -0.2), (0.5, 0.5, 0.1, 0.1)

GATE = record(
    openings=(FLOAT, EFFECTS),
    agreements=(FLOAT, EFFECTS),  # sums of the term times its target,
    variances=(FLOAT, EFFECTS),  # of the square of that,
    energies=(FLOAT, EFFECTS),  # and of the term's own square
    labels=FLOAT,  # since the last review
)


def _cells(count: int) -> tuple[type, tuple[int, int]]:
    return FLOAT, (count, EFFECTS + 1)


def _cycle(phases: int) -> np.dtype:
    """Each phase has its latest day, and a second cell with what the first held before that day."""
    return record(gate=GATE, days=(FLOAT, phases), cells=_cells(2 * phases))


COLUMN = record(gate=GATE, grid=GRID, cells=_cells(PLACES))

MODEL = record(
    labels=FLOAT,
    means=(FLOAT, EFFECTS),  # of what the surprises are made from
    excesses=(FLOAT, 2),  # of the scores beyond each threshold
    clock=FLOAT,  # at the last label
    crowding=FLOAT,  # the share of labels that came at the same time as the one before
    shortfalls=(FLOAT, EFFECTS),  # sums of the issued effect times what it overstated,
    energies=(FLOAT, EFFECTS),  # and of its square
    doubts=(FLOAT, EFFECTS),  # the share of each effect that is withheld
    size=record(gate=GATE, grid=GRID, cells=_cells(FIRST_VALUE + KNOTS)),
    hour=_cycle(24),
    weekday=_cycle(7),
)


@inlined
def _cell(term: Record, cell: int) -> Effects:
    cells, row = term.cells, np.uint64(cell)  # unsigned, or numba would check for a negative one
    return cells[row, 0], cells[row, 1], cells[row, 2], cells[row, 3]


@inlined
def _values(term: Record, position: float) -> Effects:
    cell = int(position)
    low, share = _cell(term, cell), position - cell
    if share == 0:
        return low
    high = _cell(term, cell + 1)
    return (
        low[0] + share * (high[0] - low[0]),
        low[1] + share * (high[1] - low[1]),
        low[2] + share * (high[2] - low[2]),
        low[3] + share * (high[3] - low[3]),
    )


@inlined
def _gated(total: Effects, term: Record, values: Effects) -> Effects:
    openings = term.gate.openings
    return (
        total[0] + openings[0] * values[0],
        total[1] + openings[1] * values[1],
        total[2] + openings[2] * values[2],
        total[3] + openings[3] * values[3],
    )


@inlined
def added(total: Effects, term: Record, position: float) -> Effects:
    return _gated(total, term, _values(term, position))


@inlined
def train(term: Record, position: float, surprises: Effects, weight: float) -> None:
    """Learn what the model, this term included, left unexplained."""
    values, cell = _values(term, position), int(position)
    targets, share = _gated(surprises, term, values), position - cell
    _move(term, cell, values, targets, weight * (1 - share))
    if share:
        _move(term, cell + 1, values, targets, weight * share)
    _judge(term.gate, values, targets, weight)


@inlined
def _move(term: Record, cell: int, values: Effects, targets: Effects, weight: float) -> None:
    cells, row = term.cells, np.uint64(cell)
    cells[row, _WEIGHT] = min(cells[row, _WEIGHT] + weight, _CELL_MEMORY)
    rate = _GAIN * weight / (cells[row, _WEIGHT] + _CELL_PRIOR)
    for effect in range(EFFECTS):
        cells[row, effect] += rate * (targets[effect] - values[effect])


@inlined
def _judge(gate: Record, values: Effects, targets: Effects, weight: float) -> None:
    for effect in range(EFFECTS):
        weighted = weight * values[effect]
        agreement = weighted * targets[effect]
        gate.agreements[effect] += agreement
        gate.variances[effect] += agreement * agreement
        gate.energies[effect] += weighted * values[effect]
    gate.labels += 1
    if gate.labels >= _REVIEW:
        _review(gate)


@step
def _review(gate: Record) -> None:
    """Open the gate as far as the term's record bears out, less what luck could account for."""
    gate.labels, kept = 0, 1 - _REVIEW / MEMORY
    for effect in range(EFFECTS):
        proven = gate.agreements[effect] - _DOUBTS[effect] * math.sqrt(gate.variances[effect])
        opening = proven / (gate.energies[effect] + _GATE_PRIORS[effect])
        gate.openings[effect] = min(max(opening, 0.0), _WIDEST)
        gate.agreements[effect] *= kept
        gate.variances[effect] *= kept * kept
        gate.energies[effect] *= kept


@inlined
def position_of_number(term: Record, value: float) -> float:
    if value - value != 0:
        return OTHER if value == value else MISSING
    return FIRST_VALUE + knots.position(term.grid, clip(value, HUGE))


@inlined
def note_number(term: Record, value: float) -> None:
    if value - value == 0 and knots.note(term.grid, value):
        _follow_knots(term)


@step
def _follow_knots(term: Record) -> None:
    """Read the curve at its new knots. The grid's sample is empty, so it serves as spare room."""
    grid, cells, count = term.grid, term.cells, int(term.grid.count)
    is_first = grid.stride == 0  # until now, every value has shared one cell
    for part in range(EFFECTS + 1):
        for knot in range(count):
            below = int(grid.earlier[knot])
            low = cells[FIRST_VALUE + below, part]
            high = cells[FIRST_VALUE + min(below + 1, KNOTS - 1), part]
            grid.sample[knot] = low + (grid.earlier[knot] - below) * (high - low)
        for knot in range(count):
            cells[FIRST_VALUE + knot, part] = 0.0 if is_first else grid.sample[knot]


@inlined
def added_phase(total: Effects, term: Record, phase: int, day: int) -> Effects:
    """Add a phase's cell as it was before that day.

    A day's labels share its weather, and would make a useless term look as if it foretold them.
    """
    return _gated(total, term, _cell(term, phase + len(term.days) * (term.days[phase] == day)))


@inlined
def train_phase(term: Record, phase: int, day: int, surprises: Effects, weight: float) -> None:
    kept = phase + len(term.days)
    if term.days[phase] != day:
        term.days[phase] = day
        for effect in range(EFFECTS):
            term.cells[kept, effect] = term.cells[phase, effect]
    values = _cell(term, kept)
    targets = _gated(surprises, term, values)
    _move(term, phase, _cell(term, phase), targets, weight)
    _judge(term.gate, values, targets, weight)
