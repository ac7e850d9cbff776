"""Turns a case's context (what is known when it is predicted) into numbers for the kernel."""

import contextlib
import dataclasses
import decimal
import itertools
import math
import numbers
from collections.abc import Collection, Hashable, Iterable, Mapping
from typing import Any, Protocol

import numpy as np

from ..formulas.label_scores import MAX_CLASSES
from ..kernel.layout.slices import MAX_CONTEXT
from ..kernel.slices.places import ABSENT, FIRST_VALUE, MOST_CATEGORIES, OTHER
from ..kernel.store import Store
from ..support import checks
from ..text.labels import label_of
from ..text.names import lookalike

Value = float | str | bool | None
"""A number, a category, or None if it is missing."""

LONGEST_CATEGORY = 200  # characters; the rest are ignored


def value_of(value: Any, name: str) -> Value:
    if type(value) is str:
        return value[:LONGEST_CATEGORY]
    if type(value) is float:
        return value if value == value else None
    if type(value) is int and abs(value) < 2**1023:
        return float(value)
    if isinstance(value, (bool, np.bool_)):
        return bool(value)
    checks.hashable(value, f"the context {name!r}")
    if checks.is_missing(value):
        return None
    if isinstance(value, (numbers.Real, decimal.Decimal)) and not isinstance(value, np.timedelta64):
        return math.inf if isinstance(value, int) and abs(value) >= 2**1023 else float(value)
    return str(value)[:LONGEST_CATEGORY]


class Row(Protocol):
    """Values by name, as a dict or a pandas Series has them."""

    def items(self) -> Iterable[tuple[Any, Any]]: ...


def checked(context: Any) -> dict[str, Value]:
    if not hasattr(context, "items") or not all(isinstance(n, str) for n, _ in context.items()):
        raise ValueError(f"context must map the names of columns to values, got {context!r}")
    return {name: value_of(value, name) for name, value in context.items()}


@dataclasses.dataclass(slots=True)
class Column:
    """One column of context. Its first value decides whether it holds numbers or categories."""

    place: int
    has_numbers: bool = False
    categories: dict[Hashable, int] = dataclasses.field(default_factory=dict)

    def known(self, value: Value) -> float | None:
        """Return what the kernel takes for a value, or None if it must first be admitted."""
        if value is None:
            return math.nan
        if self.has_numbers:
            if type(value) is str:
                with contextlib.suppress(ValueError):
                    value = float(value)
            return value if type(value) is float and value != ABSENT else math.inf
        code = self.categories.get(_category(value))
        return OTHER if code is None and len(self.categories) >= MOST_CATEGORIES else code


def _category(value: Value) -> Hashable:
    return f"{value:.15g}" if type(value) is float else value


class Context:
    """The names of an engine's columns, categories and classes. All are bounded in number."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.columns: dict[str, Column] = {}
        self.classes: dict[int, str] = {}
        """By the number that stands for each in the kernel."""
        self._given: Any = store.view("given")

    def name_class(self, number: int, label: Hashable) -> None:
        if number not in self.classes and len(self.classes) < MAX_CLASSES:
            self.classes[number] = str(label_of(label))

    def write(self, context: Mapping[str, Any]) -> bool:
        """Give the kernel a case's values. Return False if one has to be admitted first."""
        given, columns = self._given, self.columns
        if len(context) < len(columns):
            for place in range(len(columns)):
                given[place] = ABSENT
        number: float | None
        try:
            for name, value in context.items():
                column, kind = columns[name], type(value)
                if not column.has_numbers:
                    number = column.categories.get(value) if kind is str else None
                else:
                    is_plain = (kind is float or kind is int) and -1e300 < value < 1e300
                    number = value if is_plain else None
                if number is None and (number := column.known(value_of(value, name))) is None:
                    return False
                given[column.place] = number
        except KeyError:
            return False
        return True

    def admit_row(self, context: Mapping[str, Value]) -> None:
        self.admit_columns(list(context))
        for name, value in context.items():
            self.admit(self.columns[name], value)

    def admit_lists(
        self, lists: Mapping[str, list[Any]], rows: np.ndarray
    ) -> list[np.ndarray | None]:
        """Admit the values of the `rows` that are flagged, and return every engine column."""
        self.admit_columns(list(lists))
        encoded: list[np.ndarray | None] = [None] * len(self.columns)
        for name, values in lists.items():
            column, numbers = self.columns[name], np.zeros(len(rows))
            chosen = itertools.compress(values, rows.tolist())
            numbers[rows] = [self.admit(column, value_of(value, name)) for value in chosen]
            encoded[column.place] = numbers
        return encoded

    def objection(self, names: Collection[str]) -> str | None:
        """Say why a case or table cannot have these columns, if it cannot."""
        if not (new := [name for name in names if name not in self.columns]):
            return None
        if len(self.columns) + len(new) > MAX_CONTEXT:
            return f"context would pass the limit of {MAX_CONTEXT} columns"
        left_out = [name for name in self.columns if name not in names]
        for name in new:
            if known := lookalike(name, left_out):
                return f"the context {name!r} is known as {known!r}; spell it the same way"
        return None

    def check_names(self, names: list[str]) -> None:
        if objection := self.objection(names):
            raise ValueError(objection)

    def admit_columns(self, names: list[str]) -> None:
        self.check_names(names)
        if new := [name for name in names if name not in self.columns]:
            self._store.set_context_width(len(self.columns) + len(new))
            self.columns |= {n: Column(place) for place, n in enumerate(new, len(self.columns))}

    def admit(self, column: Column, value: Value) -> float:
        """Return the kernel's number for a value, adding it to the column if it is new."""
        if (number := column.known(value)) is not None:
            return number
        if type(value) is float and not column.categories:
            column.has_numbers = True
        else:
            column.categories[_category(value)] = FIRST_VALUE + len(column.categories)
            self._mark_kind(column)
        return self.admit(column, value)

    def _mark_kind(self, column: Column) -> None:
        number = self._store.built_in_columns + column.place
        self._store.columns["has_categories"][number] = bool(column.categories)

    def to_plain(self) -> dict[str, Any]:
        """Return values that a checkpoint can hold."""
        columns = {name: (c.has_numbers, list(c.categories)) for name, c in self.columns.items()}
        return {"columns": columns, "classes": dict(sorted(self.classes.items()))}

    def restore(self, plain: Mapping[str, Any]) -> None:
        """Undo `to_plain`, and drop any column that has been admitted since."""
        if len(plain["columns"]) > self._store.core["context_width"] or any(
            len(categories) > MOST_CATEGORIES for _, categories in plain["columns"].values()
        ):
            raise ValueError("its slices are inconsistent")
        self._store.set_context_width(len(plain["columns"]))
        self.columns, self.classes = {}, dict(plain["classes"])
        for place, (name, (has_numbers, categories)) in enumerate(plain["columns"].items()):
            codes = {category: code for code, category in enumerate(categories, FIRST_VALUE)}
            self.columns[name] = Column(place, has_numbers, codes)
            self._mark_kind(self.columns[name])
