"""Simulated errors, steady and changed, for the monitor's benchmark."""

import dataclasses
from collections.abc import Callable

import numpy as np
from scipy import signal

Draw = Callable[[np.random.Generator, int], np.ndarray]


def normal(scale: float = 1.0, mean: float = 0.0) -> Draw:
    return lambda rng, count: rng.normal(mean, scale, count)


def laplace(scale: float) -> Draw:
    return lambda rng, count: rng.laplace(0, scale, count)


def autoregressive(correlation: float) -> Draw:
    """Unit variance from the first error on, so that only the dependence changes."""

    def draw(rng: np.random.Generator, count: int) -> np.ndarray:
        shocks = rng.normal(size=count)
        shocks[1:] *= np.sqrt(1 - correlation**2)
        return signal.lfilter([1], [1, -correlation], shocks)

    return draw


@dataclasses.dataclass(frozen=True)
class Change:
    after: Draw
    kind: str
    ceiling: int
    """The mean delay to stay under."""
    before: Draw = dataclasses.field(default=normal())
    signed: bool = False


CHANGES = {
    "x1.25": Change(normal(1.25), "grew", 200),
    "x1.5": Change(normal(1.5), "grew", 66),
    "x2": Change(normal(2), "grew", 27),
    "x0.5": Change(normal(0.5), "shrank", 48),
    "t3 tails": Change(lambda rng, count: rng.standard_t(3, count) / np.sqrt(3), "shape", 150),
    "AR(0.5)": Change(autoregressive(0.5), "serial", 400),
    "AR(0.8)": Change(autoregressive(0.8), "serial", 78),
    "shift 0.5, signed": Change(normal(mean=0.5), "bias", 115, signed=True),
    "x1.5, Laplace": Change(laplace(1.5), "grew", 125, before=laplace(1)),
}

STEADY: dict[str, Draw] = {
    "half-normal": lambda rng, count: np.abs(rng.normal(size=count)),
    "Cauchy": lambda rng, count: np.abs(rng.standard_cauchy(count)),
    "lognormal": lambda rng, count: rng.lognormal(0, 1.5, count),
    "Poisson": lambda rng, count: rng.poisson(2, count).astype(float),
    "constant": lambda rng, count: np.ones(count),
    "rescaled": lambda rng, count: 1e6 * np.abs(rng.normal(size=count)),
}
