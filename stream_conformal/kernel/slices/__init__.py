"""Coverage by slice: by the size of the prediction, by class, and by each column of context.

The *case* in place, like a method's memo, is that of the prediction whose label is being learnt.
"""

import numpy as np

from ... import jit
from ...jit import inlined, step
from ...jit.pointers import Record
from .. import parts, scoring
from ..alerts import standing, tallies
from ..alerts.budget import SLICE_MISSES
from ..alerts.numbers import greater
from ..layout.alerts import BLOCK
from ..layout.core import CORE
from ..layout.slices import SAMPLED
from ..memory import column_at, slice_at
from . import codes, ranges, sizes
from .places import ABSENT, CLASS, FIRST_VALUE, MISSING, OTHER, first_slice

_RARE = 0.2  # of all labels
_FEW_MISSES = BLOCK // 4  # so far in the alerts' present block of labels


@inlined
def take_context(core: Record, predicts: int) -> None:
    """Put the event's own context in place."""
    for place in range(core.context_width):
        core.context[place] = core.given[place] if core.is_given and predicts else ABSENT


@inlined
def take_prediction(core: Record, first: float, second: float) -> None:
    """Put a prediction's size in place, rounded so that a queued outcome can keep it."""
    core.point = np.float32(scoring.point(core, first, second))


@inlined
def count(core: Record, missed: int, is_current: bool) -> None:
    """Count a label for the case in place. Only a current one can raise an alert.

    Sizes raise none: in a time series they come in runs, and would page on every burst of misses.
    """
    sizes.add(core, np.float64(core.point), missed)
    if core.label_class:
        index = first_slice(CLASS) + core.label_class
        _count(core, index, 0.0, missed, False)
        if is_current and missed and core.watching:
            _judge_class(core, index)
    if core.context_width:
        count_context(core, missed, is_current)


@jit.part("void(Core, i8, b1)", Core=CORE)
def count_context(core: Record, missed: int, is_current: bool) -> None:
    for place in range(core.context_width):
        value, number = core.context[place], 1 + core.classifies + place
        if value == ABSENT:
            continue
        if column_at(core, number).has_categories and value == value:
            _count(core, first_slice(number) + int(value), 0.0, missed, is_current)
        else:
            _count_number(core, number, value, missed, is_current)


@inlined
def _count_number(core: Record, number: int, value: float, missed: int, is_current: bool) -> None:
    column, first = column_at(core, number), first_slice(number)
    if value - value != 0:
        _count(core, first + (OTHER if value == value else MISSING), 0.0, missed, is_current)
    elif column.sampled < SAMPLED:
        ranges.sample(core, number, value, missed)
    else:
        found = ranges.find(column, value)
        index, place = first + FIRST_VALUE + found, codes.place_of(column, value, found)
        if place != codes.NO_PLACE:
            _tally(core, first + place, missed, is_current)
        if ranges.is_stray(column, value):
            _tally(core, index, missed, is_current)
            ranges.keep_stray(core, number, value, missed)
        else:
            _count(core, index, value, missed, is_current)


@inlined
def _count(core: Record, index: int, value: float, missed: int, is_current: bool) -> None:
    _tally(core, index, missed, is_current)
    row = slice_at(core, index).period
    parts.add(core, row, float(index), value, core.history.start, 1, 1 - missed)


@inlined
def _tally(core: Record, index: int, missed: int, is_current: bool) -> None:
    part = slice_at(core, index)
    part.labels += 1
    part.misses += missed
    if is_current and missed and core.watching:
        _judge(core, index, core.alpha)


@inlined
def _judge_class(core: Record, index: int) -> None:
    """Watch a class that is too rare to move the figures of the whole.

    Many rare classes are always covered badly, so each is held to its own past. Classes can come
    in runs too, so a miss is evidence only while other misses are few.
    """
    part = slice_at(core, index)
    if part.labels < _RARE * core.alerts.labels and core.alerts.misses <= _FEW_MISSES:
        _judge(core, index, greater(core.alpha, part.misses / part.labels))


@step
def _judge(core: Record, index: int, expected: float) -> None:
    alerts, part = core.alerts, slice_at(core, index)
    alerts.slices += part.tally.touched == 0
    if tallies.breaks(core, part.tally, part.labels, greater(alerts.miss_rate, expected)):
        standing.add(core, SLICE_MISSES, index, part.tally, part.labels)
