"""The parts of a `Status` that only a classifier has."""

import dataclasses
from collections.abc import Hashable
from typing import Any

from ..text.labels import label_of


@dataclasses.dataclass(frozen=True, slots=True)
class ClassFigures:
    """The labels of one true class, and how many were in their set.

    >>> print(ClassFigures(0.99, 200, 197))
    98.5% of 200 labels (target 99%)
    """

    target: float
    labels: int
    covered: int

    @property
    def coverage(self) -> float | None:
        return self.covered / self.labels if self.labels else None

    def __str__(self) -> str:
        share = f"{self.coverage:.1%} of {self.labels:,} labels" if self.labels else "no labels"
        return f"{share} (target {100 * self.target:.6g}%)"

    def to_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self) | {"coverage": self.coverage}


class ByClass(dict[Hashable, ClassFigures]):
    """Figures by label, in which "1" finds 1."""

    def __missing__(self, label: Hashable) -> ClassFigures:
        if label_of(label) in self:
            return self[label_of(label)]
        raise KeyError(label)

    def worst(self, most: int) -> list[tuple[Hashable, ClassFigures]]:
        """Return all in their own order, or if they are too many, those that fall most short."""
        items = list(self.items())
        if len(items) > most:
            items.sort(key=lambda item: item[1].covered - item[1].target * item[1].labels)
        return items[:most]


@dataclasses.dataclass(frozen=True, slots=True)
class Decisions:
    """What came of `max_error`, among the predictions that have had their label.

    >>> print(Decisions(0.05, 1000, 600, 27))
    60.0% of 1,000 labelled cases, and 4.5% of those wrongly (aiming for at most 5%)
    """

    max_error: float
    labels: int
    decided: int
    wrong: int

    @property
    def share(self) -> float | None:
        """The share of cases that were decided."""
        return self.decided / self.labels if self.labels else None

    @property
    def error(self) -> float | None:
        """The share of decisions that were wrong."""
        return self.wrong / self.decided if self.decided else None

    def __str__(self) -> str:
        cases, limit = (
            f"of {self.labels:,} labelled cases",
            f"aiming for at most {100 * self.max_error:.6g}%",
        )
        if not self.decided:
            return f"none {cases}, since none looked safe enough ({limit} wrong)"
        return f"{self.share:.1%} {cases}, and {self.error:.1%} of those wrongly ({limit})"

    def to_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self) | {"share": self.share, "error": self.error}
