"""One term of the model of context: what a column's value adds to each of four effects.

A term is a table of *cells*, one for each category or knot, in which a case has a *position*: a
cell's number, plus the share of the way to the next. Each cell keeps a running mean of what the
other terms leave unexplained.
"""

import numpy as np

from ....jit import inlined, step
from ....jit.pointers import Record
from ...layout.base import FLOAT, record
from ...slices.places import FIRST_VALUE, MISSING, OTHER, PLACES
from ..numbers import HUGE, clip
from . import gates, knots
from .gates import EFFECTS, GATE, Effects
from .knots import GRID, KNOTS

_WEIGHT = EFFECTS  # where a cell keeps the labels that it has had
_GAIN = 1.2  # above 1, since a cell's early targets came from other terms that have improved since
_CELL_PRIOR, _CELL_MEMORY = 25.0, 3000.0  # labels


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
    levels=(FLOAT, EFFECTS),  # the mean of each effect as it was issued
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
def added(total: Effects, term: Record, position: float) -> Effects:
    return gates.added(total, term.gate, _values(term, position))


@inlined
def train(term: Record, position: float, surprises: Effects, weight: float) -> None:
    """Move a case's cells towards the `surprises`, which the whole model left unexplained."""
    values, cell = _values(term, position), int(position)
    targets, share = gates.added(surprises, term.gate, values), position - cell
    _move(term, cell, values, targets, weight * (1 - share))
    if share:
        _move(term, cell + 1, values, targets, weight * share)
    if gates.judge(term.gate, values, targets, weight):
        _clear(term)


@inlined
def _move(term: Record, cell: int, values: Effects, targets: Effects, weight: float) -> None:
    cells, row = term.cells, np.uint64(cell)
    cells[row, _WEIGHT] = min(cells[row, _WEIGHT] + weight, _CELL_MEMORY)
    rate = _GAIN * weight / (cells[row, _WEIGHT] + _CELL_PRIOR)
    for effect in range(EFFECTS):
        cells[row, effect] += rate * (targets[effect] - values[effect])


@step
def _clear(term: Record) -> None:
    for cell in range(len(term.cells)):
        for part in range(EFFECTS + 1):
            term.cells[cell, part] = 0.0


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

    One day's labels are correlated, so using them at once would make a useless term look good.
    """
    cell = phase + len(term.days) * (term.days[phase] == day)
    return gates.added(total, term.gate, _cell(term, cell))


@inlined
def train_phase(term: Record, phase: int, day: int, surprises: Effects, weight: float) -> None:
    kept = phase + len(term.days)
    if term.days[phase] != day:
        term.days[phase] = day
        for effect in range(EFFECTS):
            term.cells[kept, effect] = term.cells[phase, effect]
    values = _cell(term, kept)
    targets = gates.added(surprises, term.gate, values)
    _move(term, phase, _cell(term, phase), targets, weight)
    if gates.judge(term.gate, values, targets, weight):
        _clear(term)
