"""`Engine.process`: screen a log, run its good rows, and put the answers beside them."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from ...kernel.batch import UNLABELLED
from ...kernel.layout import STATES
from ...support import arrays
from ...text import clock
from ..alarms import logger
from ..router import Router
from ..sets import Sets
from .interval_log import IntervalLog
from .log import Log
from .screening import Plan, screen
from .set_log import SetLog

PREFIX = "conformal_"
"""What our columns take when the log has one of the same name."""

_STATE_NAMES = arrays.from_strings(STATES)
_BAD_ROWS_LOGGED = 5
_NO_ROWS = np.empty(0, np.int64)


def process(
    engine: Router,
    source: Any,
    renamed: Mapping[str, str | None],
    strict: bool,
    on_bad_row: Callable[[int, str], object] | None,
) -> pa.Table:
    table, rule = _as_table(source), engine.rule
    log: Log = (
        SetLog(engine, table, renamed, rule)
        if isinstance(rule, Sets)
        else IntervalLog(engine, table, renamed, rule.score)
    )
    plan = screen(log)
    if plan.bad:
        _report(plan.bad, strict, on_bad_row)
    held, ids = _unlabelled_with_ids(log, plan)

    roster = engine.roster
    groups = [log.group_names[code] for code in plan.group_codes]
    numbers = np.full(len(log.group_names), -1)
    start = None if log.times is None else next(iter(log.times[plan.rows]), None)
    if start is not None and roster.clock[0] == clock.NEVER:
        roster.time_style = log.time_style
    numbers[plan.group_codes] = roster.open_groups(groups, start)
    roster.counts["bad_rows"] += len(plan.bad)
    _count_labels(log, plan, numbers)

    if _needs_events(log, plan, ids):
        late_faults = _replay(log, plan)
        roster.counts["bad_rows"] += len(late_faults)
        _report(late_faults, False, on_bad_row)
    elif groups:
        _run(log, plan, numbers, held, ids)
    unanswered = [*plan.bad, *plan.label_only]
    return _with_answers(log, unanswered, list(plan.bad))


def _as_table(source: Any) -> pa.Table:
    if isinstance(source, pa.Table):
        return source
    if isinstance(source, pa.RecordBatch):
        return pa.Table.from_batches([source])
    if not hasattr(source, "__arrow_c_stream__"):
        raise ValueError(
            f"process needs a table with the Arrow stream interface, got {type(source)}"
        )
    return pa.RecordBatchReader.from_stream(source).read_all()


def _report(
    bad: dict[int, str], strict: bool, on_bad_row: Callable[[int, str], object] | None
) -> None:
    for count, (row, reason) in enumerate(bad.items()):
        if strict:
            raise ValueError(f"row {row}: {reason}")
        if on_bad_row is not None:
            on_bad_row(row, reason)
        elif count < _BAD_ROWS_LOGGED:
            logger.warning("Skipped row %d: %s", row, reason)
        else:
            logger.warning("Skipped %d more bad rows", len(bad) - count)
            return


def _unlabelled_with_ids(log: Log, plan: Plan) -> tuple[np.ndarray, list[Hashable]]:
    """Return the rows to keep for a later label, in order, and their ids."""
    if not log.has_ids or log.labelled.all():
        return _NO_ROWS, []
    waiting = ~log.labelled if log.dues is None else ~log.labelled & np.isnan(log.dues)
    rows = np.arange(log.count)[plan.rows][waiting[plan.rows]]
    ids = log.ids(rows)
    return rows[[id is not None for id in ids]], [id for id in ids if id is not None]


def _count_labels(log: Log, plan: Plan, numbers: np.ndarray) -> None:
    """Count the labels that are missing, and those timed before their own prediction."""
    if not log.has_labels:
        return
    missing = ~log.labelled
    if log.dues is not None:
        predictions = log.labelled & log.predicted
        missing |= predictions & np.isnan(log.dues)
        early = (predictions & (log.dues < log.times))[plan.rows]
        log.roster.counts["early_labels"] += int(np.count_nonzero(early))
    if missing.any():
        rows = np.arange(log.count)[plan.rows][missing[plan.rows]]
        codes = np.zeros_like(rows) if log.group_codes is None else log.group_codes[rows]
        np.add.at(log.roster.store.lanes["figures"]["skipped"], numbers[codes], 1)


def _needs_events(log: Log, plan: Plan, held_ids: list[Hashable]) -> bool:
    """Say whether the rows must, or had better, take the per-event path."""
    early = log.roster.pending.early
    # The join on id is Python's, so the batch loop cannot make one between two rows.
    if plan.label_only or (early and any(id in early for id in held_ids)):
        return True
    if not log.compiles or (held_ids and isinstance(log, SetLog)):
        return True
    return log.roster.prefers_events(log.count)


def _run(log: Log, plan: Plan, numbers: np.ndarray, held: np.ndarray, ids: list[Hashable]) -> None:
    roster, before = log.roster, log.roster.clock[0]
    roster.drop_views()
    tickets = log.run(plan.rows, numbers, held)
    times = (
        [before] * len(ids) if log.times is None else np.maximum(log.times[held], before).tolist()
    )
    pending, ages = roster.pending, roster.settings.max_age is not None
    for id, ticket, now in zip(ids, tickets, times, strict=True):
        if ages:
            pending.expire(now)
        pending.hold(id, ticket, now)
    if ages:
        pending.expire(roster.clock[0])
    if roster.store.core["notice_count"]:
        roster.publish()


def _replay(log: Log, plan: Plan) -> dict[int, str]:
    """Take the rows through the per-event path, and return any that turn out to be bad."""
    late_faults = {}
    engine, rule = log.engine, log.engine.rule
    rows = np.arange(log.count)[plan.rows]
    for row, id, group in zip(rows.tolist(), log.ids(rows), log.groups(rows), strict=True):
        y_pred, given, y = log.event(row)
        now = None if log.times is None else log.times.item(row)
        due = None if log.dues is None else log.dues.item(row)
        if row in plan.label_only:
            try:
                covered = engine.join.receive(id, y, now, due if due == due else None)
            except ValueError as error:  # a custom score can fail only once it has both halves
                covered, late_faults[row] = None, str(error)
        else:
            waits = not log.labelled[row] and (due is None or due != due)
            ticket = engine.join.submit(y_pred, given, group, now, id if waits else None)
            answer, covered = rule.answer(ticket), None
            log.note(row, ticket)
            log.states[row] = STATES.index(answer.state)
            if log.labelled[row]:
                covered = rule.learn(ticket, y, due) if due == due else y in answer
        log.covered[row] = UNLABELLED if covered is None else covered
    return late_faults


def _with_answers(log: Log, unanswered: list[int], bad: list[int]) -> pa.Table:
    valid = None
    if unanswered:
        valid = np.ones(log.count, bool)
        valid[unanswered], log.states[unanswered], log.covered[bad] = False, 0, UNLABELLED
    states = arrays.from_numpy(log.states, pa.int8(), valid)
    added = log.answers(valid) | {
        "covered": arrays.from_numpy(log.covered > 0, pa.bool_(), log.covered != UNLABELLED),
        "state": pa.DictionaryArray.from_arrays(states, _STATE_NAMES, safe=False),
    }
    prefix = ""
    while any(prefix + name in log.names for name in added):
        prefix += PREFIX
    if prefix:
        names = ", ".join(prefix + name for name in added)
        log.roster.warn_once(f"The log has a column named like one of ours, so ours are {names}.")
    table = log.table
    for name, values in added.items():
        table = table.append_column(prefix + name, values)
    return table
