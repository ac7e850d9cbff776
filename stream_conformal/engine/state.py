"""A roster's whole state as plain values and columns, for checkpoints and for pickle."""

import collections
from typing import Any

from ..kernel import snapshot
from ..text import clock
from .keys import ClassKey
from .roster import Roster

State = dict[str, Any]


def capture(roster: Roster) -> State:
    pending, alarms = roster.pending, roster.alarms
    return {
        "columns": snapshot.capture(roster.store),
        "groups": dict(roster.groups),
        "classes": {group: dict(labels) for group, labels in roster.classes.items()},
        "counts": dict(sorted((+roster.counts).items())),
        "retired": dict(roster.retired),
        "time_style": None if roster.clock[0] == clock.NEVER else roster.time_style,
        "tickets": dict(pending.tickets),
        "early": dict(pending.early),
        "closed": dict(pending.closed),
        "closed_before": dict(pending.closed_before),
        "alarms": list(alarms.recent),
        "openers": list(alarms.openers.values()),
        "harms": list(alarms.harms.values()),
    }


def restore(roster: Roster, state: State) -> None:
    """Fill a new roster."""
    snapshot.restore(roster.store, state["columns"])
    roster.groups.update(state["groups"])
    roster.classes.update(state["classes"])
    roster.keys.update({number: group for group, number in roster.groups.items()})
    for group, labels in roster.classes.items():
        roster.keys.update({number: ClassKey(group, label) for label, number in labels.items()})
    if not all(0 < number < roster.store.count for number in (*roster.keys, *roster.store.vacant)):
        raise ValueError("its lane numbers are inconsistent")
    roster.counts.update(state["counts"])
    roster.retired.update(state["retired"])
    roster.time_style = state["time_style"]

    pending, alarms = roster.pending, roster.alarms
    pending.tickets.update(state["tickets"])
    pending.early.update(state["early"])
    pending.closed, pending.closed_before = state["closed"], state["closed_before"]
    pending.by_group.update(collections.Counter(held[1][0] for held in pending.tickets.values()))

    alarms.recent.extend(state["alarms"])
    for latest, saved in (alarms.openers, state["openers"]), (alarms.harms, state["harms"]):
        for alarm in saved:
            latest[alarm.group if alarm.label is None else ClassKey(alarm.group, alarm.label)] = (
                alarm
            )
