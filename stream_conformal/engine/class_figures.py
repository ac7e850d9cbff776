"""A classifier's figures for each class, from its slices."""

import dataclasses
from collections.abc import Hashable

import numpy as np

from ..formulas.shortfall import STRETCH, falls_short
from ..kernel.slices.places import CLASS, PLACES, first_slice
from ..results.classifiers import ByClass, ClassFigures
from ..results.shortfalls import WeakSlice
from ..results.status import Status
from ..text.labels import label_of
from . import slices
from .state import State


def by_class(known: State, recent: bool = False) -> ByClass:
    """Return the figures of each class that has had a label or has a level, in order of name."""
    if not known.settings.classifies:
        return ByClass()
    start, settings = first_slice(CLASS), known.settings
    parts = known.store.slices[start : start + PLACES]
    labels, misses = parts["labels"], parts["misses"]
    if recent:
        mark = parts["earlier_mark"]
        labels, misses = labels - mark["labels"], misses - mark["misses"]
    counts = dict.fromkeys(settings.class_alphas, (0, 0))
    for place in np.flatnonzero(labels).tolist():
        name = slices.slice_of(known.store, known.context, start + place)[1]
        counts[label_of(name)] = labels.item(place), labels.item(place) - misses.item(place)
    order = sorted(counts, key=lambda label: (isinstance(label, str), label))
    return ByClass({c: ClassFigures(1 - settings.alpha_of(c), *counts[c]) for c in order})


def weakest(known: State, recent: bool) -> list[WeakSlice]:
    """Return the weak slices. Any may mix classes, but a class's own is held to its own level."""
    settings = known.settings
    weak = slices.weakest(known.store, known.context, settings.loosest_alpha, recent)
    classes = by_class(known, recent) if settings.class_alphas else {}
    own = [
        WeakSlice("class", str(label), each.labels, each.covered)
        for label, each in classes.items()
        if falls_short(
            each.labels, each.labels - each.covered, 1 - each.target, STRETCH, len(classes)
        )
    ]
    return list(dict.fromkeys(own + weak))[: slices.MOST_WEAK]


def narrowed(known: State, status: Status, label: Hashable) -> Status:
    """Return the engine's status with the coverage of one class in place of its own."""
    none = ClassFigures(1 - known.settings.alpha_of(label), 0, 0)
    whole, recent = (by_class(known, each).get(label_of(label), none) for each in (False, True))
    episodes = [each for each in status.episodes if each.label == label_of(label)]
    return dataclasses.replace(
        status,
        label=label,
        **dataclasses.asdict(whole),
        period_target=whole.target,
        recent_labels=min(recent.labels, status.recent_labels),
        coverage=whole.coverage,
        recent_coverage=recent.coverage,
        expected_coverage=None,
        width=None,
        unbounded=0,
        episodes=episodes,
        n_episodes=len(episodes),
        stretches=[],
        weak_slices=[],
        recent_weak_slices=[],
        classes=ByClass(),
        decisions=None,
    )
