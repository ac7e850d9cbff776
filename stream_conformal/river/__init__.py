"""Wrappers, metrics and a drift detector for river."""

from .regressor import ConformalRegressor

__all__ = ["ConformalRegressor"]
