"""What the loop asks of the places that lines come from and answers go to."""

import dataclasses
from collections.abc import Callable, Iterable, Sequence
from typing import Protocol

from .answers import Answer


@dataclasses.dataclass(frozen=True)
class Batch:
    """The lines that were ready together."""

    lines: Sequence[bytes]
    position: Callable[[int], str]
    """Says where the line with this index is in the input."""
    arrival: Callable[[int], float]
    """Says when it came, in seconds since the epoch."""
    durable: bool = False
    """Whether a position names the same line after a restart, and so can serve as an id."""


class Answers(list[Answer]):
    """The answers to a batch's predictions, in order."""

    def __init__(self) -> None:
        self.indices: list[int] = []
        """The line that each answers."""
        self.refused: dict[int, str] = {}
        """Why each bad line was, by its index and in order."""


class Source(Protocol):
    replays: bool
    """Whether a restart reads again whatever came after the last checkpoint."""
    ended: bool

    def read(self, timeout: float) -> Batch:
        """Return as soon as there is a line, with every line that is ready."""

    def stop(self) -> Batch:
        """Return what has been taken from the input and would otherwise be lost."""

    def saved(self) -> None:
        """Hear that everything read so far is in a checkpoint."""


class Sink(Protocol):
    def write(self, answers: Answers) -> None:
        """Send answers on their way."""

    def flush(self) -> None:
        """Return once every answer has been delivered, or raise."""


Message = tuple[bytes, str | None]
"""A line of JSON, and its key in a topic."""


class Outlet(Protocol):
    """Where bad events or alerts go."""

    def send(self, messages: Iterable[Message]) -> None:
        """Send messages on their way."""

    def flush(self) -> None:
        """Return once every message has been delivered, or raise."""
