"""Version 4 added episodes of harm, and a history for slices, classes, levels and decisions."""

from typing import Any

from ..schema import Saved
from .blanks import filled

_BATCH, _BATCHES_A_MARK, _MOST_EPISODES = 256, 20, 1000
_RISK_BINS = 64


def upgrade(saved: Saved) -> Saved:
    has_slices = len(saved.columns["column.sampled"]) > 0
    saved = filled(saved, 4)
    values, columns = saved
    values["bad_rows"] = _recent_bad_rows(saved)
    for name in [name for name in columns if name.startswith("history.part_")]:
        columns[name] = columns[name][:0]
    if has_slices:
        columns["column.unmarked"] = columns["column.batches"] % _BATCHES_A_MARK * _BATCH
    columns["lane.harm.onset_labels"][:] = columns["core.history.labels"]
    if columns["core.history.labels"][0]:
        # The parts were not followed before, which reads as if their past up to now was dropped.
        for ledger, present in ("part_hours", "start"), ("part_days", "day"):
            columns[f"core.history.{ledger}.lost"][:] = columns[f"core.history.{present}"]
            for count in ("dropped", "closed", "last"):
                columns[f"core.history.{ledger}.{count}"][:] = 1
    # A series has five more numbers, with which it finds holidays and nights.
    values["series"] = {name: (*known, *[0.0] * 5) for name, known in values["series"].items()}
    for name in ("labels", "decisions", "debt"):
        columns[f"core.ledger.{name}"][:] = columns[f"lane.advice.ledger.{name}"].sum()
    columns["core.ledger.excused"][:] = columns["core.ledger.debt"].clip(0)
    columns["core.ledger.reach"][:] = _RISK_BINS * (columns["core.ledger.labels"] > 0)
    columns["core.pace.marks"][:] = columns["core.clock"]
    columns["core.pace.reaches"][:] = columns["core.pace.reach"]
    values["episodes"] = dict(enumerate(_lasting_harms(saved)[-_MOST_EPISODES:], 1))
    return saved


def _recent_bad_rows(saved: Saved) -> tuple[int, int, int]:
    """Version 3 kept only a total of bad rows. It counts as recent if over 10 and over 1%."""
    bad, labels = (
        int(saved.columns[f"core.{n}"][0]) for n in ("counts.bad_rows", "history.labels")
    )
    return (99 * min(bad, 20), 0, labels) if bad > 10 and 99 * bad > labels else (0, 0, 0)


def _lasting_harms(saved: Saved) -> list[tuple[Any, ...]]:
    values, columns = saved
    episodes = []
    for alarm in values["harms"]:
        group, label = alarm.group, alarm.label
        lane = values["groups"][group] if label is None else values["classes"][group][label]
        if columns["lane.harm.harmed"][lane]:
            since = int(columns["lane.seen"][lane]) - alarm.change_index
            labels = max(int(columns["core.history.labels"][0]) - since, 0)
            start = labels if alarm.change_time is None else alarm.change_time
            episodes.append((group, label, start, None))
    return episodes
