"""Wrappers, metrics and a drift detector for river."""

from .anomaly import ConformalAnomalyDetector
from .classifier import ConformalClassifier
from .drift import ConformalDriftDetector
from .regressor import ConformalRegressor
lazy from .evaluate import iter_progressive_val_score, progressive_val_score
lazy from .forecaster import ConformalForecaster
lazy from .metrics import Coverage, IntervalScore, SetSize, Width

__all__ = [
    "ConformalAnomalyDetector",
    "ConformalClassifier",
    "ConformalDriftDetector",
    "ConformalForecaster",
    "ConformalRegressor",
    "Coverage",
    "IntervalScore",
    "SetSize",
    "Width",
    "iter_progressive_val_score",
    "progressive_val_score",
]
