"""What every wrapper shares: an engine, groups, and river's rules for cloning and mutating."""

from collections.abc import Callable, Hashable, Iterable
from typing import Any, Self

from river import base
lazy from river import compose

from ..engine import Engine, group_key
from ..formulas.rank import exact_level
from .features import Features
from .link import Link

Grouping = Hashable | list[Hashable] | Callable[[Features], Hashable]

_JACKKNIFE_OPTIONS = {
    "confidence_level": "alpha, which is 1 - confidence_level",
    "window_size": "window, with stream_conformal.Expanding() for None",
}


class ConformalWrapper(base.Wrapper[Any], base.Estimator):
    """A river model beside an engine.

    A subclass stores its constructor's arguments under their own names and calls `_start`.
    """

    freeze = False
    group: Grouping = None

    def _start(self, args: tuple[Any, ...], **options: Any) -> None:
        if args:
            raise TypeError(
                f"{type(self).__name__} takes its options by keyword. Where RegressionJackknife "
                "took a confidence level, pass the share of misses: alpha=0.05 for 95% coverage"
            )
        for name in options.keys() & _JACKKNIFE_OPTIONS:
            raise TypeError(f"instead of {name}, pass {_JACKKNIFE_OPTIONS[name]}")
        self._link = Link(Engine(**options))
        self._first_settings = self.engine.settings

    @property
    def engine(self) -> Engine:
        """The engine, for its status, `recalibrate` and the rest."""
        return self._link.engine

    def _group_of(self, x: Features, given: Hashable = None) -> Hashable:
        group = self.group
        if given is None and group is not None:
            if callable(group):
                given = group(x)
            else:
                try:
                    given = tuple(x[name] for name in group) if type(group) is list else x[group]
                except KeyError as error:
                    raise ValueError(f"the features lack {error}, which names the group") from None
        return given if given is None or type(given) in (str, int) else group_key(given)

    @staticmethod
    def _checked_levels(alphas: Iterable[float]) -> list[float]:
        alphas = list(alphas)
        for alpha in alphas:
            exact_level(alpha)
        return alphas

    def _models(self) -> dict[str, Any]:
        """Return the constructor's arguments that learn."""
        values = {name: getattr(self, name, None) for name in self._get_params()}
        return {name: value for name, value in values.items() if hasattr(value, "learn_one")}

    def clone(
        self, new_params: dict[str, Any] | None = None, include_attributes: bool = False
    ) -> Self:
        """Return a wrapper with an empty window. A frozen model keeps what it has learnt."""
        params, current = dict(new_params or {}), self._get_params()
        if include_attributes or params.get("freeze", self.freeze):
            for name, model in self._models().items():
                if name not in params or params[name] == current[name]:
                    params[name] = model  # river copies a model that is passed to it
        fresh = super().clone(params)
        if not include_attributes:
            return fresh
        if fresh.engine.settings != self._first_settings:
            raise ValueError("include_attributes keeps the engine, so its options cannot change")
        return super().clone(params, include_attributes=True)

    @property
    def _mutable_attributes(self) -> set[str]:
        return {*self._models(), *self._get_params().keys() & {"freeze"}}

    def mutate(self, new_attrs: dict[str, Any]) -> None:
        """Change `freeze` or an inner model. The engine's options are fixed."""
        models = self._models()
        nested = {k: v for k, v in new_attrs.items() if k in models and isinstance(v, dict)}
        super().mutate({name: value for name, value in new_attrs.items() if name not in nested})
        for name, attributes in nested.items():
            models[name].mutate(attributes)  # river's own descent cannot enter a pipeline

    def _unit_test_skips(self) -> set[str]:
        # river skips this check for a model that needs a scaler, whose batches differ from a loop.
        # The wrapper's `learn_many` is a loop of `learn_one`, so it passes around a pipeline.
        skips = super()._unit_test_skips()
        if isinstance(self._wrapped_model, compose.Pipeline):
            return skips - {"check_learn_many_matches_learn_one"}
        return skips
