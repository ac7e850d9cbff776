"""A slice for each class, in a small hash table of the numbers that stand for labels."""

from ...jit import inlined
from ...jit.pointers import Record
from ..memory import column_at
from .places import CLASS, FIRST_VALUE, OTHER, PLACES

_PROBES = 32


@inlined
def place_of(core: Record, label: float) -> int:
    """Return a class's place in its column, giving it one if there is room."""
    labels, home = column_at(core, CLASS).values, int(label)
    for probe in range(_PROBES):
        place = max((home + probe) & (PLACES - 1), FIRST_VALUE)
        if labels[place] == label:
            return place
        if labels[place] == 0:
            labels[place] = label
            return place
    return OTHER
