"""The names of lanes, and the random salts that follow from them."""

import dataclasses
import hashlib
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from ..support import checks


@dataclasses.dataclass(frozen=True, slots=True)
class ClassKey:
    """Names the lane of one class in one group. A group's own lane is named by the group."""

    group: Hashable
    label: Hashable


def split_key(key: Hashable) -> tuple[Hashable, Hashable]:
    """Return the group, and the class or None."""
    return (key.group, key.label) if isinstance(key, ClassKey) else (key, None)


def group_key(group: Any) -> Hashable:
    """Check a group's name. Every spelling of a missing one is the default group, None."""
    if group is None or type(group) is str or type(group) is int or type(group) is ClassKey:
        return group
    checks.hashable(group, "group")
    return None if checks.is_missing(group) else group


def _canonical(key: Any) -> str:
    # Keys that are equal share a lane, so 1, 1.0, True and numpy's 1 must share a salt too.
    if isinstance(key, np.generic):
        key = key.item()
    if isinstance(key, ClassKey):
        return f"{_canonical(key.group)}/{_canonical(key.label)}"
    if isinstance(key, tuple):
        return f"({','.join(map(_canonical, key))})"
    if isinstance(key, frozenset):
        return f"{{{','.join(sorted(map(_canonical, key)))}}}"
    if isinstance(key, int) or (isinstance(key, float) and key.is_integer()):
        return str(int(key))
    return repr(key) if isinstance(key, str) else str(key)


def salts(seed: int, keys: Iterable[Hashable]) -> np.ndarray:
    """Return a number for each key that is the same in every process."""
    texts = (f"{seed}:{_canonical(key)}".encode(errors="backslashreplace") for key in keys)
    digests = (hashlib.blake2b(text, digest_size=8).digest() for text in texts)
    return np.frombuffer(b"".join(digests), "<i8")
