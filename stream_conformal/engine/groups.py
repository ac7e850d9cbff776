"""An engine's lanes by name: one for each group, and one for each class that has its own window."""

import contextlib
import dataclasses
import functools
import hashlib
from collections.abc import Hashable, Iterable, Iterator
from typing import Any

import numpy as np

from ..formulas.label_scores import MAX_CLASSES
from ..kernel.store import BLANK, Store
from ..support import checks
from ..text.labels import label_of
from ..text.names import name_of
from .panels import Lead, Panels, Placement
from .settings import Settings


@dataclasses.dataclass(frozen=True, slots=True)
class ClassKey:
    """Names the lane of one class in one group. A group's own lane is named by the group."""

    group: Hashable
    label: Hashable


def split_key(key: Hashable) -> tuple[Hashable, Hashable]:
    """Return the group, and the class or None."""
    return (key.group, key.label) if isinstance(key, ClassKey) else (key, None)


def join_key(group: Hashable, label: Hashable) -> Hashable:
    """Undo `split_key`."""
    return group if label is None else ClassKey(group, label)


def group_key(group: Any) -> Hashable:
    """Check a group's name. Every spelling of a missing name, or part of one, becomes None."""
    if group is None or type(group) is str or type(group) is int:
        return group
    if isinstance(group, tuple):
        parts = tuple(map(group_key, group))
        return group if parts == group else parts
    checks.hashable(group, "group")
    return None if checks.is_missing(group) else group


def _salt_text(key: Any) -> str:
    # Keys that are equal share a lane, so 1, 1.0, True and numpy's 1 must share a salt too.
    if isinstance(key, np.generic):
        key = key.item()
    if isinstance(key, ClassKey):
        return f"{_salt_text(key.group)}/{_salt_text(label_of(key.label))}"
    if isinstance(key, tuple):
        return f"({','.join(map(_salt_text, key))})"
    if isinstance(key, frozenset):
        return f"{{{','.join(sorted(map(_salt_text, key)))}}}"
    if isinstance(key, int) or (isinstance(key, float) and key.is_integer()):
        return str(int(key))
    return repr(key) if isinstance(key, str) else str(key)


def salts(seed: int, keys: Iterable[Hashable]) -> np.ndarray:
    """Return a number for each key that is the same in every process."""
    texts = (f"{seed}:{_salt_text(key)}".encode(errors="backslashreplace") for key in keys)
    digests = (hashlib.blake2b(text, digest_size=8).digest() for text in texts)
    return np.frombuffer(b"".join(digests), "<i8")


class Groups:
    """Opens, finds and closes lanes."""

    def __init__(self, settings: Settings, store: Store) -> None:
        self._settings, self._store = settings, store
        self.numbers: dict[Hashable, int] = {}
        self.classes: dict[Hashable, dict[Hashable, int]] = {}
        self.keys: dict[int, Hashable] = {}
        self.retired: dict[str, float] = {}
        """The figures of the groups that have been closed."""
        self.panels = Panels()
        self._leads: dict[Hashable, Lead] = {}
        self._first_spellings: dict[Hashable, Hashable] = {}
        """By `label_of`, each class as it was spelt when it first got a lane."""

    def class_spelt(self, group: Hashable, label: Hashable) -> Hashable:
        """Return the name of a class's lane, so that 1 and "1" share one.

        Two different texts, such as "1.1" and "1.10", are always two classes.
        """
        if label in self.classes.get(group, ()):
            return label
        first = self._first_spellings.get(label_of(label), label)
        return label if isinstance(first, str) == isinstance(label, str) else first

    def lane_of_class(self, group: Hashable, label: Hashable) -> int:
        lanes = self.classes.get(group, {})
        return lanes.get(label) or lanes.get(self.class_spelt(group, label), BLANK)

    def _note_spellings(self, labels: Iterable[Hashable]) -> None:
        for label in labels:
            self._first_spellings.setdefault(label_of(label), label)

    def number_of(self, key: Hashable) -> int:
        """Return the lane of a group or `ClassKey`, or the blank one if it has none."""
        if isinstance(key, ClassKey):
            return self.lane_of_class(key.group, key.label)
        return self.numbers.get(key, BLANK)

    def check_not_series(self, name: Hashable) -> None:
        if name in self.panels.series and name not in self.numbers:
            series = "this engine" if name is None else f"series {name!r}"
            raise ValueError(
                f"{series} has a window for each step ahead, so its forecasts need a target_time "
                "and a time, to say which"
            )

    def members(self, name: Hashable) -> list[Hashable]:
        """Return the group of this name, and those of each step ahead if it names a series."""
        return [group for group in (name, *self.panels.groups_of(name)) if group in self.numbers]

    def family(self, group: Hashable) -> list[int]:
        """Return the numbers of a group's own lane and its classes' lanes."""
        own = self.numbers.get(group)
        return [] if own is None else [own, *self.classes.get(group, {}).values()]

    def lanes_of(self, name: Hashable) -> list[int]:
        """Return the same for a group, or for every group of a series."""
        if name not in self.panels.series:
            return self.family(name)
        return [*self.family(group) for group in self.members(name)]

    @contextlib.contextmanager
    def placing(self, placement: Placement | None) -> Iterator[None]:
        """Tell the lanes that open meanwhile how far ahead they look, and then keep the series."""
        leads, series = placement or ({}, {})
        self._leads = leads
        try:
            yield
        finally:
            self._leads = {}
        known = self.panels.series
        new = series.keys() - known.keys()
        known.update(series)
        self._drop_empty_series(new)

    def _drop_empty_series(self, names: Iterable[Hashable]) -> None:
        for name in names:
            if not any(group in self.numbers for group in self.panels.groups_of(name)):
                del self.panels.series[name]

    def spelt(self, text: Any) -> Hashable:
        """Return the group that a file or a line means. One opened as "7" stays under that name."""
        name = name_of(text)
        is_known = name in self.numbers or name in self.panels.series
        return name if is_known else self._other_spellings.get(name, name)

    @functools.cached_property
    def _other_spellings(self) -> dict[Hashable, Hashable]:
        known = *self.numbers, *self.panels.series
        return {name: group for group in known if (name := name_of(group)) != group}

    @property
    def room(self) -> int:
        return self._settings.max_groups - len(self.numbers)

    def no_room_for(self, group: Hashable) -> str:
        return f"group {group!r} would pass max_groups={self._settings.max_groups:,}"

    def open(self, groups: list[Hashable]) -> list[int]:
        """Return the lane of each group, opening those that are new, or none if one has no room."""
        if new := [group for group in dict.fromkeys(groups) if group not in self.numbers]:
            for group in self.panels.series.keys() & new:
                self.check_not_series(group)
            if len(new) > self.room:
                raise ValueError(self.no_room_for(new[self.room]))
            self.numbers.update(zip(new, self._add(new), strict=True))
        return [self.numbers[group] for group in groups]

    def open_classes(self, group: Hashable, labels: list[Hashable]) -> list[int]:
        """Return the lane of each of these classes, opening those that are new."""
        known = self.classes.get(group, {})
        labels = [self.class_spelt(group, label) for label in labels]
        if new := [label for label in dict.fromkeys(labels) if label not in known]:
            if len(known) + len(new) > MAX_CLASSES:
                raise ValueError(
                    f"label {new[-1]!r} would pass the limit of {MAX_CLASSES:,} classes"
                )
            [home] = self.open([group])
            numbers = self._add([ClassKey(group, label) for label in new])
            self._store.lanes["home"][numbers] = home
            self._store.lanes["level"][numbers] = [*map(self._settings.level_of_class, new)]
            self.classes[group] = known
            known.update(zip(new, numbers, strict=True))
            self._note_spellings(new)
        return [known[label] for label in labels]

    def _add(self, keys: list[Any]) -> list[int]:
        numbers = self._store.add(salts(self._settings.seed, keys)).tolist()
        self.keys.update(zip(numbers, keys, strict=True))
        if self._leads:
            lanes, chains = self._store.lanes, self._store.with_followers(numbers)
            leads = (self._leads.get(split_key(key)[0], (0, 0.0)) for key in keys)
            lanes["step"][chains], lanes["lead"][chains] = zip(*leads, strict=True)
        return numbers

    def close(self, groups: Iterable[Hashable]) -> dict[int, Hashable]:
        """Free the groups' lanes, and return the key that each had."""
        numbers = []
        for group in groups:
            numbers += self.family(group)
            del self.numbers[group]
            self.classes.pop(group, None)
        closed = {number: self.keys.pop(number) for number in numbers}
        self._store.remove(numbers)
        self._drop_empty_series(list(self.panels.series))
        return closed

    def restore(self, numbers: dict[Hashable, int], classes: dict[Hashable, Any]) -> None:
        self.numbers.update(numbers)
        self.classes.update(classes)
        self.keys.update({number: group for group, number in numbers.items()})
        for group, labels in classes.items():
            self._note_spellings(labels)
            self.keys.update({number: ClassKey(group, label) for label, number in labels.items()})
        store = self._store
        if not all(0 < number < store.count for number in (*self.keys, *store.vacant)):
            raise ValueError("its lane numbers are inconsistent")
