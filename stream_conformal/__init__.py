"""Exact conformal intervals and label sets for streams, with an exchangeability flag."""

from .engine import ACI, PID, Adaptive, DtACI, Engine, Monitor, Settings, Split, Weighted
from .formulas.calibrator import Calibrator
from .formulas.distribution import Distribution
from .formulas.label_scores import APS, LAC, RAPS, LabelScore
from .formulas.planning import coverage_range, window_for
from .formulas.scores import Score
from .formulas.windows import Expanding, Fixed, Sliding, Timed
from .results.alert import Alert
from .results.records import Alarm, Interval, LabelSet
from .results.status import Status

__all__ = [
    "ACI",
    "APS",
    "LAC",
    "PID",
    "RAPS",
    "Adaptive",
    "Alarm",
    "Alert",
    "Calibrator",
    "Distribution",
    "DtACI",
    "Engine",
    "Expanding",
    "Fixed",
    "Interval",
    "LabelScore",
    "LabelSet",
    "Monitor",
    "Score",
    "Settings",
    "Sliding",
    "Split",
    "Status",
    "Timed",
    "Weighted",
    "coverage_range",
    "window_for",
]
