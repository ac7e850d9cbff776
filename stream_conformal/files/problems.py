"""What can be wrong with a file: the whole of it, or a few of its rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field

EXAMPLES_KEPT = 10


class FileError(ValueError):
    """A file cannot be used. The message names the cause and, where there is one, the cure."""


@dataclass
class Problems:
    """How many rows have a fault, with the reasons for the ones nearest the top of the file."""

    count: int = 0
    examples: dict[int, str] = field(default_factory=dict)

    def add(self, position: int, reason: str) -> None:
        self.count += 1
        self.examples.setdefault(position, reason)
        if len(self.examples) > EXAMPLES_KEPT:
            del self.examples[max(self.examples)]

    def add_many(self, count: int, first: Sequence[tuple[int, str]]) -> None:
        """Count ``count`` faults, of which ``first`` are the earliest."""
        for position, reason in first:
            self.add(position, reason)
        self.count += count - len(first)


@dataclass(frozen=True)
class Faults:
    """Everything that was wrong in a file that could still be used."""

    broken_lines: int
    unreadable_cells: int
    bad_rows: int
    examples: list[str]
    """The first few, with their places in the file."""


def quote(value: object) -> str:
    """A value from a file, short and safe to print on one line."""
    text = str(value)
    return repr(text if len(text) <= 40 else text[:40] + "...")
