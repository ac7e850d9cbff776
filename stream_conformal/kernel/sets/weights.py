"""The map's weights for classes and pairs of classes, in a hash table after a group's `ADVICE`."""

import numpy as np

from ...jit import inlined, locates, step
from ...jit.pointers import Record, move, shifted
from ..chance import derive
from ..layout.base import FLOAT, record
from ..memory import address_in, floats, reserve, resize
from .case import ADVICE_FLOATS, advice_of

WEIGHT = record(key=FLOAT, value=FLOAT, variance=FLOAT)

OWN, PASSING = -2.0, -3.0
"""In place of a second class: a class's lasting bias, and its passing one."""

MOST_PLACES = 2**16
"""Once half are taken, further classes and pairs have no weight."""

_FLOATS, _FEWEST_PLACES = WEIGHT.itemsize // 8, 32


@inlined
def _places(home: Record) -> int:
    return (home.advice.size - ADVICE_FLOATS) // _FLOATS


@locates(WEIGHT)
def at(home: Record, place: int) -> int:
    return address_in(home.advice, ADVICE_FLOATS + _FLOATS * place, _FLOATS)


@inlined
def _key(first: float, second: float) -> int:
    return derive(int(first), int(second)) & (2**52 - 1) | 2**52


@inlined
def _place(home: Record, key: int) -> int:
    """Return the place of a key, or else the empty one where it would go."""
    last = _places(home) - 1
    place = key & last
    for _ in range(last):
        if at(home, place).key == key or at(home, place).key == 0:
            break
        place = (place + 1) & last
    return place


@inlined
def value_of(home: Record, first: float, second: float) -> float:
    return at(home, _place(home, _key(first, second))).value


@step
def claim(home: Record, first: float, second: float, variance: float) -> int:
    """Return the place of a weight, which starts with this variance; or -1 if there is no room."""
    key, header = _key(first, second), advice_of(home).map
    place = _place(home, key)
    weight = at(home, place)
    if weight.key == 0:
        if 2 * header.weights >= _places(home):
            return -1
        weight.key, weight.variance = key, variance
        header.weights += 1
    return place


@step
def make_room(core: Record, home: Record, count: int) -> None:
    """Make sure of the group's advice, with room for all that so many classes could add."""
    if not home.advice.size:
        resize(home.advice, ADVICE_FLOATS + _FLOATS * _FEWEST_PLACES)
    while _places(home) < min(2 * (advice_of(home).map.weights + count * (count + 2)), MOST_PLACES):
        _double(core, home)


@step
def _double(core: Record, home: Record) -> None:
    size = _FLOATS * _places(home)
    old = reserve(core.spare, size)
    resize(home.advice, ADVICE_FLOATS + 2 * size)
    table = shifted(floats(home.advice), ADVICE_FLOATS)
    move(old, table, size)
    for index in range(size):
        table[index] = 0.0
    for start in range(0, size, _FLOATS):
        if old[start]:
            weight = at(home, _place(home, int(old[start])))
            weight.key, weight.value, weight.variance = old[start], old[start + 1], old[start + 2]


def misfits(sizes: np.ndarray) -> np.ndarray:
    """Say which of these sizes no group's advice can have."""
    tables = ADVICE_FLOATS + _FLOATS * 2 ** np.arange(MOST_PLACES.bit_length())
    return (sizes > 0) & ~np.isin(sizes, tables)
