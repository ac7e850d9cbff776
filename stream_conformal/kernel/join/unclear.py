"""Uses of an id that can be read in two ways. The engine picks one, and warns once.

Two predictions under one id may be a case and its revision, or two cases. A prediction under an id
that has had its label may be for the id's next case, or be a second model's for the old one.
"""

from ...jit import inlined, step
from ...jit.pointers import Record
from .. import mail
from . import index, keys

_IN_ORDER = 2**keys.DIGEST_BITS  # a fact for the index to remember, unequal to any digest
_SURPLUS = 100  # how many more predictions than labels a group has waiting before it is warned
_TOLD_OF_ID, _TOLD_OF_GROUP = 2, 4  # bits of `core.warned`


@inlined
def is_in_order(core: Record, key: int) -> bool:
    """Say whether the id's predictions last had a label each, and so were not revisions."""
    return index.recalls(core, key, _IN_ORDER)


@step
def note_further_label(core: Record, key: int) -> None:
    """Note that a prediction which was taken for a revision has had a label of its own."""
    index.remember(core, key, _IN_ORDER)
    _warn(core, _TOLD_OF_ID, mail.UNCLEAR_ID)


@step
def note_leftovers(core: Record, key: int) -> None:
    """Note that an id has gone on to a new case, after more predictions than labels."""
    if is_in_order(core, key):
        index.forget(core, key, _IN_ORDER)
    _warn(core, _TOLD_OF_ID, mail.UNCLEAR_ID)


@step
def note_closed_id(core: Record, home: Record) -> None:
    """Note a prediction under an id that has had its label, and warn if those are piling up."""
    if home.pending > max(home.seen, home.habits.labels) + _SURPLUS:
        _warn(core, _TOLD_OF_GROUP, mail.LATE_GROUP)


@inlined
def _warn(core: Record, bit: int, remark: float) -> None:
    if not core.warned & bit:
        core.warned |= bit
        mail.remark(core, remark, core.clock)
