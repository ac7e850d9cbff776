"""The one summary of an engine or a group, behind every display."""

import dataclasses
import datetime as dt
import html
from collections.abc import Hashable
from typing import Any

from . import verdicts
from .alert import Alert
from .classifiers import ByClass, Decisions
from .records import Alarm
from .shortfalls import Episode, Stretch, WeakSlice
from .spelling import plain_fields

ALERTS_SHOWN, CLASSES_SHOWN = 3, 10


@dataclasses.dataclass(frozen=True)
class Level:
    """The figures of one of the engine's `alphas`."""

    target: float
    labels: int
    covered: int
    coverage: float | None
    width: float | None
    unbounded: int

    def __str__(self) -> str:
        coverage = "no labels" if self.coverage is None else f"{self.coverage:.1%}"
        text = f"{coverage} (target {100 * self.target:.6g}%)"
        text += "" if self.width is None else f", width {self.width:.4g}"
        return text + f", {self.unbounded:,} unbounded" * bool(self.unbounded)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Status:
    """A snapshot. A figure that needs labels is None until there are some."""

    group: Hashable
    label: Hashable = None
    state: str
    """`warming_up`, `ok` or `broken`. Several groups are broken if any is, else ok if any is."""
    harmed: bool
    """Whether the miss rate is above the tolerated one, by the second test."""
    method: str
    target: float
    """1 - alpha. With `class_alphas`, its mean over the labels so far."""
    period_target: float
    """Its mean over the labels so far, if `reconfigure` has changed it."""

    n_scores: int
    needed: int
    """The labels still to come before the warm-up ends."""
    needed_for_bound: int = 0
    """Those before an answer is bounded. The monitor may wait for more."""
    window_needed: int = 0
    """The scores that a bound needs, if the window can never hold so many; otherwise 0."""
    labels: int
    covered: int
    unbounded: int = 0
    """The labels whose interval lacked an end or reached both limits; for sets, see `open`."""
    recent_unbounded: float = 0.0
    """Their share of the engine's latest periods."""
    coverage: float | None
    recent_coverage: float | None
    """Weighted towards each group's last 200 labels or so, leaving out idle groups."""
    recent_labels: int
    """The labels that `recent_coverage` is worth."""
    expected_coverage: tuple[float, float] | None
    """The range that holds `coverage` 95% of the time, for windows of this size and no drift."""
    width: float | None
    """The mean width of the bounded intervals, or the mean size of the sets."""
    levels: dict[float, Level] = dataclasses.field(default_factory=dict)
    """The figures of each further level, by its alpha."""
    classes: ByClass = dataclasses.field(default_factory=ByClass)
    """The engine's figures for each true class. Past about 250, the rest are `(other)`."""
    decisions: Decisions | None = None
    """The share of cases that were decided under `max_error`, and their error."""
    interval_score: float | None = None
    """The engine's mean width, plus 2 / alpha times the distance of each miss. Lower is better."""
    stretches: list[Stretch] = dataclasses.field(default_factory=list)
    """The engine's worst few in which coverage fell short, worst first."""
    weak_slices: list[WeakSlice] = dataclasses.field(default_factory=list)
    """The engine's worst few in which it has fallen short since the start."""
    recent_weak_slices: list[WeakSlice] = dataclasses.field(default_factory=list)
    """The same over its last 5,000 to 10,000 labels."""
    error_ratio: float | None = None
    """A group's latest errors over its usual error."""
    last_used: dt.datetime | float | None

    evidence: float
    """The monitor's evidence of a change, which raises an alarm at `arl`."""
    arl: float | None
    alarms: list[Alarm]
    """Those among the engine's last 1,000, and any that opened an incident still going on."""
    n_alarms: int
    incidents: int
    incident: Alarm | None
    """The alarm that opened the present incident (the oldest, among several groups)."""
    harm: Alarm | None
    """The signal behind `harmed`."""
    alerts: list[Alert] = dataclasses.field(default_factory=list)
    """The last 1,000, oldest first; for a group, those that name it or are open for all."""
    n_alerts: int = 0
    episodes: list[Episode] = dataclasses.field(default_factory=list)
    """Those among the engine's last 1,000 episodes of harm, oldest first."""
    n_episodes: int = 0
    unanswered: int = 0
    """The predictions since the last label, while it is too soon to say that they have stopped."""
    silent_groups: list[Hashable] = dataclasses.field(default_factory=list)
    """Up to ten groups whose labels have stopped, while those of the others still come."""
    unpaired: bool = False
    """Whether a river wrapper cannot tell if its labels are prompt, or are for earlier answers."""

    pending: int
    skipped: int
    expired: int

    # These count for the whole engine, and are 0 in a group's status.
    groups: int = 0
    broken_groups: int = 0
    harmed_groups: int = 0
    idle_groups: int = 0
    share_used: float = 1.0
    """The share of labels with ids that are being learnt: below 1 only past `max_pending`."""
    duplicates: int = 0
    repeated_ids: int = 0
    repeated_labels: int = 0
    late_labels: int = 0
    early_labels: int = 0
    waiting_labels: int = 0
    unknown_ids: int = 0
    out_of_order: int = 0
    stray_times: int = 0
    outside_limits: int = 0
    """The labels below `y_min` or above `y_max`, which count as missed."""
    bad_rows: int = 0
    recent_bad_rows: int = 0
    """Each bad row adds one, up to 20, and each 99 labels take one away."""
    bad_rows_in_a_row: int = 0
    """Those since the last prediction that was answered."""
    unmatched: int = 0

    @property
    def open_alerts(self) -> list[Alert]:
        return [alert for alert in self.alerts if alert.end is None]

    @property
    def level(self) -> str:
        """The verdict in a word, from `ok` to `alert`."""
        return verdicts.level(self)

    @property
    def verdict(self) -> str:
        """Whether the answers can be trusted now."""
        return verdicts.of_now(self)

    @property
    def period_verdict(self) -> str:
        """Whether they held since the start, and when they did not."""
        return verdicts.of_period(self)

    @property
    def advice(self) -> str:
        """What to do about the present and the past, or an empty string."""
        return verdicts.advice_for_period(self)

    def to_dict(self) -> dict[str, Any]:
        """Return the fields, verdict and advice as plain values."""
        return plain_fields(self, "last_used") | {
            "alerts": [alert.to_dict() for alert in self.alerts],
            "episodes": [episode.to_dict() for episode in self.episodes],
            "alarms": [alarm.to_dict() for alarm in self.alarms],
            "incident": self.incident and self.incident.to_dict(),
            "harm": self.harm and self.harm.to_dict(),
            "classes": [{"label": c, **each.to_dict()} for c, each in self.classes.items()],
            "decisions": self.decisions and self.decisions.to_dict(),
            "levels": [{"alpha": a, **dataclasses.asdict(each)} for a, each in self.levels.items()],
            "stretches": [stretch.to_dict() for stretch in self.stretches],
            "weak_slices": list(map(dataclasses.asdict, self.weak_slices)),
            "recent_weak_slices": list(map(dataclasses.asdict, self.recent_weak_slices)),
            "level": self.level,
            "verdict": self.verdict,
            "period_verdict": self.period_verdict,
            "advice": self.advice,
        }

    def _rows(self) -> list[tuple[str, str]]:
        rows = [("now", self.verdict), ("so far", self.period_verdict)]
        rows += [("alert", str(alert)) for alert in self.alerts[-ALERTS_SHOWN:]]
        rows += [("advice", self.advice)] * bool(self.advice) + [("state", self.state)]
        if self.group is not None:
            rows.insert(0, ("group", str(self.group)))
        if self.coverage is not None and self.expected_coverage is not None:
            expected = "{:.1%} to {:.1%}".format(*self.expected_coverage)
            text = (
                f"{self.coverage:.1%} (target {100 * self.period_target:.6g}%, expect {expected})"
            )
            rows.append(("coverage", text))
        if self.width is not None:
            rows.append(("width", f"{self.width:.4g}"))
        rows += [("level", str(level)) for level in self.levels.values()]
        rows += [("class", f"{c}: {each}") for c, each in self.classes.worst(CLASSES_SHOWN)]
        rows += [("decided", str(self.decisions))] * bool(self.decisions)
        if self.share_used < 1:
            rows.append(("share_used", f"{100 * self.share_used:.3g}% of labels, a fair sample"))
        counts = ["labels", "n_scores", "pending", "skipped", "n_alarms"]
        counts += [name for name in ("expired", *FAULT_COUNTS) if getattr(self, name)]
        rows += [(name, f"{getattr(self, name):,}") for name in counts]
        return rows

    def __str__(self) -> str:
        rows = self._rows()
        indent = max(len(name) for name, _ in rows)
        return "\n".join(f"{name:{indent}}  {text}" for name, text in rows)

    def _repr_html_(self) -> str:
        cell = '<{0} style="text-align:left">{1}</{0}>'.format
        rows = (cell("th", name) + cell("td", html.escape(text)) for name, text in self._rows())
        # The classes keep a notebook from typesetting users' dollar signs as mathematics.
        table = '<table class="tex2jax_ignore mathjax_ignore">'
        return table + "".join(f"<tr>{row}</tr>" for row in rows) + "</table>"


FAULT_COUNTS = (
    "duplicates",
    "repeated_ids",
    "repeated_labels",
    "late_labels",
    "early_labels",
    "waiting_labels",
    "unknown_ids",
    "out_of_order",
    "stray_times",
    "outside_limits",
    "bad_rows",
    "unmatched",
)
