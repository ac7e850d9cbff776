"""What an event does, as bits, and what predictions and labels share in doing it."""

import math

from ...jit import inlined, step
from ...jit.pointers import Record
from .. import alerts
from ..chance import derive
from ..join import entries, index, keys, queue

PREDICTS = 1
LABELS = 2
"""It has a place for a label. If that is empty, a prediction with an id waits for one."""
STAMPED = 4
"""Its time is only that of its arrival, so a duplicate would have another."""
REVISES = 8
"""It takes the place of its group's prediction under the same id, which is no irregularity."""
PRIVATE = 16
"""Its id is an adapter's own, so it is never repeated, early or late, and needs no memory."""


@inlined
def note_unnamed(core: Record, home: Record, does: int, first: float, second: float) -> None:
    """Count a prediction with no id, for the alerts and for the random draws.

    One with no place for a label opens no group, so it counts only in a group that is under way.
    """
    if does & LABELS or (home.habits.predicted_at and not does & REVISES):
        alerts.note_prediction(core, home, first, second)
    if core.sets.randomised and (does & LABELS or (home.issued and not does & REVISES)):
        home.issued += 1


@inlined
def digest_of(y: float) -> int:
    return keys.digest(0, y, math.nan)


@inlined
def pair(content: int, label: int) -> int:
    """Return the fact that a prediction with this content has had this label."""
    return derive(content, label)


@step
def remember_pair(core: Record, key: int, content: int, label: int) -> None:
    index.remember(core, key, content)
    index.remember(core, key, pair(content, label))


@inlined
def close(core: Record, key: int, content: int, label: int) -> None:
    """Note that an id has had its label, and has nothing waiting."""
    index.put(
        core, key, index.FORGOTTEN if core.event.does & PRIVATE else index.ANSWERED, label, content
    )


@inlined
def keep(core: Record, kind: int) -> int:
    """Make the event wait, for no longer than `max_age`, and return its slot."""
    slot = entries.add(core, core.event.entry, kind)
    if core.max_age < math.inf:
        queue.push(core, slot, core.clock + max(core.pace.leap, 0.0) + core.max_age)
    return slot
