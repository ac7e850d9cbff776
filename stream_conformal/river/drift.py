"""The exchangeability monitor as a river drift detector."""

import collections
import itertools

from river import base

from ..engine import Monitor
from ..results.records import Alarm
from ..support import checks

_HISTORY = 4096
"""The values kept to tell a rise from a fall. The monitor looks back half as far for a change."""

_LATELY = 50
"""The values whose mean must have risen for a warning."""


class ConformalDriftDetector(base.DriftAndWarningDetector, base.Estimator):
    """Detects that a stream of errors has stopped being exchangeable.

    On any exchangeable stream, t values raise at most t / `arl` drifts on average, whatever their
    units. It takes 128 values to start, and to start again after each alarm.

    Parameters
    ----------
    arl
        The least mean number of values between false drifts.
    warning_level
        The share of the evidence for a drift at which `warning_detected` is true.
    rises_only
        Whether to ignore changes that do not raise the mean. By default it does so while every
        value has been 0 or 1, since a model whose mistakes grow rarer must not be replaced.
    signed
        Whether the values are signed residuals, in which it also looks for bias.
    seed
        For breaking ties.

    Examples
    --------
    >>> import numpy as np
    >>> errors = np.random.default_rng(1).normal(size=3000)
    >>> errors[2000:] *= 2
    >>> detector = ConformalDriftDetector()
    >>> for error in errors:
    ...     detector.update(abs(error))
    ...     if detector.drift_detected:
    ...         print(detector.alarm.kind, 2000 < detector.alarm.index < 2060)
    grew True
    """

    def __init__(
        self,
        *,
        arl: float = 1_000_000,
        warning_level: float = 0.03,
        rises_only: bool | None = None,
        signed: bool = False,
        seed: int = 0,
    ) -> None:
        if not 0 < checks.finite(warning_level, "warning_level") <= 1:
            raise ValueError(f"warning_level must be above 0 and at most 1, got {warning_level!r}")
        self.arl, self.warning_level, self.signed, self.seed = arl, warning_level, signed, seed
        self.rises_only = checks.one_of(rises_only, "rises_only", (None, True, False))
        self._reset()

    def _reset(self) -> None:
        super()._reset()
        self._monitor = Monitor(arl=self.arl, seed=self.seed, signed=self.signed)
        self._values: collections.deque[float] = collections.deque(maxlen=_HISTORY)
        self._only_flags = True
        self.alarm: Alarm | None = None
        """The latest drift, with its kind and when it began."""

    def update(self, x: float) -> None:
        """Take one value. `drift_detected` is then true until the next. O(1), amortised."""
        if type(x) is not float:
            x = checks.number(x, "x")
        alarm = self._monitor.update(x)
        self._values.append(x)
        if self._only_flags and x != 0.0 and x != 1.0:
            self._only_flags = False
        self._drift_detected = False
        if alarm is not None:
            if self._matters(alarm.index - alarm.change_index):
                self._drift_detected, self.alarm = True, alarm
            self._values.clear()

    @property
    def warning_detected(self) -> bool:
        """Whether a drift looks near. It is false at the drift itself, as river expects."""
        return self._monitor.evidence >= self.warning_level * self.arl and self._matters(_LATELY)

    def _matters(self, latest: int) -> bool:
        """Say whether a change in the latest values is of a kind to report."""
        if not (self._only_flags if self.rises_only is None else self.rises_only):
            return True
        values = reversed(self._values)
        after, before = sum(itertools.islice(values, latest)), sum(values)
        return after * (len(self._values) - latest) > before * latest
