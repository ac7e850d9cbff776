"""Where a score's inputs come from: the call, a second model, or the features."""

from collections.abc import Mapping
from typing import Any

from ..formulas.scores import Inputs, Score
from ..support import checks
from .error_model import ErrorModel, TypicalError
from .features import Features

_MODELS = {"y_scale": "scale_model", "y_low": "lower_model", "y_high": "upper_model"}
"""The wrapper's argument that may supply each input."""

FLOOR = 0.2
"""The least scale, as a share of the typical error. A regressor can predict zero or less."""

SETTLING = 100
"""The labels that a frozen wrapper takes to fix its floor."""


class ScoreInputs:
    """Supplies `y_scale`, `y_low`, `y_high` and whatever else a score of the user's own reads.

    The user's models are read from `wrapper` at each call, since `mutate` may replace them.
    """

    def __init__(self, score: Score, alpha: float, wrapper: Any) -> None:
        self.names = score.inputs
        given = {name for name, option in _MODELS.items() if getattr(wrapper, option) is not None}
        for name in given.difference(self.names):
            raise ValueError(f"{_MODELS[name]} supplies {name}, which {score.name} does not read")
        quantiles = {"y_scale": None, "y_low": alpha / 2, "y_high": 1 - alpha / 2}
        self._defaults = {
            name: ErrorModel(quantiles[name])
            for name in self.names
            if name in _MODELS and name not in given
        }
        self._in_use: dict[str, None] = {}
        """The inputs that a model has been asked for. One that every call brings needs none."""
        self._typical = TypicalError()

    def complete(
        self, wrapper: Any, x: Features, y_pred: float, given: Mapping[str, Any]
    ) -> dict[str, Any]:
        inputs = dict(given)
        for name in self.names:
            if name in inputs:
                continue
            if name in _MODELS:
                inputs[name] = self._predict(wrapper, name, x, y_pred)
            elif name in x:
                inputs[name] = x[name]
        return inputs

    def _predict(self, wrapper: Any, name: str, x: Features, y_pred: float) -> float:
        self._in_use[name] = None
        unit = self._typical.get()
        if default := self._defaults.get(name):
            value = unit * default.predict(x, y_pred) + (0.0 if name == "y_scale" else y_pred)
        else:
            value = checks.finite(getattr(wrapper, _MODELS[name]).predict_one(x), name)
        if name != "y_scale":
            return value
        return max(value, FLOOR * unit) if self._typical.size or value <= 0 else value

    def rescaled(
        self, wrapper: Any, x: Features, y: float, y_pred: float, issued: Inputs
    ) -> Inputs:
        """Return the inputs of an unbounded interval, with a modelled scale brought up to date.

        Before any label the unit is a guess, and scores in the wrong unit would spoil the window.
        """
        if "y_scale" not in self._in_use:
            return issued
        self._typical.size = self._typical.size or abs(y - y_pred)
        inputs = dict(zip(self.names, issued, strict=True))
        inputs["y_scale"] = self._predict(wrapper, "y_scale", x, y_pred)
        return tuple(inputs.values())

    def learn(self, wrapper: Any, x: Features, y: float, y_pred: float) -> None:
        error, typical = y - y_pred, self._typical
        if self._defaults or not wrapper.freeze or typical.count < SETTLING:
            typical.update(abs(error))
        for name in self._in_use:
            if default := self._defaults.get(name):
                default.learn(x, y_pred, error / typical.get())
            elif not wrapper.freeze:
                getattr(wrapper, _MODELS[name]).learn_one(x, abs(error) if name == "y_scale" else y)
