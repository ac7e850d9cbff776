"""Exact conformal intervals and label sets for streams, with an exchangeability flag."""

from .calibrator import Calibrator
from .distribution import Distribution
from .engine import Engine
from .label_scores import APS, LAC, RAPS, LabelScore
from .methods import ACI, PID, Adaptive, DtACI, Split, Weighted
from .monitor import Monitor
from .planning import coverage_range, window_for
from .records import Alarm, Interval, LabelSet
from .scores import Score
from .settings import Settings
from .status import Status
from .windows import Expanding, Fixed, Sliding, Timed

__all__ = [
    "ACI",
    "APS",
    "LAC",
    "PID",
    "RAPS",
    "Adaptive",
    "Alarm",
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
