"""A breakdown of the history as the page takes it: sums for each member and period."""

import dataclasses
from typing import Any

import numpy as np

from ..engine import Breakdown, Past
from . import chance

_KEYS = ("member", "start", "end")
_COUNTS = ("labels", "covered", "unbounded")
_MOST_TARGETS = 30  # for which chance is tabulated; the page shifts the nearest for any other
_DIGITS = 9


@dataclasses.dataclass(frozen=True)
class Sums:
    """`rows` are as in a `Breakdown`, with `allowed` misses and perhaps a `total_score`."""

    members: list[Any]
    rows: dict[str, np.ndarray]

    @classmethod
    def of(cls, breakdown: Breakdown, past: Past, alphas: Any = None) -> Sums:
        """`alphas` are one level or each member's, if not those that the engine had at the time."""
        members, rows = breakdown.members, dict(breakdown.rows)
        if alphas is None:
            alphas = past.alphas(rows["start"], rows["end"])
        elif np.ndim(alphas):
            alphas = np.array(alphas)[rows["member"]]
        rows["allowed"] = alphas * rows["labels"]
        if (misses := rows.pop("total_miss", None)) is not None and not past.settings.classifies:
            rows["total_score"] = past.scores(rows["total_width"], misses, alphas)
        return cls(members, rows)

    def where(self, chosen: np.ndarray) -> Sums:
        return Sums(self.members, {name: values[chosen] for name, values in self.rows.items()})

    def within(self, start: float, end: float) -> Sums:
        """Keep the periods that have any part in this range."""
        overlaps = (self.rows["end"] > start) & (self.rows["start"] < end)
        return self if overlaps.all() else self.where(overlaps)

    def only(self, places: Any) -> Sums:
        """Keep these members, in this order."""
        new_places = np.full(len(self.members), -1)
        new_places[places] = np.arange(len(places))
        members = new_places[self.rows["member"]]
        renumbered = Sums([self.members[n] for n in places], self.rows | {"member": members})
        return renumbered.where(members >= 0)

    def total(self, name: str) -> np.ndarray:
        return np.bincount(self.rows["member"], self.rows[name], len(self.members))

    def collapsed(self, first: int = 0) -> Sums:
        """Give the members from the `first` on one row each, for the whole span."""
        if not len(self.rows["member"]):
            return self
        places = np.flatnonzero(self.total("labels"))
        places = places[places >= first]
        rows = {name: self.total(name)[places] for name in self.rows if name not in _KEYS}
        rows["member"] = places
        rows["start"] = np.full(len(places), self.rows["start"].min())
        rows["end"] = np.full(len(places), self.rows["end"].max())
        kept = self.where(self.rows["member"] < first).rows
        return Sums(self.members, {name: np.append(kept[name], rows[name]) for name in rows})

    def coarsened(self) -> Sums:
        """Join the periods in twos."""
        starts, firsts, periods = np.unique(self.rows["start"], True, True)
        ends, last = self.rows["end"][firsts], len(starts) - 1
        spans = {"start": starts[periods & ~1], "end": ends[np.minimum(periods | 1, last)]}
        return Sums(self.members, self.rows | spans)

    def worst_first(self) -> np.ndarray:
        """Return the members' places, by their misses beyond those allowed, in standard errors."""
        labels, allowed = self.total("labels"), self.total("allowed")
        spread = np.sqrt(allowed * (1 - allowed / np.maximum(labels, 1)))
        surplus = (labels - self.total("covered") - allowed) / np.maximum(spread, 1e-9)
        return np.argsort(-surplus, kind="stable")

    def plain(self, unit: float, scores: float) -> dict[str, Any]:
        """Return the periods, and a row for each member in each. Moments are divided by `unit`."""
        rows = self.rows
        spans, period_of = np.unique(rows["start"] + 1j * rows["end"], return_inverse=True)
        labels, allowed = (np.bincount(period_of, rows[name]) for name in ("labels", "allowed"))
        targets = (1 - allowed / labels).round(_DIGITS)
        cells, cell_of = np.unique(rows["member"] * len(spans) + period_of, return_inverse=True)
        member, period = np.divmod(cells, max(len(spans), 1))
        columns = {"member": member, "period": period}
        for name in [name for name in rows if name not in _KEYS]:
            sums = np.bincount(cell_of, rows[name])
            columns[name] = sums.astype(np.int64) if name in _COUNTS else _rounded(sums)
        own = (1 - columns.pop("allowed") / columns["labels"]).round(_DIGITS - 2)
        if not np.allclose(own, targets[period], rtol=0, atol=1e-6):
            columns["target"] = own
        distinct = np.unique(own.round(6))
        distinct = distinct[:: len(distinct) // _MOST_TARGETS + 1]
        return {
            "starts": (spans.real / unit).tolist(),
            "ends": (spans.imag / unit).tolist(),
            "targets": targets.tolist(),
            "rows": {name: values.tolist() for name, values in columns.items()},
            "chance": [chance.around(target, scores) for target in distinct.tolist()],
        }


@np.errstate(all="ignore")
def _rounded(values: np.ndarray) -> np.ndarray:
    """Drop the digits that would only make the JSON longer."""
    scale = 10.0 ** np.clip(_DIGITS - 1 - np.floor(np.log10(np.abs(values))), 0, 300)
    return np.round(values * scale) / scale
