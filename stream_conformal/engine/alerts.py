"""An engine's alerts, built from the kernel's reports in the order in which they were made."""

import dataclasses
from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np

from ..kernel import mail
from ..kernel.alerts import budget
from ..kernel.layout.mail import REPORT
from ..results.alert import Alert
from ..results.spelling import Moment
from ..text import clock
from . import findings
from .slices import Slice

HISTORY = 1000
"""The alerts that are kept after they have ended."""

MOST_FINDINGS, MOST_GROUPS = 8, 10

REFUSED = "refused"
"""The one kind that the kernel cannot find, since it never sees a bad row."""

_REFUSALS = -1, 0

Cause = tuple[int, int]
"""What was found, and for a broken group or slice its place among those that stand."""


class Alerts:
    """An alert lasts until all its causes have ended, or until a worse one takes them over."""

    def __init__(self, slice_of: Callable[[int], Slice]) -> None:
        self._slice_of = slice_of
        self.kept: dict[int, Alert] = {}
        """By a number that counts up."""
        self.causes: dict[Cause, int] = {}
        """The alert that each lasting cause belongs to."""
        self.lines: dict[Cause, tuple[int, int, list[Hashable], Slice | None]] = {}
        """Where each is told, as an alert and one of its findings, and whom it names."""
        self._named: list[Hashable] = []
        self._slice: Slice | None = None

    def record(self, notice: np.void, keys: Mapping[int, Hashable], style: int) -> Alert | None:
        """Take one report, and return the alert if it is time to page."""
        report = dict(zip(REPORT.names or (), notice.item(), strict=True))
        kind, cause = report["kind"], (int(report["cause"]), int(report["subject"]))
        counts = {name: int(report[name]) for name in ("labels", "predictions")}
        time = clock.spell(report["time"], style)
        now = counts["labels"] if time is None else time
        latest = next((n for n in reversed(self.kept) if self.kept[n].kind != REFUSED), 0)
        if kind == mail.NAMED and cause[0] == budget.SLICE_MISSES:
            self._slice = self._slice_of(cause[1])
        elif kind == mail.NAMED:
            self._named.append(keys[cause[1]])
        elif kind == mail.PAGED:
            return self._change(latest, **counts)
        elif kind == mail.ENDED:
            self._end(cause, now)
        elif kind == mail.REVISED:
            self._revise(cause, report["amount"], report["other"])
        else:
            if kind == mail.OPENED:
                latest = next(reversed(self.kept), 0) + 1
                name = findings.KINDS[cause[0]]
                self.kept[latest] = Alert(name, now, None, (), None, findings=(), **counts)
                self._forget_oldest()
            elif kind == mail.EXPLAINED:
                latest = self.causes.get((budget.ERRORS, 0), latest)
            self._add(latest, cause, report["amount"], report["other"], now)
        return None

    def _change(self, number: int, **fields: Any) -> Alert:
        alert = self.kept[number] = dataclasses.replace(self.kept[number], **fields)
        return alert

    def _add(self, number: int, cause: Cause, amount: float, other: float, now: Moment) -> None:
        alert, earlier = self.kept[number], self.causes.get(cause)
        named = [group for group in dict.fromkeys(self._named) if group is not None]
        part, self._named, self._slice = self._slice, [], None
        if earlier is not None and earlier != number:
            self._change(earlier, end=now)
            self.causes = {each: number if n == earlier else n for each, n in self.causes.items()}
        self.causes[cause] = number
        self.lines[cause] = number, len(alert.findings), named, part
        said = (*alert.findings, findings.describe(cause[0], amount, other, named, part))
        groups = tuple(dict.fromkeys([*alert.groups, *named]))[:MOST_GROUPS]
        part = alert.slice or part
        self._change(number, end=None, groups=groups, slice=part, findings=said[:MOST_FINDINGS])

    def _revise(self, cause: Cause, amount: float, other: float) -> None:
        number, line, named, part = self.lines.get(cause, (0, 0, [], None))
        if number == self.causes.get(cause) and line < len(self.kept[number].findings):
            said = list(self.kept[number].findings)
            said[line] = findings.describe(cause[0], amount, other, named, part)
            self._change(number, findings=tuple(said))

    def _end(self, cause: Cause, now: Moment) -> None:
        self.lines.pop(cause, None)
        number = self.causes.pop(cause, None)
        if number is not None and number not in self.causes.values():
            self._change(number, end=now)

    @property
    def refuses(self) -> bool:
        return _REFUSALS in self.causes

    def begin_refusals(self, now: Moment, labels: int, predictions: int) -> Alert:
        number = self.causes[_REFUSALS] = next(reversed(self.kept), 0) + 1
        said = ("Over a tenth of the rows are being refused, so they get no answer",)
        alert = self.kept[number] = Alert(REFUSED, now, None, (), None, labels, predictions, said)
        self._forget_oldest()
        return alert

    def end_refusals(self, now: Moment) -> None:
        self._end(_REFUSALS, now)

    def end_all(self, now: Moment) -> None:
        for cause in list(self.causes):
            self._end(cause, now)

    def _forget_oldest(self) -> None:
        if len(self.kept) > HISTORY:
            del self.kept[next(n for n, alert in self.kept.items() if alert.end is not None)]

    def to_plain(self) -> dict[str, Any]:
        """Return values that a checkpoint can hold."""
        names = [field.name for field in dataclasses.fields(Alert)]
        kept = {n: {name: getattr(alert, name) for name in names} for n, alert in self.kept.items()}
        return {"kept": kept, "causes": dict(self.causes), "lines": dict(self.lines)}

    def restore(self, plain: Mapping[str, Any]) -> None:
        self.kept = {number: Alert(**fields) for number, fields in plain["kept"].items()}
        self.causes, self.lines = dict(plain["causes"]), dict(plain["lines"])
        if not self.kept.keys() >= set(self.causes.values()):
            raise ValueError("its alerts are inconsistent")
