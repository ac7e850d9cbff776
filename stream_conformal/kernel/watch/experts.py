"""The *experts*: the kinds of change that the monitor bets on. They set its power, not validity."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import numpy as np
lazy from scipy.special import ndtr, ndtri

KINDS = ("grew", "shrank", "shape", "serial", "bias", "coverage")
GREW, SHRANK, SHAPE, SERIAL, BIAS, COVERAGE = range(len(KINDS))

# Cell edges in 512ths of the rank. They crowd where a change of scale shows first.
_SCORE_CUTS = (6, 20, 48, 88, 136, 192, 256, 312, 360, 400, 432, 458, 478, 492, 502, 508, 511)
_LOWER_CUTS = (1, 4, 10, 20, 36, 60, 92, 132, 176, 216, 244)
_SIGNED_CUTS = (*_LOWER_CUTS, *(512 - cut for cut in reversed(_LOWER_CUTS)))

_HEDGE = 0.01  # the share of each bet placed on no change, so that no outcome ruins an expert
_NODES = 24  # points in each cell, for averaging over the previous score

Distribution = Callable[[np.ndarray], Any]
Expert = tuple[int, float, np.ndarray]  # kind, weight, chances by previous cell and cell


@dataclasses.dataclass(frozen=True)
class Panel:
    """The cells, and each expert's kind, prior weight and chances."""

    cuts: np.ndarray
    kinds: np.ndarray
    priors: np.ndarray
    tables: np.ndarray  # by previous cell (the last row stands for none), cell and expert


class _Cells:
    """Turns a law for errors into the chance of each cell, given the previous one."""

    def __init__(self, signed: bool) -> None:
        self.signed = signed
        self.cuts = np.array([0, *(_SIGNED_CUTS if signed else _SCORE_CUTS), 512]) / 512
        self.masses = np.diff(self.cuts)
        inside = (np.arange(_NODES) + 0.5) / _NODES
        self.nodes = self.cuts[:-1, None] + self.masses[:, None] * inside

    def _errors(self, ranks: np.ndarray) -> np.ndarray:
        return ndtri(ranks if self.signed else (1 + ranks) / 2)

    def _chances(self, law: Distribution, edges: np.ndarray) -> np.ndarray:
        return np.diff(law(edges) if self.signed else law(edges) - law(-edges))

    def mixture(self, *parts: tuple[float, float, float]) -> np.ndarray:
        """Independent errors from normal parts, each a share, a mean and a spread."""
        return self._chances(
            lambda z: sum(share * ndtr((z - mean) / spread) for share, mean, spread in parts),
            self._errors(self.cuts),
        )

    def scale(self, factor: float) -> np.ndarray:
        return self.mixture((1, 0, factor))

    def laplace_scale(self, factor: float) -> np.ndarray:
        """A change of scale in errors that have heavier tails than the normal's."""
        if not self.signed:
            return np.diff(1 - (1 - self.cuts) ** (1 / factor))
        nearer_end = (2 * np.minimum(self.cuts, 1 - self.cuts)) ** (1 / factor) / 2
        return np.diff(np.where(self.cuts < 0.5, nearer_end, 1 - nearer_end))

    def autoregression(self, correlation: float) -> np.ndarray:
        mean = correlation * self._errors(self.nodes)[..., None]
        spread = np.sqrt(1 - correlation**2)
        chances = self._chances(lambda z: ndtr((z - mean) / spread), self._errors(self.cuts))
        return chances.mean(axis=1)

    def copula(self, correlation: float) -> np.ndarray:
        """Dependence between successive ranks, whatever the errors' own law."""
        mean = correlation * ndtri(self.nodes)[..., None]
        below = ndtr((ndtri(self.cuts) - mean) / np.sqrt(1 - correlation**2))
        return np.diff(below).mean(axis=1)


def _shapes(cells: _Cells) -> list[Expert]:
    return [
        (SHAPE, 3, cells.mixture((0.6, 0, 0.52), (0.34, 0, 1.0), (0.06, 0, 2.7))),
        (SHAPE, 2, cells.mixture((0.9, 0, 0.75), (0.1, 0, 2.2))),
        (SHAPE, 1, cells.mixture((0.8, 0, 0.4), (0.2, 0, 2.0))),
        (SHAPE, 1, cells.mixture((0.96, 0, 1), (0.04, 0, 8))),
        (SHAPE, 1, cells.mixture((0.5, -0.8, 0.6), (0.5, 0.8, 0.6))),
    ]


def _for_scores(cells: _Cells) -> list[Expert]:
    grown = {1.12: 2, 1.25: 13, 1.5: 8, 2: 9, 3: 5, 6: 1}
    heavy = {1.25: 2, 1.5: 6, 2.2: 2}
    shrunk = {0.88: 1, 0.78: 2, 0.64: 3, 0.5: 5, 0.3: 2, 0.1: 1}
    serial = {0.35: 1, 0.5: 10, 0.65: 3, 0.8: 7, 0.93: 1}
    return [
        *((GREW, weight, cells.scale(factor)) for factor, weight in grown.items()),
        *((GREW, weight, cells.laplace_scale(factor)) for factor, weight in heavy.items()),
        *((SHRANK, weight, cells.scale(factor)) for factor, weight in shrunk.items()),
        *((SHRANK, 1, cells.laplace_scale(factor)) for factor in (0.7, 0.5)),
        *_shapes(cells),
        *((SERIAL, weight, cells.autoregression(rho)) for rho, weight in serial.items()),
        *((SERIAL, 1, cells.copula(rho)) for rho in (0.15, 0.3, 0.6, 0.9, -0.3)),
    ]


def _for_signed_residuals(cells: _Cells) -> list[Expert]:
    shifts = {0.2: 2, 0.5: 8, 1.0: 4, 2.0: 2}
    return [
        *((GREW, 5, cells.scale(factor)) for factor in (1.12, 1.25, 1.5, 2, 3.5)),
        *((GREW, 2, cells.laplace_scale(factor)) for factor in (1.3, 1.7)),
        *((SHRANK, 3, cells.scale(factor)) for factor in (0.87, 0.7, 0.5, 0.25)),
        *_shapes(cells),
        *((SERIAL, 2, cells.copula(rho)) for rho in (0.2, 0.35, 0.5, 0.7, 0.9, -0.25, -0.5, -0.8)),
        *(
            (BIAS, weight, cells.mixture((1, sign * shift, 1)))
            for shift, weight in shifts.items()
            for sign in (1, -1)
        ),
    ]


@functools.cache
def panel(signed: bool) -> Panel:
    """Return the experts for scores, or for signed residuals."""
    cells = _Cells(signed)
    kinds, weights, chances = zip(
        *(_for_signed_residuals if signed else _for_scores)(cells), strict=True
    )
    count = len(cells.masses)
    tables = np.empty((count + 1, count, len(kinds)))
    for expert, chance in enumerate(chances):
        tables[:count, :, expert] = chance
        tables[count, :, expert] = cells.masses @ tables[:count, :, expert]
    tables = (1 - _HEDGE) * tables + _HEDGE * cells.masses[:, None]
    tables /= tables.sum(axis=1, keepdims=True)
    return Panel(cells.cuts, np.array(kinds), np.array(weights) / sum(weights), tables)
