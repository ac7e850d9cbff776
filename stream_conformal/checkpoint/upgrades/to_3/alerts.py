"""The alerts, history and slices, from version 2 to 3."""

import numpy as np

from ....formulas.shortfall import bad_stretches, surplus_of
from ...schema import Columns, Saved

_GAUGES = 12
_NEW_PLACES = [0, -1, -1, 4, 5, -1, -1, 8, 9, 10, 11]  # of version 2's gauges, or -1 for none
_NEW_GAUGES = [1, 2, 3, 6, 7]
_SETTLING = 4  # the epochs in which a new gauge's level forgets that it began at zero
_HUGE = 1e150
_STRETCHES = 3


def upgrade(saved: Saved) -> None:
    columns = saved.columns
    saved.values["alerts"] = saved.values["alerts"] | {"lines": {}}
    _add_gauges(columns)
    columns["lane.habits.unbounded_moves"] = columns["lane.habits.moves"]
    # How far a cut column's values reached was not kept, so none can be called a stray.
    columns["column.low"] = np.full(len(columns["column.sampled"]), -np.finfo(float).max)
    columns["column.high"] = -columns["column.low"]
    columns["core.history.run.last"] = columns["core.history.labels"]
    _keep_stretches(columns, saved.values["settings"]["alpha"])


def _add_gauges(columns: Columns) -> None:
    """The new ones start with no past, and cannot page until they have one."""
    prefix = "core.alerts.gauges."
    for name, old in list(columns.items()):
        if name.startswith(prefix) and len(old) == len(_NEW_PLACES):
            new = np.zeros(_GAUGES + 1)
            new[_NEW_PLACES] = old
            columns[name] = new[:_GAUGES]
    if columns["core.alerts.errors.blocks"].item():
        late = columns["core.alerts.errors.epochs"].item() + _SETTLING
        for name, value in ("bar", _HUGE), ("reach", _HUGE), ("late", late):
            columns[prefix + name][_NEW_GAUGES] = value
    columns["core.alerts.logs"] = columns["core.alerts.logs"][[0, 0]]


def _keep_stretches(columns: Columns, alpha: float) -> None:
    """Note the bad stretches of a history with no times, whose periods a first time would merge."""
    if columns["core.history.timed"].item():
        return

    def rows(ledger: str) -> np.ndarray:
        fields = "start", "labels", "covered", "unbounded"
        return np.column_stack([columns[f"history.{ledger}.{name}"] for name in fields])

    days, closed, present = rows("whole_days"), rows("whole_hours"), rows("hours")
    present = present[present[:, 0] == columns["core.history.start"].item()]
    if columns["core.history.whole_hours.dropped"].item():
        days = days[days[:, 0] <= columns["core.history.whole_hours.lost"].item()]
        closed = closed[closed[:, 0] >= (days[:, 0] + days[:, 1]).max(initial=0)]
        closed = np.vstack([days, closed])
    if len(present):
        closed = np.vstack([closed, [present[0, 0], *present[:, 1:].sum(axis=0)]])
    _, labels, covered, unbounded = closed.T
    bounds = columns["core.history.labels"].item() - np.append(np.cumsum(labels[::-1])[::-1], 0)
    bounded, missed = labels - unbounded, labels - covered
    kept = columns["core.history.worst.surplus"]
    for place, run in enumerate(bad_stretches(bounded, missed, alpha, _STRETCHES)):
        counts = bounded[run].sum(), missed[run].sum()
        fields = {"labels": counts[0], "misses": counts[1], "surplus": surplus_of(*counts, alpha)}
        fields |= {"first": bounds[run.start], "last": bounds[run.stop], "start": -np.inf}
        for name, value in fields.items():
            columns[f"core.history.worst.{name}"][place] = value
    columns["core.history.run.place"][0] = kept.argmin()
