"""`Engine.process`: screen a log, run its good rows, and put the answers beside them."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from ...kernel.intake.event import PREDICTS
from ...kernel.intake.outcomes import UNLABELLED
from ...kernel.layout.lane import STATES
from ...kernel.single import ARRIVED
from ...kernel.store import BLANK
from ...support import arrays
from ...text import clock
from .. import batches
from ..bad_rows import BatchRows
from ..batches import NO_NUMBERS, Columns
from ..in_context import in_context
from ..intake import Intake
from ..notices import logger
from ..panels import LEAK
from ..refusals import LabelTally
from ..state import HOLDING, REARRANGING
from .interval_log import IntervalLog
from .log import Log, select
from .order import argsort
from .screening import Plan, screen
from .set_log import SetLog
from .sources import as_table

PREFIX = "conformal_"
"""What our columns take when the log has one of the same name."""

_STATE_NAMES = arrays.from_strings(STATES)
_BAD_ROWS_LOGGED = 5


def process(
    intake: Intake,
    source: Any,
    group: str | Sequence[str] | None,
    renamed: Mapping[str, str | None],
    strict: bool,
    on_bad_row: Callable[[int, str], object] | None,
    from_text: bool,
    context: str | Sequence[str] | Mapping[str, str] | None,
    p_values: bool = False,
    tally: LabelTally | None = None,
) -> pa.Table:
    """A caller that has the table in parts gives a `tally`, and checks it after the last."""
    state, table = intake.state, as_table(source, intake.state.settings.classifies)
    groups = [group] if isinstance(group, str) else list(group or ())
    names = [context] if isinstance(context, str) else context
    columns = names if names is None or isinstance(names, Mapping) else {n: n for n in names}
    kind = SetLog if state.settings.classifies else IntervalLog

    def work() -> pa.Table:
        state.store.core["rows_done"] = 0
        try:
            log = kind(intake, table, groups, renamed, from_text)
            if isinstance(log, SetLog):
                log.count_labels(labels := tally or LabelTally())
                if tally is None:
                    labels.check()
            log.read_context(columns)
            if p_values:
                log.p_values = np.full(log.count, np.nan)
            if log.may_leak:
                state.notices.warn_once(LEAK)
            return _process(log, strict, on_bad_row)
        except KeyboardInterrupt as interrupt:
            _say_how_far(interrupt, int(state.store.core["rows_done"]), len(table))
            raise

    return state.turn(HOLDING, work)


def _process(log: Log, strict: bool, on_bad_row: Callable[[int, str], object] | None) -> pa.Table:
    plan = screen(log)
    _report(plan.bad, strict, on_bad_row)
    state = log.state
    before, began = state.recent_bad_rows(), state.clock[0]
    late_faults = _take(log, plan) if len(plan.bad) < log.count else {}
    bad = plan.bad | late_faults
    if bad or any(before):
        state.change(state.count_bad_rows, before, began, _as_they_came(log, plan, bad))
    _report(late_faults, False, on_bad_row)
    return _with_answers(log, plan)


def _as_they_came(log: Log, plan: Plan, bad: Collection[int]) -> BatchRows:
    """Place the rows in order of time, if the good ones were taken in that order."""
    order, times = np.arange(log.count), NO_NUMBERS if log.times is None else log.times
    if not isinstance(plan.rows, slice) and (np.diff(plan.rows) < 0).any():
        order = argsort(times)
        times = times[order]
    predicts = np.ones(log.count, bool) if plan.label_only is None else ~plan.label_only
    masks = np.isin(np.arange(log.count), [*bad]), log.ys == log.ys, predicts
    return BatchRows.of(*(np.flatnonzero(mask[order]) for mask in masks), times=times)


def _say_how_far(interrupt: Any, done: int, count: int) -> None:
    interrupt.rows_done = done
    interrupt.add_note(
        f"process had taken the first {done:,} good rows of {count:,}, in order of time, "
        "and nothing of the rest."
    )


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


def _take(log: Log, plan: Plan) -> dict[int, str]:
    """Put the good rows through the intake, and return any that turn out to be bad."""
    with log.state.groups.placing(log.placement):
        columns = log.state.change(_open_lanes, log, plan)
    if log.p_values is not None or not batches.suits_loop(log.intake, columns):
        return _take_singly(log, np.arange(log.count)[plan.rows], columns)
    contexts = log.state.turn(
        REARRANGING, log.context.admit, plan.rows, columns.does & PREDICTS > 0
    )
    log.state.change(log.run, plan.rows, columns, contexts)
    return {}


def _open_lanes(log: Log, plan: Plan) -> Columns:
    state, rows = log.state, plan.rows
    times, dues = (NO_NUMBERS if each is None else each[rows] for each in (log.times, log.dues))
    if plan.group_codes:
        log.intake.check_timed(times[0])
    if state.clock[0] == clock.NEVER and log.times is not None:
        state.time_style = log.time_style
    numbers = np.full(len(log.group_names), BLANK)
    numbers[plan.group_codes] = state.groups.open([log.group_names[c] for c in plan.group_codes])
    lanes, keys = numbers[select(log.group_codes, rows)], select(log.keys, rows)
    return Columns(select(plan.does, rows), keys, lanes, log.ys[rows], times, dues)


def _take_singly(log: Log, rows: np.ndarray, columns: Columns) -> dict[int, str]:
    late_faults = {}
    fields = (
        columns.does,
        columns.keys,
        select(log.group_codes, rows),
        columns.times,
        columns.dues,
    )
    lists = (np.broadcast_to(column, len(rows)).tolist() for column in (rows, *fields))
    for row, does, key, code, time, due in zip(*lists, strict=True):
        event, covered = log.event(row), None
        group, context = log.group_names[code], log.context.of_row(row)
        if log.p_values is not None and does & PREDICTS and log.ys[row] == log.ys[row]:
            log.p_values[row] = _p_value(log.intake, key, group, event, time, context)
            does |= ARRIVED
        try:
            answer = batches.take_one(log.intake, does, key, group, event, time, due, context)
        except ValueError as error:
            if does & PREDICTS:
                raise
            late_faults[row] = str(error)  # a custom score can fail only once it has both halves
            answer = None
        if not does & PREDICTS:
            covered = answer
        else:
            log.note(row, answer)
            log.states[row] = STATES.index(answer.state)
            if log.ys[row] == log.ys[row]:
                covered = event[2] in answer
        log.covered[row] = UNLABELLED if covered is None else covered
    return late_faults


def _p_value(
    intake: Intake, key: int, group: Any, event: Any, time: float, context: dict[str, Any]
) -> float:
    """Move the clock for a row, and return its label's p-value."""
    (y_pred, inputs, y), scorer = event, intake.scorer
    if time == time:
        intake.state.change(intake.arrive, PREDICTS, key, time)
    return in_context(
        intake.state, context or None, scorer.p_value, scorer.check(y_pred, inputs), y, group
    )


def _with_answers(log: Log, plan: Plan) -> pa.Table:
    valid = None
    if plan.bad or plan.label_only is not None:
        valid = np.ones(log.count, bool) if plan.label_only is None else ~plan.label_only
        valid[list(plan.bad)], log.covered[list(plan.bad)] = False, UNLABELLED
        log.states *= valid
    states = arrays.from_numpy(log.states, pa.int8(), valid)
    added = log.answers(valid) | {
        "covered": arrays.from_numpy(log.covered > 0, pa.bool_(), log.covered != UNLABELLED),
        "state": pa.DictionaryArray.from_arrays(states, _STATE_NAMES, safe=False),
    }
    if log.p_values is not None:
        added["p_value"] = arrays.from_numpy(log.p_values, pa.float64(), ~np.isnan(log.p_values))
    prefix = ""
    while any(prefix + name in log.names for name in added):
        prefix += PREFIX
    if prefix:
        names = ", ".join(prefix + name for name in added)
        log.state.notices.warn_once(
            f"The log has a column named like one of ours, so ours are {names}."
        )
    table = log.table
    for name, values in added.items():
        table = table.append_column(prefix + name, values)
    return table
