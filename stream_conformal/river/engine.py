"""The engine behind a wrapper."""

import dataclasses
from collections.abc import Hashable
from typing import Any

from ..engine.engine import ALL, Engine
from ..engine.keys import group_key
from ..results.status import Status
from .matching import Outstanding


class MatchingEngine(Engine):
    """An engine that also holds, and counts as pending, the predictions that have no id."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.outstanding = Outstanding(self.roster)

    def status(self, group: Hashable = ALL, *, label: Hashable = None) -> Status:
        status = super().status(group, label=label)
        if label is not None:
            return status
        return self._with_outstanding(status, ALL if group is ALL else group_key(group))

    def statuses(self) -> list[Status]:
        return [self._with_outstanding(status, status.group) for status in super().statuses()]

    def _with_outstanding(self, status: Status, group: Hashable) -> Status:
        return dataclasses.replace(status, pending=status.pending + self.outstanding.count(group))

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"outstanding": vars(self.outstanding) | {"roster": None}}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        super().__setstate__(saved)
        self.outstanding = Outstanding(self.roster)
        for name, value in saved["outstanding"].items():
            setattr(self.outstanding, name, self.roster if name == "roster" else value)
