"""Writes settings into the core record."""

import math

import numpy as np

from ..kernel import methods
from ..kernel.batch import FORMULAS
from ..kernel.store import Store
from ..kernel.watch import experts, harm
from ..planning import coverage_quantile
from ..rank import exact_level, scores_needed
from ..settings import RECOVERIES, Settings


def new_store(settings: Settings) -> Store:
    store = Store()
    core, window, score, method = store.core, settings.window, settings.score, settings.method
    core["size"], core["span"], core["freezes"] = window.size, window.ticks, window.freezes
    core["max_age"] = settings.max_age_ticks

    tails = method.tails(score)
    numerator, denominator = exact_level(settings.alpha)
    core["alpha"], core["tails"] = settings.alpha, tails
    core["numerator"], core["denominator"] = numerator, denominator * tails
    core["scores_needed"] = scores_needed(numerator, denominator * tails)
    core["formula"] = FORMULAS.get(type(score), -1)
    core["directed"], core["folded"] = score.directed, score.directed and tails == 1
    core["classifies"] = settings.classifies

    parameters = method.parameters(settings.alpha / tails)
    core["parameters"][: len(parameters)] = parameters
    core["memo_size"], core["places"] = method.memo_size, method.places
    for name, address in methods.link(method.steps).items():
        core["hooks"][name] = address

    if settings.monitor:
        signed = settings.monitor == "signed"
        start_watching(store, settings.arl, signed)
        core["watch_folded"] = score.directed and not signed
        core["forgets"] = not window.freezes and min(window.size, window.ticks) < 2**62
        core["on_alarm"] = RECOVERIES.index(settings.on_alarm)
        for frozen, tolerated in enumerate(tolerated_miss_rates(settings)):
            payoffs = harm.payoffs(settings.alpha, tolerated)
            core["harm_odds"][frozen], core["relief_odds"][frozen] = payoffs
    return store


def start_watching(store: Store, arl: float, signed: bool) -> None:
    core, panel = store.core, experts.panel(signed)
    core["watching"], core["forgets"], core["arl"] = True, True, arl
    core["cells"], core["experts"] = len(panel.cuts) - 1, len(panel.priors)
    core["cuts"][: len(panel.cuts)] = panel.cuts
    core["priors"], core["kinds"] = panel.priors, panel.kinds
    core["tables"] = panel.tables.ctypes.data  # the panel is cached for the life of the process


def tolerated_miss_rates(settings: Settings) -> tuple[float, float]:
    """Return the highest harmless miss rate while the window moves, and once it has frozen."""
    moving = frozen = settings.alpha + settings.miss_tolerance
    if settings.window.freezes:
        # A window of m scores is this unlucky with chance m / arl: one more signal per arl labels.
        size = settings.window.size
        unlucky = coverage_quantile(size, settings.alpha, min(0.01, size / settings.arl))
        frozen = max(moving, float(np.clip(1 - unlucky, 0, math.nextafter(1, 0))))
    return moving, frozen
