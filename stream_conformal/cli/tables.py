"""Results on standard output, for people and for programs."""

from collections.abc import Iterable, Sequence
from itertools import starmap, zip_longest

lazy from rich.cells import cell_len, chop_cells

from ..display import to_json
from .console import printable

_WIDEST = 40  # a longer name goes on over more lines


def as_json(result: object) -> str:
    return to_json(result, indent=2)


def as_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Aligned columns: names in the first, figures in the rest."""
    lines = [
        *zip_longest(*(chop_cells(printable(cell), _WIDEST) for cell in row), fillvalue="")
        for row in (headings, *rows)
    ]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]

    def padded(place: int, cell: str) -> str:
        gap = " " * (widths[place] - cell_len(cell))
        return f"  {gap}{cell}" if place else f"  {cell}{gap}"

    return "\n".join("".join(starmap(padded, enumerate(line))).rstrip() for line in lines)


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def figure(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,.0f}" if 1e4 <= value < 1e12 else f"{value:.4g}"
