"""Verdicts in words: on the present, and on the whole period since the engine started."""

from ..formulas.shortfall import STRETCH, falls_short
from ..support.faults import is_systematic
from .alert import Alert
from .spelling import counted
lazy from .status import Status

LEVELS = ("ok", "unwatched", "broken", "uneven", "warming_up", "harmed", "alert")

MATERIAL_UNBOUNDED = 0.1
MATERIAL_MISSES = 1.2  # times alpha, over a whole period

_LONG_WAIT = 200  # predictions
_FEW_BAD_ROWS = 10

_ONLY_OPEN = "had no probability, and were covered only because their set was open"
_ADAPT = "Switch to method='adaptive', which follows drift."
_FIND_CAUSE = "Look for a change in the model's inputs or in the labels, and retrain if it lasts."
_FEWER_GROUPS = "Use fewer groups, or give them more labels: in a forecast panel, more cutoffs."
_CHECK_LABELS = "Check the feed of labels, and that their ids match."
_UNPAIRED = "Coverage is in doubt: labels cannot be paired with the predictions that are waiting."
_PASS_IDS = "Pass the same id= to predict_one and learn_one, or wrap the whole pipeline."
_CHECK_ROWS = "See why rows were refused."
_CHECK_CLASSES = f"{_CHECK_ROWS} If it is for their labels, set the option classes."
_IN_BINS = "add a column that cuts {} into a few bins, and group by it."
_BUILT_IN = {
    "y_pred": "For even coverage, " + _IN_BINS.format("the prediction"),
    "top_probability": "For more even coverage, use score='aps'. If you already do, "
    + _IN_BINS.format("each prediction's largest probability"),
}
_FOR_ALERT = {
    "shifted": "Check the units and the inputs of the model.",
    "frozen": "Check that the model is getting fresh inputs.",
    "stopped": _CHECK_LABELS,
    "lost": _CHECK_LABELS,
    "refused": _CHECK_ROWS,
    "slice": "Look at what has changed for the slice in the last alert.",
}


def _spelt(target: float) -> str:
    return f"a target of {100 * target:.6g}%"


def _among(status: Status, groups: int) -> str:
    return f" in {groups:,} of {status.groups:,} groups" if status.groups > 1 else ""


def _is_low_lately(status: Status) -> bool:
    labels = status.recent_labels
    missed = labels * (1 - (status.recent_coverage or 0.0))
    return falls_short(labels, missed, 1 - status.target, STRETCH)


def _refuses_many(status: Status) -> bool:
    """Whether so many rows were refused that the rest may not stand for the whole."""
    bad = status.bad_rows
    return bad > _FEW_BAD_ROWS and is_systematic(bad, bad + status.labels)


def _refuses_many_now(status: Status) -> bool:
    return status.recent_bad_rows > _FEW_BAD_ROWS


def _refuses_all(status: Status) -> bool:
    return status.bad_rows_in_a_row >= _LONG_WAIT


def _refused(status: Status) -> str:
    kind = "class" if status.classes else "kind of case"
    return (
        f"Coverage is in doubt: {status.bad_rows:,} rows were refused beside "
        f"{counted(status.labels, 'label')} taken, so a whole {kind} may be missing."
    )


def level(status: Status) -> str:
    """Return the last of `LEVELS` that applies."""
    if status.open_alerts:
        return "alert"
    if status.harmed or _is_low_lately(status):
        return "harmed"
    if status.state == "warming_up" or status.recent_unbounded >= MATERIAL_UNBOUNDED:
        return "warming_up"
    if status.unpaired or status.silent_groups:
        return "warming_up"
    if status.unanswered >= _LONG_WAIT or _refuses_many_now(status) or _refuses_all(status):
        return "warming_up"
    if status.recent_weak_slices:
        return "uneven"
    if status.state == "broken":
        return "broken"
    return "unwatched" if status.arl is None else "ok"


def of_now(status: Status) -> str:
    recent = (
        f"Recent coverage is {status.recent_coverage or 0:.1%}, against {_spelt(status.target)}."
    )
    if status.recent_coverage is None:
        recent = f"No label has yet come for {_spelt(status.target)}."
    match level(status):
        case "alert":
            *others, latest = status.open_alerts
            more = f" {counted(len(others), 'earlier alert')} still open." if others else ""
            return f"Alert: {latest}{more}"
        case "harmed" if status.harmed:
            now = f"Coverage is below target{_among(status, status.harmed_groups)}."
        case "harmed":
            now = recent
        case "warming_up":
            now = _warming_up(status)
        case "uneven":
            now = f"Coverage is uneven: lately {status.recent_weak_slices[0]}. {recent}"
        case "broken":
            now = f"The errors have changed{_among(status, status.broken_groups)}. {recent}"
        case "unwatched":
            now = f"{recent} The monitor is off, so a change would go unseen."
        case _:
            now = "Calibrated, with no sign of change" + (" now." if status.alerts else ".")
    if status.alerts:
        now += f" The last alert has ended: {_headline(status.alerts[-1])}"
    return now


def _headline(alert: Alert) -> str:
    return f"{alert.findings[0]} ({alert.when})."


def _warming_up(status: Status) -> str:
    if _refuses_all(status):
        return (
            f"Nothing is being answered: the last {status.bad_rows_in_a_row:,} rows were refused."
        )
    if _refuses_many_now(status):
        return _refused(status)
    if status.unpaired:
        return _UNPAIRED
    if status.unanswered >= _LONG_WAIT:
        return f"Waiting for labels: none came during the last {status.unanswered:,} predictions."
    if status.silent_groups:
        first, *others = status.silent_groups
        who = "the traffic with no group" if first is None else f"group {first!r}"
        return f"Coverage is in doubt: labels have stopped for {who}{' and others' * bool(others)}."
    if status.window_needed:
        needs = f"{status.window_needed:,} scores, which the window cannot hold"
        return f"No answer can be bounded: {_spelt(status.target)} needs {needs}."
    if status.classes and not status.needed:
        return f"{status.recent_unbounded:.0%} of recent labels {_ONLY_OPEN}."
    if not status.needed or (status.groups > 1 and status.recent_unbounded >= MATERIAL_UNBOUNDED):
        return f"Warming up: {status.recent_unbounded:.0%} of recent intervals were unbounded."
    bound, needed = status.needed_for_bound, status.needed
    if not bound:
        return f"Warming up: answers are bounded, and the monitor needs {_more(needed)}."
    monitor = f", and the monitor {needed:,}" if needed > bound else ""
    return f"Warming up: a bound needs {_more(bound)}{monitor}."


def _more(labels: int) -> str:
    return counted(labels, "more label")


def _for_misses(status: Status) -> str:
    return _ADAPT if status.method in ("split", "weighted") else _FIND_CAUSE


def _for_refusals(status: Status) -> str:
    return _CHECK_CLASSES if status.classes else _CHECK_ROWS


def advice_for_now(status: Status) -> str:
    if _refuses_all(status):
        return _CHECK_ROWS
    if _refuses_many_now(status):
        return _for_refusals(status)
    if status.unpaired:
        return _PASS_IDS
    if status.open_alerts:
        kind = status.open_alerts[-1].kind
        return _for_misses(status) if kind == "coverage" else _FOR_ALERT.get(kind, _FIND_CAUSE)
    if status.window_needed:
        return f"Use a window of at least {status.window_needed:,}, or a larger alpha."
    if level(status) == "harmed":
        return _for_misses(status)
    if status.silent_groups:
        return _CHECK_LABELS
    return _for_slice(status) if level(status) == "uneven" else ""


def _for_slice(status: Status) -> str:
    column = (status.weak_slices or status.recent_weak_slices)[0].column
    if column == "class" and len({each.target for each in status.classes.values()}) > 1:
        return _for_misses(status)  # classes with their own levels have their own windows
    if column == "class" and status.interval_score is None:
        return "Give each class a window of its own, with class_conditional=True."
    if status.interval_score is not None and status.method != "adaptive":
        return "For more even coverage, switch to method='adaptive', which fits each case."
    if column in _BUILT_IN:
        return _BUILT_IN[column]
    return f"For even coverage, group by {column}, cut into a few bins if it is a number."


def _was_unbounded(status: Status) -> bool:
    return status.unbounded >= max(1, MATERIAL_UNBOUNDED * status.labels)


def fell_short(status: Status, tries: int = 1) -> bool:
    """Say whether bounded answers did over the whole period, allowing for so many `tries`."""
    missed, bounded = status.labels - status.covered, status.labels - status.unbounded
    return falls_short(bounded, missed, 1 - status.period_target, MATERIAL_MISSES, tries)


def _was_cautious(status: Status) -> bool:
    """Whether under half the allowed misses were made: a shortfall with the roles swapped."""
    if not status.interval_score:  # sets of one label, or intervals of no width, cannot shrink
        return False
    bounded, alpha = status.labels - status.unbounded, 1 - status.period_target
    covered = status.covered - status.unbounded
    return falls_short(
        bounded, covered, status.period_target, (1 - alpha / 2) / status.period_target
    )


def level_of_period(status: Status) -> str:
    """Return a level as for the present. A change that did no harm does not count."""
    if fell_short(status) or status.stretches:
        return "harmed"
    if status.alerts:
        return "alert"
    if status.episodes:
        return "harmed"
    if status.weak_slices:
        return "uneven"
    is_unsure = not status.labels or _was_unbounded(status) or _refuses_many(status)
    return "warming_up" if is_unsure or status.unpaired else "ok"


def of_period(status: Status) -> str:
    said = [_coverage_of_period(status)]
    if status.stretches:
        worst, *others = status.stretches
        more = ", and it fell short at other times too" if others else ""
        said.append(f"The worst stretch was {worst}{more}.")
    if status.weak_slices:
        said.append(f"The worst slice was {status.weak_slices[0]}.")
    if status.n_episodes:
        said.append(f"Coverage was below target in {counted(status.n_episodes, 'episode')}.")
    if status.n_alerts:
        lasting = f", with {len(status.open_alerts):,} still open" if status.open_alerts else ""
        said.append(f"It raised {counted(status.n_alerts, 'alert')}{lasting}.")
    return " ".join(said)


def _coverage_of_period(status: Status) -> str:
    if not status.labels:
        return "No label has come, so nothing is known of coverage."
    bounded = status.labels - status.unbounded
    if not bounded and status.classes:
        return f"All labels {_ONLY_OPEN}."
    if not bounded:
        reason = "since the window is too small" if status.window_needed else "for lack of labels"
        return f"Every interval was unbounded, {reason}."
    target = _spelt(status.period_target)
    covered = f"{(status.covered - status.unbounded) / bounded:.1%}, against {target}"
    if _was_unbounded(status):
        share = status.unbounded / status.labels
        what = f"labels {_ONLY_OPEN}" if status.classes else "intervals were unbounded"
        return f"{share:.1%} of {what}. The other {bounded:,} covered {covered}."
    covered = f"{status.coverage:.1%}, against {target}"
    if fell_short(status):
        return f"Coverage did not hold: it was {covered}."
    if _refuses_many(status):
        return f"{_refused(status)} Among those taken it was {covered}."
    if status.unpaired:
        return f"{_UNPAIRED} Against new predictions it was {covered}."
    if _was_cautious(status) and not (status.stretches or status.episodes):
        return f"Coverage held, at {covered}, so answers may have been needlessly wide."
    if status.stretches or status.episodes:
        return f"Coverage held on average, at {covered}, but not at all times."
    overall = " overall" if status.alerts or status.weak_slices else ""
    return f"Coverage held{overall}: it was {covered}."


def advice_for_period(status: Status) -> str:
    said = list(filter(None, [advice_for_now(status)]))
    if _refuses_many(status) and not _refuses_all(status):
        said.append(_for_refusals(status))
    if level_of_period(status) == "harmed":
        said.append(_for_misses(status))
    elif status.weak_slices:
        said.append(_for_slice(status))
    elif _was_unbounded(status) and status.groups > 1 and not status.window_needed:
        said.append(_FEWER_GROUPS)
    elif _was_cautious(status) and status.incidents and status.method == "split":
        said.append(_ADAPT)
    elif status.alerts and not said:
        said.append("Look at what happened when the alerts were raised.")
    return " ".join(dict.fromkeys(said))
