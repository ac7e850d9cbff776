"""Which changes of settings are allowed, and which parts of the state each one invalidates."""

import dataclasses
from collections.abc import Collection
from typing import Any

from ...formulas.scores import Absolute, Signed
from ...text.labels import label_of
from ..settings import Settings

_NEEDS_A_NEW_ENGINE = ("seed", "class_conditional")


@dataclasses.dataclass(frozen=True)
class Change:
    old: Settings
    new: Settings

    @classmethod
    def of(cls, old: Settings, options: dict[str, Any]) -> Change:
        if unknown := options.keys() - old.options().keys():
            raise ValueError(f"{min(unknown)} is not an option")
        new = dataclasses.replace(old, **options)
        if new.classifies != old.classifies:
            raise ValueError("label sets and intervals have nothing in common; start a new engine")
        return cls(old, new)

    def check(self, groups: int, labels: Collection[str]) -> None:
        """Refuse a change that an engine with data cannot make. `labels` are the classes seen."""
        if self.touches("classes") and not self._keeps_classes(labels):
            raise ValueError(
                "classes cannot be renamed, reordered or dropped, since earlier predictions and "
                "labels go by them; start a new engine"
            )
        for name in filter(self.touches, _NEEDS_A_NEW_ENGINE):
            raise ValueError(f"{name} cannot change, since the windows follow from it")
        if self.rescores and not self.old.classifies:
            raise ValueError(
                f"nothing learnt under the {self.old.score.name} score has a meaning under "
                f"{self.new.score.name}; start a new engine"
            )
        if groups > self.new.max_groups:
            raise ValueError(f"max_groups is below the {groups:,} groups that the engine has")

    def _keeps_classes(self, labels: Collection[str]) -> bool:
        """Whether each class so far keeps its name, and its place in a sequence."""
        old, new = ([*map(label_of, each.classes)] for each in (self.old, self.new))
        if old:
            return (new or [*range(len(old))])[: len(old)] == old
        seen = {*map(label_of, labels)}
        by_mapping = any(isinstance(label, str) for label in seen)  # places are numbers
        return seen <= {*new} and (by_mapping or new == [*range(len(new))])

    def touches(self, *names: str) -> bool:
        return any(getattr(self.old, name) != getattr(self.new, name) for name in names)

    @property
    def rescores(self) -> bool:
        """Whether a label would now have another residual."""
        kinds = {type(self.old.score), type(self.new.score)}
        return self.touches("score") and not kinds <= {Absolute, Signed}

    @property
    def _has_residuals(self) -> bool:
        return self.old.classifies or not self.old.method.standardises

    @property
    def restarts(self) -> bool:
        """Whether the method starts again, and learns from the residuals in the windows."""
        if self.touches("method", "side") or self.rescores:
            return True
        return self._has_residuals and self.touches(
            "alpha", "alphas", "class_alphas", "score", "window"
        )

    @property
    def keeps_scores(self) -> bool:
        return not self.rescores and (self._has_residuals or not self.restarts)

    @property
    def retargets(self) -> bool:
        return self.touches("alpha", "class_alphas")
