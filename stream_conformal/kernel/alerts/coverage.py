"""Coverage that has stayed materially below target, over a short span of labels or a long one."""

import math

from ...jit import inlined, step
from ...jit.pointers import Record
from .. import mail
from ..layout.alerts import BLOCK
from . import budget, worst
from .budget import COVERAGE
from .gauges import RECOVERED
from .numbers import greater

SHORT, LONG = 32.0, 256.0  # the two spans, in blocks
CHANCE = 7.5  # the standard deviations by which the miss rate must pass alpha
MATERIAL = 1.25, 0.5  # the least excess in each span, in units of min(alpha, (1 - alpha) / 2)
WORSE = 2.0  # an open alert pages again at this multiple of its shortfall


def bars(alpha: float) -> list[float]:
    """Return how far the miss rate may pass alpha over each span."""

    def bar(labels: float, material: float) -> float:
        # The second term allows for the skew of rare misses.
        chance = CHANCE * math.sqrt(alpha * (1 - alpha) / (2 * labels)) + 2 / labels
        return max(chance, material * min(alpha, (1 - alpha) / 2))

    return [bar(BLOCK * SHORT, MATERIAL[0]), bar(BLOCK * LONG, MATERIAL[1])]


@inlined
def judge(core: Record, is_explained: bool) -> None:
    """Close a block. A shortfall that an open alert on the errors explains does not page."""
    alerts, missing, bar = core.alerts, core.alerts.missing, core.coverage_bars
    per_label = 1 / (alerts.labels - alerts.judged_labels)
    rate = alerts.misses * per_label
    alerts.miss_rate += (rate - alerts.miss_rate) * 0.25
    alerts.gross_rate += (alerts.gross * per_label - alerts.gross_rate) * 0.25
    alerts.misses, alerts.gross, alerts.judged_labels = 0, 0, alerts.labels
    missing[0] += (rate - core.alpha - missing[0]) * (1 / SHORT)
    missing[1] += (rate - core.alpha - missing[1]) * (1 / LONG)
    beyond = missing[0] > bar[0] or missing[1] > bar[1]
    if alerts.shortfall > 0:
        alerts.coverage_age += 1
        lingering = missing[0] > RECOVERED * bar[0] or missing[1] > RECOVERED * bar[1]
        if not lingering:
            alerts.shortfall = 0.0
            budget.end(core, COVERAGE, 0)
        elif alerts.coverage_age < 2 * SHORT:  # the short span is still catching up
            alerts.shortfall = greater(alerts.shortfall, missing[0])
        beyond = lingering and missing[0] > WORSE * alerts.shortfall
    if beyond:
        alerts.shortfall, alerts.coverage_age = greater(missing[0], bar[0]), 0
        _report(core, is_explained)
    elif alerts.shortfall > 0:
        budget.revise(core, COVERAGE, 0, _recent(core), 1 - core.alpha)


@step
def _recent(core: Record) -> float:
    alerts = core.alerts
    # A young stream has filled only this much of the short span.
    filled = 1 - (1 - 1 / SHORT) ** (alerts.labels / BLOCK)
    return greater(1 - core.alpha - greater(alerts.missing[0] / filled, alerts.missing[1]), 0.0)


@step
def _report(core: Record, is_explained: bool) -> None:
    covered, target = _recent(core), 1 - core.alpha
    worst.name(core, COVERAGE)
    if is_explained:
        budget.tell(core, mail.EXPLAINED, COVERAGE, 0, covered, target)
    else:
        budget.find(core, COVERAGE, 0, covered, target)
