"""What the page is told about an engine, as plain values."""

import math
import time
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any

import msgspec
import numpy as np

from ..display import readable
from ..engine import Engine, Settings, view_of
from ..formulas.planning import lasting_scores
from ..results import verdicts
from ..results.spelling import is_epoch
from ..results.status import FAULT_COUNTS, Status
from ..text import clock
from . import chance, events, names
from .sums import Sums

MOST_MEMBERS = 20_000
"""The rows of one table. Past this, it has the worst."""

PLACES = ("group", "step", "slice", "class")
"""The tables whose members each have a view of their own."""

_ALWAYS_SAID = ("method", "alpha", "score", "window")


Respell = Callable[[str], str]
"""Puts advice, which names options as Python does, in the terms of the interface in use."""


class Query(msgspec.Struct, frozen=True):
    """What a live page is looking at: a range, in its own units, or one member of a table."""

    start: float = -math.inf
    end: float = math.inf
    kind: str | None = None
    name: str | None = None


class View:
    """One reading of an engine."""

    def __init__(self, engine: Engine, is_live: bool, respell: Respell = str) -> None:
        self._engine, self._is_live, self._respell = engine, is_live, respell
        self.past = past = view_of(engine).past()
        self.unit = 1e6 if past.is_timed else 1.0
        settings, status = past.settings, past.status
        self._alpha = 1 - status.target if settings.class_alphas else None
        self.whole = Sums.of(past.whole(), past, self._alpha)
        self.tables = {
            kind: sums for kind, sums in self._tables() if sums.members not in ([], [None])
        }
        self.happenings = list(events.happenings(past))
        self.scores = float(lasting_scores(settings.window))

    def _tables(self) -> Iterable[tuple[str, Sums]]:
        past, settings = self.past, self.past.settings
        yield "group", Sums.of(past.by_group(), past, self._alpha)
        if past.has_series:
            yield "step", Sums.of(past.by_step(), past)
        yield "slice", Sums.of(past.by_slice(), past, self._alpha)
        yield "level", Sums.of(past.by_level(), past, settings.alphas)
        if settings.classifies:
            classes = past.by_class()
            own = list(map(settings.alpha_of, classes.members)) if settings.class_alphas else None
            yield "class", Sums.of(classes, past, own)
        if settings.max_error:
            yield "decision", Sums.of(past.decisions(), past, settings.max_error)
        if settings.probabilities:
            confidence = past.by_confidence()
            stated = (np.array(confidence.members) + 0.5) / len(confidence.members)
            yield "confidence", Sums.of(confidence, past, 1 - stated)

    def ranked(self, kind: str, sums: Sums) -> np.ndarray:
        """Return the places of the members: any that something has happened to, then the worst."""
        named = {
            place[1] for each in self.happenings for place in each["places"] if place[0] == kind
        }
        order = sums.worst_first()
        is_named = np.array([member in named for member in sums.members])[order]
        return np.append(order[is_named], order[~is_named])

    def table(self, kind: str, sums: Sums, called: dict[Hashable, str]) -> dict[str, Any]:
        scores = self.scores if kind not in ("decision", "confidence") else math.inf
        table = sums.plain(self.unit, scores) | {
            "names": [called[member] for member in sums.members],
            "total": len(self.tables[kind].members),
        }
        if kind == "group":
            levels = self.past.troubles().items()
            table["troubles"] = [(called[each], level) for each, level in levels if each in called]
        if kind == "slice":  # the slices of one column share out the labels
            table["columns"] = [readable(member[0]) for member in sums.members]
        return table

    def verdict_on(self, member: Hashable) -> dict[str, Any]:
        return self._verdict(self._engine.status(member))

    def _verdict(self, status: Status) -> dict[str, Any]:
        """A live page leads with the present. A report's log has ended, so its period leads."""
        if self._is_live:
            level, advice = status.level, verdicts.advice_for_now(status)
            text, other = status.verdict, f"So far: {status.period_verdict}"
        else:
            level, advice = verdicts.level_of_period(status), verdicts.advice_for_period(status)
            text, other = status.period_verdict, f"At the end: {status.verdict}"
        said = {"text": text, "advice": self._respell(advice), "other": other * bool(status.labels)}
        last = status.last_used and events.position(self.past, status.last_used)
        return {"level": level, "labels": status.labels, "last_label": last} | {
            name: readable(each, 2000) for name, each in said.items()
        }

    def shared(self, called: dict[str, dict[Hashable, str]]) -> dict[str, Any]:
        """Return all but the tables. `called` has the names of the members that they list."""
        past, status, settings = self.past, self.past.status, self.past.settings

        def named(event: dict[str, Any]) -> dict[str, Any]:
            """Give each place its name, and say whether it has a view to link to."""
            places = []
            for kind, member in event["places"]:
                if name := called.get(kind, {}).get(member):
                    places.append((kind, name, True))
                elif member is not None:
                    places.append((kind, names.distinct(kind, [member])[0], False))
            return event | {"places": places}

        counts = {name: getattr(status, name) for name in ("pending", "skipped", "expired")}
        counts |= {name: getattr(status, name) for name in FAULT_COUNTS}
        return {
            "read_at": round(time.time()),
            "axis": self._axis(),
            "settings": describe(settings),
            "material": verdicts.MATERIAL_MISSES,
            "unrecorded": status.labels - int(self.whole.rows["labels"].sum()),
            "classifies": settings.classifies,
            "side": settings.side,
            "max_error": settings.max_error,
            "verdict": self._verdict(status),
            "counts": {name: count for name, count in counts.items() if count},
            "happenings": list(map(named, self.happenings)),
            "n_happenings": status.n_alerts + status.n_episodes + len(status.stretches),
            "alarms": list(map(named, events.alarms(past))),
            "n_alarms": status.n_alarms,
            "chance_labels": chance.LABELS.tolist(),
            "whole": self.whole.plain(self.unit, self.scores) | {"names": [""]},
        }

    def _axis(self) -> dict[str, Any]:
        past = self.past
        is_dated = past.time_style != clock.NUMBER or is_epoch(past.now / 1e6)
        return {
            "kind": ("dates" if is_dated else "numbers") if past.is_timed else "labels",
            "zone": "" if past.time_style == clock.NAIVE else " UTC",
            **{name: getattr(past, name) / self.unit for name in ("now", "hour", "day", "undated")},
        }


def live(engine: Engine, query: Query, respell: Respell = str) -> dict[str, Any]:
    """Return what answers a query. Tables that are not charted are summed over its range."""
    view = View(engine, True, respell)
    called: dict[str, dict[Hashable, str]] = {}
    tables, verdicts_on = {}, {}
    for kind, every in view.tables.items():
        sums = every
        if kind in (*PLACES, "confidence"):
            sums = every.within(query.start * view.unit, query.end * view.unit).collapsed()
        if len(sums.members) > MOST_MEMBERS and kind != query.kind:
            sums = sums.only(np.sort(view.ranked(kind, sums)[:MOST_MEMBERS]))
        listed = names.distinct(kind, sums.members)
        called[kind] = dict(zip(sums.members, listed, strict=True))
        if kind == query.kind and query.name in listed:
            sums = every.only([listed.index(query.name)])
            if kind == "group":
                verdicts_on[query.name] = view.verdict_on(sums.members[0])
        elif query.kind:
            continue
        tables[kind] = view.table(kind, sums, called[kind])
    return view.shared(called) | {"tables": tables, "verdicts": verdicts_on}


def describe(settings: Settings) -> list[tuple[str, str]]:
    """Return the main options, and any other that is not at its default."""
    defaults, options = Settings().to_dict(), settings.to_dict()
    said = [*_ALWAYS_SAID, *(name for name in options if options[name] != defaults[name])]
    return [(name, readable(_in_words(options[name]))) for name in dict.fromkeys(said)]


def _in_words(value: Any) -> str:
    """
    >>> _in_words({"kind": "sliding", "size": 1000}), _in_words((0.5, 0.05)), _in_words(False)
    ('sliding (size 1000)', '0.5, 0.05', 'off')
    """
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, list | tuple):
        return ", ".join(map(_in_words, value))
    if not isinstance(value, Mapping):
        return str(value)
    parts = _in_words([f"{key} {_in_words(each)}" for key, each in value.items() if key != "kind"])
    return f"{value['kind']} ({parts})".removesuffix(" ()") if "kind" in value else parts
