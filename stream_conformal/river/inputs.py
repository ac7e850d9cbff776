"""Where a score's inputs come from: the call, a second model, or the features."""

from collections.abc import Mapping
from typing import Any

from ..formulas.scores import CQR, Inputs, Scaled, Score
from ..support import checks
from .features import Features

_MODELS = {"y_scale": "scale_model", "y_low": "lower_model", "y_high": "upper_model"}
"""The wrapper's argument that may supply each input."""

FLOOR = 0.2
"""The least scale, as a share of the typical error. A regressor can predict zero or less."""

SETTLING = 100
"""The labels that a frozen wrapper takes to fix its floor."""

_MEMORY = 50
"""The labels over which the typical error is averaged."""


class ScoreInputs:
    """Supplies `y_scale`, `y_low`, `y_high` and whatever else a score of the user's own reads.

    The user's models are read from `wrapper` at each call, since `mutate` may replace them.
    """

    def __init__(self, score: Score, wrapper: Any) -> None:
        self.names = score.inputs
        given = {name for name, option in _MODELS.items() if getattr(wrapper, option) is not None}
        for name in given.difference(self.names):
            raise ValueError(f"{_MODELS[name]} supplies {name}, which {score.name} does not read")
        self.has_no_model = not given and type(score) in (Scaled, CQR)
        self._in_use: dict[str, None] = {}
        """The inputs that a model has been asked for. One that every call brings needs none."""
        self._typical, self._count = 0.0, 0

    def complete(self, wrapper: Any, x: Features, given: Mapping[str, Any]) -> dict[str, Any]:
        inputs = dict(given)
        for name in self.names:
            if name in inputs:
                continue
            if name in _MODELS:
                inputs[name] = self._predict(wrapper, name, x)
            elif name in x:
                inputs[name] = x[name]
        return inputs

    def _predict(self, wrapper: Any, name: str, x: Features) -> float:
        if (model := getattr(wrapper, _MODELS[name])) is None:
            raise ValueError(
                f"the score needs {name}= on each call, or a {_MODELS[name]}; to have the features "
                "shape the interval, pass method='adaptive' and context=True in its place"
            )
        self._in_use[name] = None
        value = checks.finite(model.predict_one(x), name)
        if name != "y_scale" or (value > 0 and not self._typical):
            return value
        return max(value, FLOOR * (max(self._typical, 1e-100) if self._typical else 1.0))

    def rescaled(
        self, wrapper: Any, x: Features, y: float, y_pred: float, issued: Inputs
    ) -> Inputs:
        """Return the inputs of an unbounded interval, with a modelled scale brought up to date.

        Before any label the unit is a guess, and scores in the wrong unit would spoil the window.
        """
        if "y_scale" not in self._in_use:
            return issued
        self._typical = self._typical or abs(y - y_pred)
        inputs = dict(zip(self.names, issued, strict=True))
        inputs["y_scale"] = self._predict(wrapper, "y_scale", x)
        return tuple(inputs.values())

    def learn(self, wrapper: Any, x: Features, y: float, y_pred: float) -> None:
        size = abs(y - y_pred)
        if not wrapper.freeze or self._count < SETTLING:
            self._count += 1
            self._typical += (min(size, 1e300) - self._typical) / min(self._count, _MEMORY)
        for name in () if wrapper.freeze else self._in_use:
            getattr(wrapper, _MODELS[name]).learn_one(x, size if name == "y_scale" else y)
