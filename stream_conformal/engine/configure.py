"""Writes settings into the core record."""

import functools
import math

import numpy as np

from ..formulas.label_scores import APS, LAC, RAPS
from ..formulas.planning import coverage_quantile
from ..formulas.rank import exact_level, scores_needed
from ..formulas.scores import SCORES
from ..kernel import followers, methods
from ..kernel.alerts import coverage
from ..kernel.layout.core import MAX_MEMO
from ..kernel.layout.sets import COMPLEMENT, CUMULATIVE, CUSTOM, LESSON
from ..kernel.layout.watch import HARM_SIZES
from ..kernel.scoring import FORMULAS, IN_PYTHON
from ..kernel.sets import advice
from ..kernel.store import Store
from ..kernel.watch import experts, harm
from .methods import Method
from .settings import RECOVERIES, SIDES, Settings

_LABEL_FORMULAS: dict[type, int] = {LAC: COMPLEMENT, APS: CUMULATIVE, RAPS: CUMULATIVE}


def new_store(settings: Settings) -> Store:
    alphas = settings.alpha, *settings.following, *settings.class_levels
    store = Store(len(alphas), len(settings.following))
    core, window, score = store.core, settings.window, settings.score
    core["size"], core["span"], core["freezes"] = window.size, window.ticks, window.freezes
    core["max_pending"], core["max_age"] = settings.max_pending, settings.max_age_ticks

    if type(score) in map(type, SCORES.values()) and type(score) not in FORMULAS:
        raise NotImplementedError(f"the {score.name} score has no branch in kernel/scoring.py")
    core["formula"] = FORMULAS.get(type(score), IN_PYTHON)
    core["alpha"], core["tails"], core["side"] = (
        settings.loosest_alpha,
        settings.tails,
        SIDES[settings.side],
    )
    core["directed"], core["folded"] = score.directed, settings.is_folded
    core["y_min"], core["y_max"] = settings.limits
    core["is_restricted"] = settings.side != "both" or settings.limits != (-math.inf, math.inf)
    core["classifies"] = settings.classifies
    store.set_context_width(0)
    for level, alpha in zip(store.levels, alphas, strict=True):
        _set_level(level, alpha, settings)
    _link_method(store, settings.method)
    if settings.classifies:
        _set_classifier(store.core, settings)
    if core["memo_size"] > MAX_MEMO:
        name = settings.method.name
        raise NotImplementedError(f"the memo of {name} passes MAX_MEMO, {MAX_MEMO} floats")

    if settings.monitor:
        signed = settings.monitor == "signed"
        start_watching(store, settings.arl, signed)
        core["watch_folded"] = score.directed and not signed
        core["forgets"] = not window.freezes and min(window.size, window.ticks) < 2**62
        core["on_alarm"] = RECOVERIES.index(settings.on_alarm)
        for level in store.levels[: 1 + len(settings.class_levels)]:
            _tolerate_misses(level, settings.tolerance_at(float(level["alpha"])), settings)
        core["coverage_bars"] = coverage.bars(settings.loosest_alpha)
    return store


def _set_level(level: np.void, alpha: float, settings: Settings) -> None:
    numerator, denominator = exact_level(alpha)
    denominator *= settings.tails
    level["alpha"], level["numerator"], level["denominator"] = alpha, numerator, denominator
    level["scores_needed"] = scores_needed(numerator, denominator)
    parameters = settings.method.parameters(alpha / settings.tails)
    level["parameters"][: len(parameters)] = parameters


def _link_method(store: Store, method: Method) -> None:
    core, further, (own, each) = store.core, store.further, method.memo_sizes()
    core["ends_at"], core["memo_size"] = own, own + further * (2 + each)
    core["lesson_at"] = core["memo_size"]
    following = store.levels[1 : 1 + further]
    following["follows"], following["memo_at"] = True, own + 2 * further + each * np.arange(further)
    core["places"] = method.places
    for name, address in methods.link(method.steps).items():
        core["hooks"][name] = address
    if further:
        followers.need_parts()


def _set_classifier(core: np.void, settings: Settings) -> None:
    sets, score = core["sets"], settings.score
    sets["formula"] = _LABEL_FORMULAS.get(type(score), CUSTOM)
    for name in ("penalty", "free", "randomised") if sets["formula"] == CUMULATIVE else ():
        sets[name] = getattr(score, name, 0)
    sets["by_class"], sets["allow_empty"] = settings.class_conditional, settings.allow_empty
    sets["max_error"], sets["decision"] = settings.max_error or 0.0, -1
    if settings.max_error or settings.probabilities:
        core["memo_size"] += LESSON.itemsize // 8
        sets["advises"] = True
        advice.need_parts()


def start_watching(store: Store, arl: float, signed: bool) -> None:
    core, panel = store.core, experts.panel(signed)
    core["watching"], core["forgets"], core["arl"] = True, True, arl
    core["cells"], core["experts"] = len(panel.cuts) - 1, len(panel.priors)
    core["cuts"][: len(panel.cuts)] = panel.cuts
    core["priors"], core["kinds"] = panel.priors, panel.kinds
    core["tables"] = panel.tables.ctypes.data  # the panel is cached for the life of the process


def _tolerate_misses(level: np.void, tolerance: float, settings: Settings) -> None:
    """Set the highest harmless miss rate for each size of window, allowing for sampling error."""
    alpha, window = float(level["alpha"]), settings.window
    ladder = (int(level["scores_needed"] * 1.5**step) for step in range(HARM_SIZES - 1))
    sizes = [*(min(size, window.size) for size in ladder), window.size]
    level["harm_sizes"] = sizes
    for step, size in enumerate(sizes):
        # A frozen window keeps its sampling error for good. Allowing all but a chance of m / arl
        # adds one false signal in arl labels. A moving window's error soon passes, so needs less.
        frozen = window.freezes and size == window.size
        chance = min(0.01, size / settings.arl) if frozen else 0.02
        tolerated = _tolerated(alpha, tolerance, min(size, 10**9), chance)
        level["harm_odds"][step], level["relief_odds"][step] = harm.payoffs(alpha, tolerated)


@functools.lru_cache(maxsize=1024)
def _tolerated(alpha: float, tolerance: float, size: int, chance: float) -> float:
    return min(max(alpha + tolerance, 1 - coverage_quantile(size, alpha, chance)), 1 - 1e-12)
