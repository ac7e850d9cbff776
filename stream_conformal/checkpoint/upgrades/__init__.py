"""The steps from each version of the format to the next."""

from collections.abc import Callable

from .. import schema
from ..schema import VERSION, Saved
from . import to_2, to_3, to_4, to_5

UPGRADES: dict[int, Callable[[Saved], Saved]] = {
    1: to_2.upgrade,
    2: to_3.upgrade,
    3: to_4.upgrade,
    4: to_5.upgrade,
}
"""By the version that each starts from."""


def to_present(saved: Saved, version: int) -> Saved:
    for each in range(version, VERSION):
        schema.check(saved, each)
        saved = UPGRADES[each](saved)
    schema.check(saved, VERSION)
    return saved
