"""What the page calls groups, slices, classes and levels. An address names them the same way."""

from collections.abc import Callable, Hashable, Iterable
from typing import Any

from ..display import name_of
from ..engine import spell_slice


def _of_slice(part: Any) -> str:
    return f"{name_of(part[0])}: {name_of(spell_slice(part[1]))}"


def _of_group(group: Hashable) -> str:
    return ", ".join(map(name_of, group)) if isinstance(group, tuple) and group else name_of(group)


NAMERS: dict[str, Callable[[Any], str]] = {
    "group": _of_group,
    "slice": _of_slice,
    "step": lambda steps: f"{steps} ahead" if steps else "(no target time)",
    "level": lambda alpha: f"{100 * (1 - alpha):.6g}%",
    "confidence": lambda tenth: f"{10 * tenth} to {10 * tenth + 10}%",
}


def distinct(kind: str, members: Iterable[Any]) -> list[str]:
    """Return a name for each member. Those that would read alike are numbered."""
    names = list(map(NAMERS.get(kind, name_of), members))
    if len(taken := set(names)) < len(names):
        copies: dict[str, int] = {}
        for place, name in enumerate(names):
            copies[name] = copies.get(name, 0) + 1
            if copies[name] > 1:
                while (numbered := f"{name} ({copies[name]})") in taken:
                    copies[name] += 1
                names[place] = numbered
    return names
