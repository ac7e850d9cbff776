"""The page as one file of bounded size."""

import itertools
import os
from collections.abc import Hashable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..display import readable
from ..engine import Engine
from ..support.atomic import replacing
from . import names, page
from .sums import Sums
from .views import MOST_MEMBERS, PLACES, Respell, View

MOST_BYTES = 1_850_000
"""For the data. The page's own files bring it to under 2 MB."""

_ROOM = {"happenings": 400_000, "alarms": 150_000, "verdicts": 50_000}
_GROUPS_WITH_VERDICTS = 100


def of_engine(engine: Engine, respell: Respell = str) -> dict[str, Any]:
    """Return a report's data. Where there is no room for all, it has the newest and the worst."""
    view = View(engine, False, respell)
    called: dict[str, dict[Hashable, str]] = {}
    for kind, sums in view.tables.items():
        called[kind] = dict(zip(sums.members, names.distinct(kind, sums.members), strict=True))
    data = view.shared(called)
    data |= {name: _within(_ROOM[name], data[name]) for name in ("happenings", "alarms")}
    data["verdicts"] = {}
    if groups := view.tables.get("group"):
        worst = (groups.members[n] for n in view.ranked("group", groups)[:_GROUPS_WITH_VERDICTS])
        verdicts = ((called["group"][group], view.verdict_on(group)) for group in worst)
        data["verdicts"] = dict(_within(_ROOM["verdicts"], verdicts))

    # The smallest go first, so that the largest get whatever those leave.
    kinds = sorted(view.tables, key=lambda kind: len(view.tables[kind].rows["member"]))
    room, tables = MOST_BYTES - page.size_of(data), {}
    for done, kind in enumerate(kinds):
        tables[kind] = _fitted(view, kind, called[kind], room // (len(kinds) - done))
        room -= page.size_of(tables[kind])
    return data | {"tables": tables}


def _fitted(view: View, kind: str, called: dict[Hashable, str], room: int) -> dict[str, Any]:
    """Only the first `detailed` members keep their periods. The others have one sum each."""
    sums = view.tables[kind]
    order = view.ranked(kind, sums) if kind in PLACES else np.arange(len(sums.members))
    listed = detailed = min(len(order), MOST_MEMBERS)
    while True:
        kept = sums.only(order[:listed])
        table = view.table(kind, kept.collapsed(detailed), called) | {"detailed": detailed}
        if (size := page.size_of(table)) <= room or not listed:
            return table
        if detailed and page.size_of(view.table(kind, kept.collapsed(), called)) < 0.8 * room:
            detailed = int(detailed * min(room / size, 0.7))
        else:
            listed = listed * 2 // 3
            detailed = min(detailed, listed)


def of_methods(engines: Mapping[str, Engine], verdict: str, level: str) -> dict[str, Any]:
    """Return the data of a report on engines that differ in their method alone."""
    views = [View(engine, False) for engine in engines.values()]
    first, wholes = views[0], [view.whole.rows for view in views]
    rows = {name: np.concatenate([each[name] for each in wholes]) for name in wholes[0]}
    rows["member"] = np.arange(len(views)).repeat([len(each["member"]) for each in wholes])
    methods = Sums(list(engines), rows)
    data: dict[str, Any] = first.shared({}) | {"happenings": [], "alarms": [], "verdicts": {}}
    data["verdict"] = {"level": level, "text": readable(verdict, 2000), "advice": "", "other": ""}
    data["settings"] = [each for each in data["settings"] if each[0] not in ("method", "monitor")]
    room = MOST_BYTES - page.size_of(data)
    while page.size_of(table := methods.plain(first.unit, first.past.status.n_scores)) > room:
        methods = methods.coarsened()
    return data | {"tables": {"method": table | {"names": list(engines)}}}


def save(path: str | os.PathLike[str], document: str) -> None:
    with replacing(Path(path)) as temporary:
        temporary.write_text(document, encoding="utf-8")


def _within(room: int, items: Iterable[Any]) -> list[Any]:
    def fits(item: Any) -> bool:
        nonlocal room
        room -= page.size_of(item) + 1
        return room >= 0

    return list(itertools.takewhile(fits, items))
