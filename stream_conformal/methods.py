"""The ways to set a threshold, and their options. Their arithmetic is in `kernel.methods`."""

import dataclasses
from typing import ClassVar

from .label_scores import LabelScore
from .scores import Score


@dataclasses.dataclass(frozen=True)
class Method:
    """A method's options are its dataclass fields, which must be numbers, bools or None."""

    code: ClassVar[int]
    memo_size: ClassVar[int] = 0
    """The floats that it keeps with each prediction until the label arrives."""
    places: ClassVar[bool] = False
    """Whether it needs each new score's place in the window."""
    steers: ClassVar[bool] = True
    """Whether its limits can move when the window's order statistics have not."""

    @property
    def name(self) -> str:
        return type(self).__name__.lower()

    def tails(self, score: Score | LabelScore) -> int:
        """Return 2 if it ranks signed values and calibrates each end apart, or else 1."""
        return score.tails

    def parameters(self, alpha: float) -> tuple[float, ...]:
        """Return the numbers that its compiled steps read from `core.parameters`."""
        return ()


@dataclasses.dataclass(frozen=True)
class Split(Method):
    """The k-th smallest score of the window: exact on an exchangeable stream."""

    code = 0
    steers = False


METHODS: dict[str, Method] = {method.name: method for method in (Split(),)}
