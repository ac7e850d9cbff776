"""Taking the scores out of an engine's windows, and putting them in those of another."""

from typing import NamedTuple

import numpy as np

from ...jit import compiled
from ...kernel import replay
from ...kernel.store import Store, read_buffers
from ..settings import Settings
from ..state import State


class Scores(NamedTuple):
    """Every window's values, each lane's oldest first."""

    lanes: np.ndarray
    values: np.ndarray
    times: np.ndarray
    ages: np.ndarray
    """How many newer values each one's window has."""

    def where(self, kept: np.ndarray) -> Scores:
        return Scores(*(column[kept] for column in self))


def leaders(state: State) -> np.ndarray:
    """Return the lanes in an order that does not depend on how events were batched."""
    numbers = np.array(list(state.groups.keys), np.int64)
    return numbers[np.argsort(state.store.lanes["salt"][numbers], kind="stable")]


def read(state: State) -> Scores:
    """Return the scores as residuals, unless the method standardises them."""
    store, numbers = state.store, leaders(state)
    rings = store.lanes["ring"][numbers]
    sizes, values = read_buffers(rings["values"])
    owner = np.repeat(np.arange(len(numbers)), rings["count"])
    place = np.arange(len(owner)) - (np.cumsum(rings["count"]) - rings["count"])[owner]
    at = (np.cumsum(sizes) - sizes)[owner] + (rings["head"][owner] + place) % sizes[owner]
    now, span = state.clock[0], state.settings.window.ticks
    is_timed = span < np.inf
    times = read_buffers(rings["times"])[1][at] if is_timed else np.full(len(at), now)
    scores = Scores(numbers[owner], values[at], times, rings["count"][owner] - 1 - place)
    return scores.where(times > now - span) if is_timed else scores


def that_fit(scores: Scores, settings: Settings, now: float) -> Scores:
    window = settings.window
    is_recent = scores.times > now - window.ticks if window.ticks < np.inf else True
    return scores.where((scores.ages < window.size) & is_recent)


def relink_followers(store: Store, numbers: np.ndarray, old: list[float], new: list[float]) -> None:
    """Give these lanes a follower for each new level. A level that stays keeps its own."""
    by_alpha = dict(zip(old, store.with_followers(numbers)[1:], strict=True))
    lanes, store.further = store.lanes[numbers], 0
    rows = [by_alpha.pop(a) if a in by_alpha else store.allocate(lanes["salt"]) for a in new]
    store.remove([*row.tolist() for row in by_alpha.values()])
    chains = np.array([numbers, *rows, 0 * numbers])
    store.lanes["follower"][chains[:-1]] = chains[1:]
    store.lanes["level"][chains[1:-1]] = np.arange(1, 1 + len(new))[:, None]
    for name in ("home", "step", "lead"):
        store.lanes[name][chains[:-1]] = lanes[name]
    store.further = len(new)


def refill(state: State, scores: Scores, teaches: bool) -> None:
    """Fill windows that are empty. With `teaches` the method learns too, but no figure counts."""
    store, lanes = state.store, state.store.lanes[: state.store.count]
    seen, figures, was_frozen = lanes["seen"].copy(), lanes["figures"].copy(), lanes["ring"]["end"]
    incident = lanes["incident"]
    # Refilling renumbers a frozen window's scores as the newest. Keep them before any incident.
    incident["cut"] = np.where(was_frozen < seen, seen * incident["broken"], incident["cut"])
    lanes["seen"] -= np.bincount(scores.lanes, minlength=len(lanes))
    compiled(replay.refill)(store.address, scores.lanes, scores.values, scores.times, teaches)
    lanes["seen"], lanes["figures"], lanes["ring"]["end"] = seen, figures, seen
