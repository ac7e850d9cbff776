"""Sums lanes up into `Status` records."""

import collections
import heapq
import itertools
import math
from collections.abc import Hashable

import numpy as np

from ..formulas.planning import lasting_scores, observed_range
from ..kernel.figures import RECENT
from ..kernel.join import sample
from ..kernel.join.entries import EARLY
from ..kernel.layout.lane import BROKEN, OK, STATES, WARMING_UP
from ..kernel.store import BLANK
from ..results.alert import Alert
from ..results.classifiers import Decisions
from ..results.records import Alarm
from ..results.status import Level, Status
from ..text import clock
from . import class_figures, history, totals
from .alerts import MOST_GROUPS
from .cases import class_of
from .groups import ClassKey, split_key
from .state import State
from .targets import mean_alpha
from .totals import DECISION_COUNTS, OF_EACH_LEVEL, Figures


def _ongoing(known: State, numbers: list[int], alarms: dict[Hashable, Alarm]) -> list[Alarm]:
    keys = (known.groups.keys[number] for number in numbers if number in known.groups.keys)
    return [alarm for key in keys if (alarm := alarms.get(key))]


def _oldest(alarms: list[Alarm]) -> Alarm | None:
    def began(alarm: Alarm) -> tuple[float, int]:
        moment = clock.NEVER if alarm.change_time is None else clock.ticks(alarm.change_time)
        return moment, alarm.change_index

    return min(alarms, key=began, default=None)


def _rows(known: State, figures: Figures) -> list[Figures]:
    labels = figures["labels"]
    expected = figures["expected"]
    if known.settings.method.name != "split":  # only its bounds follow from the window's size
        so_far = int(known.store.core["history"]["labels"])
        alpha = mean_alpha(known.targets, known.settings.alpha, so_far)
        if known.settings.class_alphas:
            alpha = figures["allowed"] / np.maximum(labels, 1)
        expected = labels - alpha * figures["bounded"]
    mean = expected / np.maximum(labels, 1)
    scores = lasting_scores(known.settings.window, figures["n_scores"])
    low, high = observed_range(mean, scores, labels)
    columns = {name: v for name, v in figures.items() if isinstance(v, np.ndarray)}
    columns |= {"low": low, "high": high}
    rows = zip(*(values.tolist() for values in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def _ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def _level(row: Figures, alpha: float) -> Level:
    labels, covered, bounded, total_width = (row[f"{name} {alpha}"] for name in OF_EACH_LEVEL)
    coverage, width = _ratio(covered, labels), _ratio(total_width, bounded)
    return Level(1 - alpha, labels, covered, coverage, width, labels - bounded)


def _period_target(known: State, row: Figures) -> float:
    if not known.past_targets:
        return _target(known, row)
    labels = int(known.store.core["history"]["labels"])
    return 1 - float(f"{mean_alpha(known.targets, known.settings.loosest_alpha, labels):.3g}")


def _recent_labels(known: State, row: Figures) -> int:
    """Return the length of a plain mean that is as steady as the fading one."""
    if not known.past_targets:
        return min(row["labels"], 2 * RECENT)
    weight = min(row["recent_weight"], 1.0)
    since = int(known.store.core["history"]["labels"]) - known.past_targets[-1].labels
    return min(row["labels"], since, round(2 * RECENT * weight / (2 - weight)))


def _unanswered(alerts: np.void) -> int:
    """Count the predictions since the last label, until live labels have shown their delay."""
    has_news = alerts["labels"] + alerts["outdated"] > alerts["counted_labels"]
    return int(alerts["gap"]) if alerts["trial_from"] and not has_news else 0


def _target(known: State, row: Figures) -> float:
    if known.settings.class_alphas and row["labels"]:
        return round(1 - float(f"{row['allowed'] / row['labels']:.3g}"), 15)
    return 1 - known.settings.alpha


def _allow_for_the_mix_of_classes(row: Figures) -> None:
    """The active groups may have their classes in other shares than all the labels so far."""
    if row["recent_weight"]:
        missed = row["active_labels"] * (1 - row["recent_covered"] / row["recent_weight"])
        missed *= row["allowed"] / row["labels"] / row["active_allowed"]
        row["recent_weight"] = row["active_labels"]
        row["recent_covered"] = row["active_labels"] * max(1 - missed, 0.0)


def _status(
    known: State, row: Figures, alarms: list[Alarm], openers: list[Alarm], harms: list[Alarm]
) -> Figures:
    settings = known.settings
    state = BROKEN if row["broken"] else OK if row["ok"] else WARMING_UP
    listed = set(alarms) if openers else set()
    least = int(known.store.levels["scores_needed"][0])
    copied = ("n_scores", "labels", "covered", "evidence", "n_alarms", "incidents", "expired")
    return {name: row[name] for name in copied} | {
        "state": STATES[state],
        "harmed": bool(row["harmed"]),
        "method": settings.method.name,
        "target": _target(known, row),
        "period_target": _period_target(known, row),
        "recent_labels": _recent_labels(known, row),
        "needed": row["needed"] if state == WARMING_UP else 0,
        "needed_for_bound": row["needed_for_bound"],
        "window_needed": least if least > known.store.core["size"] else 0,
        "unbounded": row["labels"] - row["bounded"],
        "coverage": _ratio(row["covered"], row["labels"]),
        "recent_coverage": _ratio(row["recent_covered"], row["recent_weight"]),
        "expected_coverage": (row["low"], row["high"]) if row["expected"] else None,
        "width": _ratio(row["total_width"], row["bounded"]),
        "levels": {alpha: _level(row, alpha) for alpha in settings.alphas},
        "decisions": Decisions(settings.max_error, *(row[name] for name in DECISION_COUNTS))
        if settings.max_error
        else None,
        "last_used": clock.spell(row["used_at"], known.time_style),
        "arl": settings.arl if settings.monitor else None,
        "alarms": [alarm for alarm in openers if alarm not in listed] + alarms,
        "incident": _oldest(openers),
        "harm": _oldest(harms),
        "pending": row["pending"],
        "skipped": row["skipped"],
        "unpaired": known.is_unpaired,
    }


def of_engine(known: State) -> Status:
    bad_rows = known.recent_bad_rows()
    figures = totals.of_all_lanes(known, history.last_idle_row(known))
    openers = _ongoing(known, figures["broken_lanes"], known.notices.openers)
    harms = _ongoing(known, figures["harmed_lanes"], known.notices.harms)
    for name, total in list(known.groups.retired.items()):
        figures[name] += total
    [row] = _rows(known, figures)
    if known.settings.class_alphas:
        _allow_for_the_mix_of_classes(row)
    core = known.store.core
    counts = dict(zip(core["counts"].dtype.names, core["counts"].item(), strict=True))
    row["skipped"] += counts.pop("skipped")
    fields = _status(known, row, list(known.notices.recent), openers, harms) | counts
    silent = (known.groups.keys[number] for number in figures["silent_lanes"])
    return Status(
        group=None,
        alerts=list(known.notices.alerts.kept.values()),
        n_alerts=max(known.notices.alerts.kept, default=0),
        episodes=list(known.notices.episodes.kept.values()),
        n_episodes=max(known.notices.episodes.kept, default=0),
        unanswered=_unanswered(core["alerts"]),
        silent_groups=heapq.nsmallest(MOST_GROUPS, silent, key=repr),
        recent_bad_rows=bad_rows.rows,
        bad_rows_in_a_row=bad_rows.in_a_row,
        groups=len(known.groups.numbers),
        broken_groups=len({alarm.group for alarm in openers}),
        harmed_groups=len({alarm.group for alarm in harms}),
        waiting_labels=int(core["join"]["counts"][EARLY]),
        share_used=sample.share_used(core["sample"], core["join"]["serial"]),
        **fields,
        **history.sum_up(known),
        weak_slices=class_figures.weakest(known, False),
        classes=class_figures.by_class(known),
        recent_weak_slices=class_figures.weakest(known, True),
    )


def _is_open_for_all(alert: Alert) -> bool:
    return alert.end is None and not alert.groups and alert.slice is None


def of_keys(known: State, keys: list[Hashable]) -> list[Status]:
    """Return the status of each group or `ClassKey`. An unknown one is warming up."""
    if not keys:
        return []
    keys = [
        ClassKey(key.group, known.groups.class_spelt(key.group, key.label))
        if isinstance(key, ClassKey)
        else key
        for key in keys
    ]
    families = [
        [known.groups.number_of(key)]
        if isinstance(key, ClassKey)
        else known.groups.lanes_of(key) or [BLANK]
        for key in keys
    ]
    figures = totals.of_families(known, families)
    lists = (
        list(known.notices.recent),
        _ongoing(known, figures["broken_lanes"], known.notices.openers),
        _ongoing(known, figures["harmed_lanes"], known.notices.harms),
    )
    by_key: dict[Hashable, tuple[list[Alarm], ...]] = collections.defaultdict(lambda: ([], [], []))
    for index, alarms in enumerate(lists):
        for alarm in alarms:
            by_key[alarm.group][index].append(alarm)
            by_key[ClassKey(alarm.group, alarm.label)][index].append(alarm)
    alerts = collections.defaultdict(list)
    for alert in known.notices.alerts.kept.values():
        for group in alert.groups:
            alerts[group].append(alert)
    of_all = [a for a in known.notices.alerts.kept.values() if _is_open_for_all(a)]
    episodes = known.notices.episodes.by_key()
    statuses = []
    for key, row in zip(keys, _rows(known, figures), strict=True):
        group, label = split_key(key)
        found, named, harms = by_key[key], alerts[group], episodes[key]
        if key in known.groups.panels.series:
            members = known.groups.members(key)
            found = tuple([*by_key[m][index] for m in members] for index in range(3))
            named = [a for a in known.notices.alerts.kept.values() if {*a.groups} & {*members}]
            harms = [*episodes[member] for member in members]
        fields = _status(known, row, *found)
        fields |= {"episodes": harms, "n_episodes": len(harms)}
        fields |= {"alerts": named + of_all, "n_alerts": len(named + of_all)}
        fields["silent_groups"] = [group] * bool(row["silent"])
        fields["error_ratio"] = row["error_ratio"] if row["labels"] and fields["arl"] else None
        if label is not None:
            fields |= {"target": 1 - known.settings.alpha_of(label), "decisions": None}
            if not known.past_targets:
                fields["period_target"] = fields["target"]
        statuses.append(Status(group=group, label=label, **fields))
    return statuses


def of_class(known: State, label: Hashable) -> Status:
    """Return the status of a class: that of its window if it has just one, or else its figures."""
    groups = list(itertools.islice(known.groups.numbers, 2)) or [None]
    if known.settings.class_conditional and len(groups) == 1:
        own = class_of(label, known.groups.classes.get(groups[0], ()))
        return of_keys(known, [ClassKey(groups[0], own)])[0]
    return class_figures.narrowed(known, of_engine(known), label)


def severity(status: Status) -> tuple[bool, float]:
    """Order statuses worst now first: any that need a person, and then by their recent trouble.

    That is the shortfall of recent coverage in standard errors, plus the growth of their errors.
    """
    labels, target = min(status.labels, 2 * RECENT), status.target
    shortfall = (target - (status.recent_coverage or 0.0)) / math.sqrt(target * (1 - target))
    growth = max((status.error_ratio or 0.0) - 1, 0.0)
    return status.level not in ("alert", "harmed"), -shortfall * math.sqrt(labels) - 2 * growth
