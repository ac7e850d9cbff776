"""Which scores a calibration window holds."""

import dataclasses
import math
from typing import Any

from ..support import checks
from ..text import clock

UNLIMITED = 2**62


class Window:
    """A window keeps at most `size` scores, none older than `ticks`, unless it `freezes`."""

    size: int = UNLIMITED
    freezes: bool = False

    @property
    def ticks(self) -> float:
        return math.inf


@dataclasses.dataclass(frozen=True)
class _Counted(Window):
    size: int = dataclasses.field()

    def __post_init__(self) -> None:
        object.__setattr__(self, "size", checks.whole(self.size, "window"))


class Sliding(_Counted):
    """The last `size` scores. A plain integer means this."""


class Fixed(_Counted):
    """The first `size` scores, then frozen: textbook split conformal."""

    freezes = True


@dataclasses.dataclass(frozen=True)
class Timed(Window):
    """The scores that arrived less than `span` ago in event time (a timedelta, or seconds)."""

    span: clock.Span = dataclasses.field(compare=False)
    _ticks: float = dataclasses.field(init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_ticks", clock.span_ticks(self.span, "window"))

    @property
    def ticks(self) -> float:
        return self._ticks


@dataclasses.dataclass(frozen=True)
class Expanding(Window):
    """Every score. Memory grows with the stream."""


def as_window(window: Any) -> Window:
    """Return `window`, reading an integer as `Sliding`."""
    return window if isinstance(window, Window) else Sliding(window)
