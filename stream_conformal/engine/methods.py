"""The ways to set a threshold, and their options. Their arithmetic is in `kernel.methods`."""

import dataclasses
import math
from types import ModuleType
from typing import ClassVar

import numpy as np

from ..formulas.label_scores import LabelScore
from ..formulas.scores import Score
from ..kernel.methods import aci, adaptive, dtaci, pid, weighted
from ..support import checks

_NOTHING = np.dtype([])


@dataclasses.dataclass(frozen=True)
class Method:
    """A method's options are its dataclass fields, which must be numbers, bools or None."""

    steps: ClassVar[ModuleType | None] = None
    """The module that holds its hooks."""
    standardises: ClassVar[bool] = False
    """Whether its window holds values in units of its own, and not residuals."""
    places: ClassVar[bool] = False
    """Whether it needs each new score's place in the window."""

    @property
    def name(self) -> str:
        return type(self).__name__.lower()

    def layout(self, part: str) -> np.dtype:
        """Return the record of a lane's `STATE`, the `SHARED` state or a prediction's `MEMO`."""
        return getattr(self.steps, part, _NOTHING)

    def memo_sizes(self) -> tuple[int, int]:
        """Return the memo's size in floats: for the first level, and for each further one."""
        own = self.layout("MEMO")
        return own.itemsize // 8, getattr(self.steps, "FOLLOWER_MEMO", own).itemsize // 8

    def tails(self, score: Score | LabelScore) -> int:
        """Return 2 if it ranks signed values and calibrates each end apart, or else 1."""
        return score.tails

    def parameters(self, level: float) -> tuple[float, ...]:
        """Return what its compiled steps read from `level.parameters`. A tail may miss `level`."""
        return ()


@dataclasses.dataclass(frozen=True)
class Split(Method):
    """The k-th smallest score of the window: exact on an exchangeable stream."""


@dataclasses.dataclass(frozen=True)
class Adaptive(Method):
    """Learns the centre, spread and skew of recent errors, and steers the level. It has no options.

    On any bounded sequence, its long-run coverage is at least 1 - alpha.

    >>> import math
    >>> import stream_conformal as sc
    >>> engine = sc.Engine(method="adaptive")
    >>> for t in range(1000):
    ...     interval = engine.step(0.0, math.sin(t / 20))
    >>> interval.width < 0.1
    True
    """

    steps: ClassVar[ModuleType] = adaptive
    standardises = True

    def tails(self, score: Score | LabelScore) -> int:
        return 2 if score.directed else 1

    def parameters(self, level: float) -> tuple[float, ...]:
        return adaptive.parameters(level)


@dataclasses.dataclass(frozen=True)
class ACI(Method):
    """Adaptive conformal inference (Gibbs and Candes, 2021). The level moves by `step` a miss."""

    step: float = 0.005

    steps: ClassVar[ModuleType] = aci

    def __post_init__(self) -> None:
        _keep_within(self, "step", 1e-9, 1.0)

    def parameters(self, level: float) -> tuple[float, ...]:
        return (self.step,)


@dataclasses.dataclass(frozen=True)
class DtACI(Method):
    """Eight ACIs, with steps from 0.001 to 0.128, weighted by their record (Gibbs and Candes)."""

    steps: ClassVar[ModuleType] = dtaci
    places = True

    def parameters(self, level: float) -> tuple[float, ...]:
        return (dtaci.learning_rate(level),)


@dataclasses.dataclass(frozen=True)
class PID(Method):
    """Conformal PID control (Angelopoulos, Candes and Tibshirani, 2023).

    A miss moves the threshold by `step` times the range of the last 100 scores. With the
    integrator and the scorecaster off, it is the paper's quantile tracking.
    """

    step: float = 0.1
    integrator: bool = True
    scorecaster: bool = True

    steps: ClassVar[ModuleType] = pid

    def __post_init__(self) -> None:
        _keep_within(self, "step", 1e-9, 1.0)
        for name in ("integrator", "scorecaster"):
            object.__setattr__(self, name, checks.one_of(getattr(self, name), name, (True, False)))

    def parameters(self, level: float) -> tuple[float, ...]:
        return self.step, self.integrator, self.scorecaster


@dataclasses.dataclass(frozen=True)
class Weighted(Method):
    """A score of age i weighs `decay ** i` (Barber, Candes, Ramdas and Tibshirani, 2023).

    The default is the paper's 0.99, or slower where a tail below 0.05 needs more weight.
    """

    decay: float | None = None

    steps: ClassVar[ModuleType] = weighted

    def __post_init__(self) -> None:
        if self.decay is not None:
            _keep_within(self, "decay", 0.5, _SLOWEST_DECAY)

    def parameters(self, level: float) -> tuple[float, ...]:
        decay = self.decay or min(max(0.99, 1 - level / 5), _SLOWEST_DECAY)
        if 1 - decay > 0.999 * level:
            raise ValueError(
                f"decay={decay:g} leaves too little weight for a finite bound with {level:g} in a "
                "tail; raise decay or alpha"
            )
        horizon = math.ceil(-10 / math.log(decay))  # older scores, below e ** -10, weigh nothing
        return decay, horizon


_SLOWEST_DECAY = 0.9999


def _keep_within(method: Method, name: str, least: float, most: float) -> None:
    value = checks.finite(getattr(method, name), name)
    if not least <= value <= most:
        raise ValueError(f"{name} must be from {least:g} to {most:g}, got {value!r}")
    object.__setattr__(method, name, value)


METHODS: dict[str, Method] = {
    method.name: method for method in (Split(), Adaptive(), ACI(), DtACI(), PID(), Weighted())
}
