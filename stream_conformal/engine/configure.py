"""Writes settings into the core record."""

import functools

from ..formulas.planning import coverage_quantile
from ..formulas.rank import exact_level, scores_needed
from ..formulas.scores import SCORES
from ..kernel import methods
from ..kernel.alerts import coverage
from ..kernel.layout import HARM_SIZES, MAX_MEMO
from ..kernel.scoring import FORMULAS, IN_PYTHON
from ..kernel.store import Store
from ..kernel.watch import experts, harm
from .settings import RECOVERIES, Settings


def new_store(settings: Settings) -> Store:
    store = Store()
    core, window, score, method = store.core, settings.window, settings.score, settings.method
    core["size"], core["span"], core["freezes"] = window.size, window.ticks, window.freezes
    core["max_pending"], core["max_age"] = settings.max_pending, settings.max_age_ticks

    tails = method.tails(score)
    numerator, denominator = exact_level(settings.alpha)
    core["alpha"], core["tails"] = settings.alpha, tails
    core["numerator"], core["denominator"] = numerator, denominator * tails
    core["scores_needed"] = scores_needed(numerator, denominator * tails)
    if type(score) in map(type, SCORES.values()) and type(score) not in FORMULAS:
        raise NotImplementedError(f"the {score.name} score has no branch in kernel/scoring.py")
    core["formula"] = FORMULAS.get(type(score), IN_PYTHON)
    core["directed"], core["folded"] = score.directed, score.directed and tails == 1
    core["classifies"] = settings.classifies
    store.set_context_width(0)

    parameters = method.parameters(settings.alpha / tails)
    core["parameters"][: len(parameters)] = parameters
    if method.memo_size > MAX_MEMO:
        raise NotImplementedError(f"the memo of {method.name} passes MAX_MEMO, {MAX_MEMO} floats")
    core["memo_size"], core["places"] = method.memo_size, method.places
    for name, address in methods.link(method.steps).items():
        core["hooks"][name] = address

    if settings.monitor:
        signed = settings.monitor == "signed"
        start_watching(store, settings.arl, signed)
        core["watch_folded"] = score.directed and not signed
        core["forgets"] = not window.freezes and min(window.size, window.ticks) < 2**62
        core["on_alarm"] = RECOVERIES.index(settings.on_alarm)
        _tolerate_misses(store, settings)
        core["coverage_bars"] = coverage.bars(settings.alpha)
    return store


def start_watching(store: Store, arl: float, signed: bool) -> None:
    core, panel = store.core, experts.panel(signed)
    core["watching"], core["forgets"], core["arl"] = True, True, arl
    core["cells"], core["experts"] = len(panel.cuts) - 1, len(panel.priors)
    core["cuts"][: len(panel.cuts)] = panel.cuts
    core["priors"], core["kinds"] = panel.priors, panel.kinds
    core["tables"] = panel.tables.ctypes.data  # the panel is cached for the life of the process


def _tolerate_misses(store: Store, settings: Settings) -> None:
    """Set the highest harmless miss rate for each size of window, allowing for its luck."""
    core, window = store.core, settings.window
    ladder = (int(core["scores_needed"] * 1.5**step) for step in range(HARM_SIZES - 1))
    sizes = [*(min(size, window.size) for size in ladder), window.size]
    core["harm_sizes"] = sizes
    for step, size in enumerate(sizes):
        # A frozen window of m scores is this unlucky with chance m / arl, which makes one more
        # signal in arl labels. One that moves keeps its luck only while labels are outstanding.
        frozen = window.freezes and size == window.size
        chance = min(0.01, size / settings.arl) if frozen else 0.02
        tolerated = _tolerated(settings.alpha, settings.miss_tolerance, min(size, 10**9), chance)
        core["harm_odds"][step], core["relief_odds"][step] = harm.payoffs(settings.alpha, tolerated)


@functools.lru_cache(maxsize=1024)
def _tolerated(alpha: float, tolerance: float, size: int, chance: float) -> float:
    return min(max(alpha + tolerance, 1 - coverage_quantile(size, alpha, chance)), 1 - 1e-12)
