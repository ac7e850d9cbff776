"""Finding a log's bad rows and its order, before anything changes."""

import dataclasses

import numpy as np

from .log import Log, Rows

MAX_QUEUED = 10_000_000
"""How many labels may wait for their `label_time` between two calls."""


@dataclasses.dataclass
class Plan:
    rows: Rows
    """The good rows, in order of time."""
    bad: dict[int, str]
    label_only: set[int]
    """The rows that bring the label of an earlier prediction."""
    group_codes: list[int]
    """The groups of the good rows."""


def screen(log: Log) -> Plan:
    bad: dict[int, str] = {}
    label_only = _label_only(log, bad)
    for row in np.flatnonzero(log.suspect).tolist():
        if row not in label_only and row not in bad:
            try:
                log.check(row)
            except ValueError as error:
                bad[row] = str(error)
    if label_only and log.times is not None and log.dues is not None:
        untimed = [row for row in label_only if np.isnan(log.times[row])]
        log.times[untimed] = log.dues[untimed]
    if log.times is not None:
        for row in np.flatnonzero(~np.isfinite(log.times)).tolist():
            bad.setdefault(row, f"{log.name('time')} is missing or infinite")
    if log.dues is not None:
        for row in np.flatnonzero(np.isinf(log.dues)).tolist():
            bad.setdefault(row, f"{log.name('label_time')} is infinite")
        _check_backlog(log, log.dues)
    label_only -= bad.keys()
    rows = _order(log, bad)
    admitted, refused = _admit_groups(log, rows, label_only)
    if refused:
        bad |= refused
        rows = _order(log, bad)
    return Plan(rows, dict(sorted(bad.items())), label_only, admitted)


def _label_only(log: Log, bad: dict[int, str]) -> set[int]:
    if not log.has_ids:
        return set()
    rows = np.flatnonzero(log.labelled & ~log.predicted)
    found = {row for row, id in zip(rows.tolist(), log.ids(rows), strict=True) if id is not None}
    for row in found:
        try:
            log.engine.rule.check_label(log.event(row)[2])
        except ValueError as error:
            bad[row] = str(error)
    return found


def _check_backlog(log: Log, dues: np.ndarray) -> None:
    queued = int(log.roster.store.core["queue"]["count"])
    if log.times is not None and queued + log.count > MAX_QUEUED:
        end = np.nanmax(log.times)
        if log.roster.count_queued_from(end) + np.count_nonzero(dues >= end) > MAX_QUEUED:
            raise ValueError(
                f"more than {MAX_QUEUED:,} labels would be waiting for their "
                f"{log.name('label_time')}, which is the limit"
            )


def _order(log: Log, bad: dict[int, str]) -> Rows:
    rows: Rows = np.delete(np.arange(log.count), list(bad)) if bad else slice(None)
    if log.times is not None:
        times = log.times[rows]
        if (times[1:] < times[:-1]).any():
            return np.arange(log.count)[rows][np.argsort(times, kind="stable")]
    return rows


def _admit_groups(log: Log, rows: Rows, label_only: set[int]) -> tuple[list[int], dict[int, str]]:
    """Return the codes of the groups that have room, and the rows of the others."""
    roster, names = log.roster, log.group_names
    room = roster.settings.max_groups - len(roster.groups)
    if isinstance(rows, slice) and not label_only and log.groups_used <= room:
        return list(range(log.groups_used)), {}
    order = np.arange(log.count)[rows]
    if label_only:
        order = order[~np.isin(order, list(label_only))]
    codes = np.zeros(len(order), np.int64) if log.group_codes is None else log.group_codes[order]
    present = np.flatnonzero(np.bincount(codes)).tolist()
    new = (
        [code for code in present if names[code] not in roster.groups]
        if len(present) > room
        else []
    )
    if len(new) <= room:
        return present, {}
    first_seen = dict(zip(present, np.unique(codes, return_index=True)[1].tolist(), strict=True))
    refused = set(sorted(new, key=first_seen.__getitem__)[room:])
    rows = order[np.isin(codes, list(refused))]
    reasons = dict(zip(rows.tolist(), map(roster.no_room_for, log.groups(rows)), strict=True))
    return [code for code in present if code not in refused], reasons
