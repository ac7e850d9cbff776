"""The page as one file of bounded size."""

from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from ..engine import Engine
from . import page, views
from .bins import MOST_BINS
from .history import History

MOST_BYTES = 1_800_000
"""For the data. The page's own files bring it to under 2 MB."""

_TABLE_BYTES = 1_000_000
_GROUPS_IN_DETAIL = 20

_Item = TypeVar("_Item")


def render(engine: Engine, history: History, title: str) -> str:
    """Return the report. Groups get rows, and then charts, worst first while there is room."""
    groups = views.worst_groups(engine)
    table = views.table(engine, groups)
    table["rows"] = list(_within(_TABLE_BYTES, table["rows"]))
    report: dict[str, Any] = {"whole": views.view(engine, history), "table": table}
    most_bins = MOST_BINS if len(groups) <= _GROUPS_IN_DETAIL else MOST_BINS // 3
    of_groups = (
        (id, views.view(engine, history, status.group, most_bins)) for id, status in groups.items()
    )
    room = MOST_BYTES - len(page.to_json(report))
    return page.render(title, report | {"views": dict(_within(room, of_groups))})


def _within(room: int, items: Iterable[_Item]) -> Iterator[_Item]:
    for item in items:
        room -= len(page.to_json(item)) + 1
        if room < 0:
            return
        yield item
