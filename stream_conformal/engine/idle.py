"""Dropping groups that have gone quiet."""

import numpy as np

from . import summary
from .roster import Roster


def expire_groups(roster: Roster, idle: float) -> int:
    """Close the groups with nothing pending and no label for more than `idle` ticks."""
    groups = list(roster.groups)
    if not groups:
        return 0
    figures = summary.measure(roster, [roster.family(group) for group in groups])
    quiet = (figures["used_at"] < roster.clock[0] - idle) & (figures["queued"] == 0)
    gone = [i for i in np.flatnonzero(quiet).tolist() if not roster.pending.by_group.get(groups[i])]
    for name in summary.CUMULATIVE:
        roster.retired[name] = roster.retired.get(name, 0) + figures[name][gone].sum().item()
    roster.close([groups[index] for index in gone])
    roster.counts["idle_groups"] += len(gone)
    return len(gone)
