"""Finding a log's bad rows, and what the others do, before anything changes."""

import dataclasses
import math

import numpy as np

from ...kernel.intake.event import LABELS, PREDICTS
from ...kernel.join.keys import NO_ID
from ...support.arrays import codes_present
from ..panels import BEHIND, TOO_FAR, when_due
from .log import Log, Rows, select
from .order import in_order


@dataclasses.dataclass
class Plan:
    rows: Rows
    """The good rows, in order of time."""
    bad: dict[int, str]
    label_only: np.ndarray | None
    """Which rows bring the label of an earlier prediction, if any does."""
    group_codes: list[int]
    """The groups of the good predictions, in the order in which they first come."""
    does: np.ndarray


def screen(log: Log) -> Plan:
    label_only = _label_only(log)
    bad = _check_values(log, label_only) | _check_times(log, label_only)
    rows = in_order(log, bad)
    if log.targets is not None and (too_far := _place_forecasts(log, rows, label_only)):
        bad |= too_far
        rows = in_order(log, bad)
    admitted, refused = _admit_groups(log, rows, label_only)
    if refused:
        bad |= refused
        rows = in_order(log, bad)
    does = np.array([PREDICTS + LABELS * log.has_labels], np.int8)
    if label_only is not None:
        does = does - label_only.view(np.int8) * np.int8(PREDICTS)
    return Plan(rows, dict(sorted(bad.items())), label_only, admitted, does)


def _label_only(log: Log) -> np.ndarray | None:
    if not (log.has_ids and log.has_labels) or log.predicted.all():
        return None
    return ~log.predicted & (log.keys != NO_ID) & (log.brings_only_labels | (log.ys == log.ys))


def _check_values(log: Log, label_only: np.ndarray | None) -> dict[int, str]:
    bad, scorer = {}, log.intake.scorer
    suspect = log.suspect if label_only is None else log.suspect & ~label_only
    suspect = suspect if log.bad_label is False else suspect | log.bad_label
    for row in np.flatnonzero(suspect).tolist():
        try:
            is_label = label_only is not None and label_only[row]
            y_pred, given, y = log.event(row)
            scorer.check_label(y, None if is_label else scorer.check(y_pred, given))
        except ValueError as error:
            bad[row] = str(error)
    return bad


def _check_times(log: Log, label_only: np.ndarray | None) -> dict[int, str]:
    bad = {}
    if log.times is not None and log.dues is not None:
        for row in np.flatnonzero(np.isinf(log.dues)).tolist():
            bad[row] = f"{log.name('label_time')} is infinite"
        if (undated := np.isnan(log.dues) & log.predicted & (log.ys == log.ys)).any():
            log.dues = np.where(undated, math.inf, log.dues)  # such a label never becomes known
        if label_only is not None:
            log.times = np.where(label_only & np.isnan(log.times), log.dues, log.times)
    if log.times is not None and log.targets is not None:
        is_sound = (log.times < log.targets) & (log.targets < math.inf)
        for row in np.flatnonzero(~is_sound & log.predicted).tolist():
            bad[row] = f"{log.name('target_time')} must be a time after {log.name('time')}"
    if log.times is not None:
        for row in np.flatnonzero(~np.isfinite(log.times)).tolist():
            bad[row] = f"{log.name('time')} is missing or infinite"
    return bad | log.unread_times


def _place_forecasts(log: Log, rows: Rows, label_only: np.ndarray | None) -> dict[int, str]:
    """Put each row in the group of its steps ahead, and hold its label until its target time."""
    times, targets = np.asarray(log.times), np.asarray(log.targets)
    order = np.arange(log.count)[rows]
    if label_only is not None:
        order = order[~label_only[order]]
    codes = np.broadcast_to(select(log.group_codes, order), len(order))
    _check_new_series(log, codes, times[order], targets[order])
    log.placement, places = log.state.groups.panels.place(
        log.group_names, codes, times[order], targets[order]
    )
    log.group_names = list(log.placement.leads) or [None]
    log.group_codes = np.zeros(log.count, np.int64)
    log.group_codes[order] = np.maximum(places, 0)
    dues = math.nan if log.dues is None else log.dues
    log.dues = np.where(log.predicted & (log.ys == log.ys), when_due(dues, targets), dues)
    return dict.fromkeys(order[places < 0].tolist(), TOO_FAR)


def _check_new_series(log: Log, codes: np.ndarray, times: np.ndarray, targets: np.ndarray) -> None:
    """Refuse the past of a new series, if it cannot be answered as it would have been in time."""
    state, settings = log.state, log.state.settings
    if settings.method.standardises:
        cause = "under adaptive their bands would draw on the other series' future"
    elif settings.window.ticks < math.inf:
        cause = "a timed window cannot go back to theirs"
    else:
        return
    if not (log.has_labels and (behind := times < state.clock[0]).any()):
        return
    behind &= np.array([name not in state.groups.panels.series for name in log.group_names])[codes]
    # A late cutoff alone does no harm, since none of its labels is due before its forecasts.
    if behind.any() and targets[behind].min() <= times[behind].max():
        raise ValueError(BEHIND.format(cause))


def _admit_groups(
    log: Log, rows: Rows, label_only: np.ndarray | None
) -> tuple[list[int], dict[int, str]]:
    """Return the codes of the groups that have room, and the rows of the others."""
    groups, names = log.state.groups, log.group_names
    is_whole = isinstance(rows, slice) and label_only is None and log.count > 0
    if is_whole and len(names) <= groups.room:
        return codes_present(log.group_codes, len(names)), {}
    order = np.arange(log.count)[rows]
    if label_only is not None:
        order = order[~label_only[order]]
    codes = np.broadcast_to(select(log.group_codes, order), len(order))
    present = codes_present(codes, len(names))
    new = [names[code] for code in present if names[code] not in groups.numbers]
    refused = set(list(dict.fromkeys(new))[groups.room :])
    if not refused:
        return present, {}
    order = order[np.array([name in refused for name in names])[codes]]
    theirs = np.broadcast_to(select(log.group_codes, order), len(order)).tolist()
    reasons = (groups.no_room_for(names[code]) for code in theirs)
    admitted = [code for code in present if names[code] not in refused]
    return admitted, dict(zip(order.tolist(), reasons, strict=True))
