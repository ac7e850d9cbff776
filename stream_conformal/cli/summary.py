"""What ``run`` says at the end."""

import dataclasses
import math
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..engine import Engine
from ..files.log import Log
from ..files.problems import Faults, quote
from ..results import verdicts
from ..results.spelling import counted
from ..results.status import Status
from . import tables
from .console import as_options, printable
from .tables import figure, percent

GROUPS_SHOWN = 5
CLASSES_SHOWN = 12
ALERTS_SHOWN = 5

_ODDITIES = {
    "pending": "Predictions waiting for a label",
    "skipped": "Rows with no label",
    "expired": "Predictions that expired unlabelled (see --max-pending and --max-age)",
    "waiting_labels": "Labels with no prediction yet",
    "unknown_ids": "Labels whose prediction never came",
    "late_labels": "Labels that came after their prediction expired",
    "early_labels": "Labels timed before their own prediction",
    "duplicates": "Duplicates, learnt once",
    "stray_times": "Events set aside for a time far ahead of the rest",
    "outside_limits": "Labels outside --y-min and --y-max, which count as missed",
    "out_of_order": "Rows timed before others that the state had already seen",
}


class Summary:
    """An engine's figures after a log. With a state they cover every log so far."""

    def __init__(
        self,
        engine: Engine,
        n_rows: int,
        faults: Faults,
        out: Path | None,
        state: Path | None,
        remarks: Sequence[str] = (),
    ) -> None:
        self._settings, self._status = engine.settings, engine.status()
        self._groups = sorted(engine.statuses(), key=_shortfall, reverse=True)
        if [status.group for status in self._groups] == [None]:
            self._groups = []
        self._remarks = remarks
        self._n_rows, self._faults, self._out, self._state = n_rows, faults, out, state

    def as_json(self) -> str:
        return tables.as_json(
            {
                "rows": self._n_rows,
                **self._status.to_dict(),
                "by_group": [status.to_dict() for status in self._groups],
                "faults": dataclasses.asdict(self._faults),
                "remarks": list(self._remarks),
                "settings": self._settings.to_dict(),
            }
        )

    def as_text(self) -> str:
        sections = (
            self._figures(),
            self._classes(),
            _listed("Worst stretches", self._status.stretches),
            _listed("Worst slices", self._status.weak_slices),
            self._worst_groups(),
            self._alerts(),
            self._oddities(),
            self._closing(),
        )
        return "\n\n".join(filter(None, map("\n".join, sections)))

    def _figures(self) -> Iterator[str]:
        status = self._status
        scope = " in all the state's logs" if self._state else ""
        yield f"Rows      {self._n_rows:,}"
        yield f"Labels    {status.labels:,}{scope}"
        expected = ""
        if status.expected_coverage and status.method == "split" and status.state != "warming_up":
            expected = "; {:.1%} to {:.1%} is usual without drift".format(*status.expected_coverage)
        target = f"target {100 * status.period_target:.6g}%{expected}"
        yield f"Coverage  {percent(status.coverage)} ({target})"
        name = "Set size" if self._settings.classifies else "Width"
        yield f"{name:10}{figure(status.width)} on average"
        if status.interval_score is not None:
            yield f"Score     {figure(status.interval_score)} (the interval score; lower is better)"
        yield from (f"Level     {level}" for level in status.levels.values())
        if status.decisions:
            yield f"Decided   {status.decisions}"
        if status.unbounded:
            count = f"{status.unbounded:,} ({percent(status.unbounded / status.labels)})"
            why = "labels had no probability, and were covered only because their set was open"
            yield f"Open      {count} {why}" if self._settings.classifies else f"Unbounded {count}"

    def _classes(self) -> Iterator[str]:
        classes = self._status.classes
        if not (shown := classes.worst(CLASSES_SHOWN)):
            return
        if len(shown) < len(classes):
            yield f"Worst classes ({len(shown)} of {len(classes):,})"
        yield tables.as_table(
            ["class", "labels", "coverage", "target"],
            (
                [str(label), f"{c.labels:,}", percent(c.coverage), f"{100 * c.target:.6g}%"]
                for label, c in shown
            ),
        )

    def _worst_groups(self) -> Iterator[str]:
        if not self._groups:
            return
        shown = self._groups[:GROUPS_SHOWN]
        yield f"Worst groups ({len(shown)} of {len(self._groups):,})"
        size = "set size" if self._settings.classifies else "width"
        yield tables.as_table(
            ["group", "labels", "coverage", size, "unbounded", "alerts"],
            (
                [
                    _shown(status.group),
                    f"{status.labels:,}",
                    percent(status.coverage),
                    figure(status.width),
                    f"{status.unbounded:,}",
                    f"{status.n_alerts:,}",
                ]
                for status in shown
            ),
        )

    def _alerts(self) -> Iterator[str]:
        status = self._status
        if not status.alerts:
            yield "No alerts." if self._settings.monitor else "The monitor was off, so no alerts."
            return
        shown = sorted(status.alerts, key=lambda alert: alert.end is None)[-ALERTS_SHOWN:]
        heading = counted(status.n_alerts, "alert")
        yield heading + (f"; the last {len(shown)}:" if len(shown) < status.n_alerts else ":")
        yield from (f"  {printable(alert)}" for alert in shown)

    def _oddities(self) -> Iterator[str]:
        for name, meaning in _ODDITIES.items():
            if count := getattr(self._status, name):
                yield f"{meaning}: {count:,}"
        status = self._status
        if others := status.repeated_ids + status.repeated_labels - status.duplicates:
            yield f"Ids that came again with another prediction or label: {others:,}"
        if status.share_used < 1:
            yield f"Labels being learnt, a fair sample (see --max-pending): {status.share_used:.1%}"
        if twins := _lookalikes(_shown(status.group) for status in self._groups):
            yield "Groups spelt alike, and kept apart: {} and {}".format(*map(quote, twins))
        yield from describe_faults(self._faults)

    def _closing(self) -> Iterator[str]:
        status, groups = self._status, self._groups
        yield printable(status.period_verdict)
        short = sum(verdicts.fell_short(group, len(groups)) for group in groups)
        if short and len(groups) > 1:
            yield f"Coverage did not hold in {short:,} of {len(groups):,} groups."
        if status.level == "warming_up" and status.state == "warming_up":
            yield status.verdict
        yield from self._remarks
        if advice := verdicts.advice_for_period(status):
            yield printable(as_options(advice))
        if self._out:
            yield f"Wrote {printable(self._out)}"
        if self._state:
            yield f"Saved {printable(self._state)}"


def _listed(heading: str, parts: Sequence[object]) -> Iterator[str]:
    if parts:
        yield heading
        yield from (f"  {printable(part)}" for part in parts)


def _shortfall(status: Status) -> float:
    """Order groups by their whole period, in standard errors."""
    return (status.period_target - (status.coverage or 0.0)) * math.sqrt(status.labels)


def _shown(group: object) -> str:
    if isinstance(group, tuple):
        return ", ".join(map(_shown, group))
    return "(blank)" if group is None else str(group)


def _lookalikes(groups: Iterable[str]) -> tuple[str, str] | None:
    """Two names that differ only as typing slips do."""
    seen: dict[str, str] = {}
    for name in groups:
        other = seen.setdefault(unicodedata.normalize("NFKC", name).casefold().strip(" ."), name)
        if other != name:
            return other, name
    return None


def describe_scope(engine: Engine, earlier: int, log: Path) -> Iterator[str]:
    """Say which labels are this log's, if the engine had `earlier` ones."""
    if earlier:
        yield (
            f"This report is on all the state's logs: {counted(earlier, 'label')} from earlier "
            f"ones, and the last {engine.status().labels - earlier:,} from {printable(log.name)}."
        )


def describe_unused_group(log: Log, given: Mapping[str, Any]) -> list[str]:
    """Point out a column named group, which ``stream`` would read unasked and ``run`` does not."""
    if "group" in given or "group" in log.columns:
        return []
    return [
        f"The column {quote(name)} was not used, so all rows were calibrated together. To "
        f"calibrate its values separately, as stream does, start with --group {quote(name)}."
        for name in log.names
        if name.strip().casefold() == "group" and name not in log.columns.values()
    ]


def describe_faults(faults: Faults) -> Iterator[str]:
    for meaning, count in {
        "Broken lines, left out": faults.broken_lines,
        "Unreadable cells, taken as blank": faults.unreadable_cells,
        "Bad rows, given no answer": faults.bad_rows,
    }.items():
        if count:
            yield f"{meaning}: {count:,}"
    yield from (f"  {printable(example)}" for example in faults.examples)
