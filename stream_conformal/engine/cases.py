"""Reads and checks a classifier's prediction in any of its forms, and checks labels against it."""

import dataclasses
import math
import struct
from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from ..formulas.label_scores import MAX_CLASSES, PROBABILITY_SLACK, rounding
from ..kernel.ids import number_of_label
from ..results.records import LabelSet
from ..support import checks
from ..text.labels import label_of
from ..text.names import lookalike
from .settings import Settings

MOST = 1 + PROBABILITY_SLACK

_MOST_KEPT = 2**16  # the most labels to cache, over all `Classes` and their answers
_LISTED = 20
_FLOAT_ALONE = {float}


class Whole(dict[Hashable, Any]):
    """Probabilities by label that are known to list every class."""


class Classes:
    """The labels of a prediction in order, with what can be cached for them."""

    __slots__ = ("answers", "count", "is_whole", "labels", "learnt", "numbers", "pack")

    def __init__(self, labels: tuple[Hashable, ...], is_whole: bool) -> None:
        self.labels, self.count, self.is_whole = labels, len(labels), is_whole
        self.numbers = struct.pack(f"{len(labels)}q", *map(number_of_label, labels))
        self.pack = struct.Struct(f"{len(labels)}d").pack
        self.learnt: dict[Hashable, int] = {}
        """The column of each label that has been seen, and so needs no further check."""
        self.answers: dict[int, LabelSet] = {}
        """The sets given so far, by the integer that the kernel encodes each as."""


@dataclasses.dataclass(slots=True)
class Case:
    classes: Classes
    probabilities: list[float]
    scores: np.ndarray | None = None
    """Those of a custom score."""
    as_numbers: tuple[float, float] = math.nan, math.nan
    """Once it has been answered: a hash by which to spot a duplicate, and its top probability."""


class Cases:
    """Reads predictions, and keeps the `Classes` of recent ones."""

    def __init__(self, settings: Settings) -> None:
        self._named, self._with_levels = settings.classes, settings.class_alphas
        self.of_mappings: dict[tuple[Hashable, ...], Classes] = {}
        self._whole: dict[tuple[Hashable, ...] | int, Classes] = {}
        self._kept = 0

    def read(self, y_pred: Any) -> tuple[Classes, Collection[Any]]:
        """Return a prediction's classes, and their probabilities, which are yet to be checked."""
        if isinstance(y_pred, float):
            return self._binary(y_pred)
        if isinstance(y_pred, np.ndarray):
            y_pred = y_pred.tolist()
        if not isinstance(y_pred, (list, tuple)):
            if isinstance(y_pred, (dict, Mapping)) or hasattr(y_pred, "items"):  # as a Series has
                mapping = y_pred if isinstance(y_pred, dict) else dict(y_pred.items())
                return self.of_labels(tuple(mapping), type(y_pred) is Whole), mapping.values()
            if hasattr(y_pred, "tolist"):
                return self.read(y_pred.tolist())
            if not isinstance(y_pred, Sequence) or isinstance(y_pred, (str, bytes)):
                return self._binary(y_pred)
        if len(y_pred) == 1 and isinstance(y_pred[0], (list, tuple)):  # `predict_proba` of one row
            y_pred = y_pred[0]
        return self._binary(y_pred[0]) if len(y_pred) == 1 else (self.of_count(len(y_pred)), y_pred)

    def _binary(self, y_pred: Any) -> tuple[Classes, tuple[float, float]]:
        try:
            chance = y_pred if type(y_pred) is float else checks.number(y_pred, "y_pred")
        except ValueError:
            raise ValueError(
                "y_pred must be the positive class's probability, a sequence of probabilities, "
                f"or a mapping from labels to them; got {y_pred!r}"
            ) from None
        if not 0.0 <= chance <= MOST:
            raise ValueError(f"y_pred must be a probability, in [0, 1], got {chance!r}")
        return self.of_count(2), (1.0 - chance if chance < 1.0 else 0.0, chance)

    def of_count(self, count: int) -> Classes:
        """Return the classes of a sequence of `count` probabilities."""
        if (classes := self._whole.get(count)) is None:
            if self._named and len(self._named) != count:
                raise ValueError(
                    f"y_pred has probabilities for {count:,} classes, but classes names "
                    f"{len(self._named):,}"
                )
            if not count:
                raise ValueError("y_pred is an empty sequence")
            classes = self._whole[count] = self.of_labels(self._named or (*range(count),), True)
        return classes

    def of_labels(self, labels: tuple[Hashable, ...], is_whole: bool) -> Classes:
        known: Any = self._whole if is_whole else self.of_mappings
        if (classes := known.get(labels)) is None:
            self._check_classes(labels, is_whole)
            self.keep(len(labels))
            classes = known[labels] = Classes(labels, is_whole)
        return classes

    def keep(self, labels: int) -> None:
        """Count labels that are about to be cached, and clear the cache if it is full."""
        self._kept += labels + 8
        if self._kept > _MOST_KEPT:
            self._kept = 0
            self.of_mappings.clear()
            self._whole.clear()

    def _check_classes(self, labels: tuple[Hashable, ...], is_whole: bool) -> None:
        if len(labels) > MAX_CLASSES:
            raise ValueError(f"y_pred passes the limit of {MAX_CLASSES:,} classes")
        for label in filter(checks.is_missing, labels):
            raise ValueError(f"y_pred has a probability for {label}, which marks a missing label")
        if self._named:
            if not labels:
                raise ValueError(f"y_pred has no probability for any of {spelt(self._named)}")
            named = set(map(label_of, self._named))
            for label in labels:
                if label_of(label) not in named:
                    raise ValueError(f"y_pred has {label!r}, which is not among the classes named")
        for label in self._with_levels:
            if class_of(label, labels) not in labels and (is_whole or _lookalike(label, labels)):
                raise ValueError(
                    f"class_alphas names {label!r}, but the classes are {spelt(labels)}"
                )

    def check(self, y_pred: Any) -> Case:
        """Return the probabilities as floats, or say what is wrong with them."""
        classes, given = self.read(y_pred)
        values = [*given]
        is_sound = {*map(type, values)} == _FLOAT_ALONE and min(values) >= 0.0
        if not (is_sound and (total := sum(values)) <= MOST):
            values = [*map(_probability, classes.labels, values)]
            total = sum(values)
        if total > 1 + rounding(len(values)) or (
            classes.is_whole and total < 1 - rounding(len(values))
        ):
            raise ValueError(
                f"the probabilities add up to {total:.4g}, not 1; if they are scores, "
                "divide them by their sum"
            )
        return Case(classes, values)

    def check_class(self, y: Hashable, labels: Collection[Hashable], is_whole: bool) -> Hashable:
        """Return the class that a label spells, or the label if it may be one that was left out."""
        if (y := class_of(y, labels)) in labels:
            return y
        labels = [label for label in labels if label is not None]
        if self._named and class_of(y, self._named) not in self._named:
            raise ValueError(f"the label {y!r} is none of the classes {spelt(self._named)}")
        if is_whole:
            raise ValueError(
                f"the label {y!r} is none of the classes {spelt(labels)}; name them in the order "
                "of their probabilities, with the positive one second, as in classes=['no', 'yes']"
            )
        if not self._named and (other := _lookalike(y, labels)):
            raise ValueError(f"the label {y!r} is no class of y_pred, which spells it {other!r}")
        return y


def class_of(y: Hashable, classes: Collection[Hashable]) -> Hashable:
    """Return the class that `y` spells, as "1" spells 1, or else `y`."""
    if y in classes:
        return y
    for label in classes:
        if label_of(label) == label_of(y):
            return label
    return y


def _lookalike(y: Hashable, labels: Collection[Hashable]) -> str | None:
    is_word = isinstance(y, str) and len(y.strip()) > 1  # "a" and "A" may both be classes
    return lookalike(str(y), labels) if is_word else None


def spelt(labels: Sequence[Hashable]) -> str:
    return ", ".join(map(repr, labels[:_LISTED])) + ", ..." * (len(labels) > _LISTED)


def _probability(label: Hashable, value: Any) -> float:
    probability = checks.number(value, f"the probability of {label!r}")
    if not 0.0 <= probability <= MOST:
        raise ValueError(f"the probability of {label!r} must be in [0, 1], got {probability!r}")
    return probability
