"""Wrappers, metrics and a drift detector for river."""

import importlib
from typing import TYPE_CHECKING, Any

from .anomaly import ConformalAnomalyDetector
from .classifier import ConformalClassifier
from .drift import ConformalDriftDetector
from .regressor import ConformalRegressor

if TYPE_CHECKING:
    from .evaluate import iter_progressive_val_score, progressive_val_score
    from .forecaster import ConformalForecaster
    from .metrics import Coverage, IntervalScore, SetSize, Width

# The parts of river that these build on are slow to import, so they load on first use.
_LATE = {
    "ConformalForecaster": "forecaster",
    "Coverage": "metrics",
    "IntervalScore": "metrics",
    "SetSize": "metrics",
    "Width": "metrics",
    "iter_progressive_val_score": "evaluate",
    "progressive_val_score": "evaluate",
}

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


def __getattr__(name: str) -> Any:
    if name not in _LATE:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f".{_LATE[name]}", __name__), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_LATE})
