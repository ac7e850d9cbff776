"""Results on standard output, for people and for programs."""

from collections.abc import Iterable, Sequence

from ..display import to_json
from .console import printable


def as_json(result: object) -> str:
    return to_json(result, indent=2)


def as_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Aligned columns: names in the first, figures in the rest."""
    from rich.console import Console
    from rich.table import Table

    table = Table(box=None, padding=(0, 0, 0, 2))
    for index, heading in enumerate(headings):
        table.add_column(
            heading, justify="right" if index else "left", max_width=40, overflow="fold"
        )
    for row in rows:
        table.add_row(*map(printable, row))
    # Wide enough for any row, so that the text is the same on a terminal and in a file.
    console = Console(width=200, color_system=None, markup=False, emoji=False, highlight=False)
    with console.capture() as capture:
        console.print(table)
    return capture.get().rstrip()


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def figure(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,.0f}" if 1e4 <= value < 1e12 else f"{value:.4g}"
