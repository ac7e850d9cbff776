"""When to decide: on the least risky cases, as far as their errors fit within `max_error`.

The risk up to which it decides is steered to decide as many cases as possible. The bound on errors
comes from the pauses alone, and holds on any sequence: docs/algorithms.md has the argument.

Each group has a ledger, and the engine has one more for all groups together. A group with few
labels may decide too much after a lucky run, so the engine's ledger must agree to each decision.
"""

from ...jit import inlined, step
from ...jit.pointers import Record
from ..layout.sets import RISK_BINS

SLACK, FIRST_PAUSE = 30.0, 32.0
"""The growth in debt that brings a pause, and the labels for which the first lasts."""

_MEMORY, _ERRORS_REMEMBERED = 4000.0, 50.0  # the bins span so many labels, and so many errors
_LEAST_HORIZON, _HORIZON_GROWTH = 500.0, 0.25  # the decisions over which a debt is repaid
_NOISE = 0.005  # the first horizon is long enough that chance moves its error rate by only this
_MARGIN = 0.5  # recent cases must be this many errors under the goal
_LEAST_HEED, _YOUTH = 0.25, 300.0  # the weight of errors beside risks, which starts at 1


@inlined
def _place(risk: float, max_error: float) -> float:
    """Return where a risk lies among the bins, which are finest near `max_error`."""
    return (RISK_BINS - 1e-6) * (1 + 2 * max_error) * risk / (risk + 2 * max_error)


@inlined
def _dares(ledger: Record, lesson: Record, max_error: float) -> bool:
    return not ledger.paused_for and _place(lesson.risk, max_error) < ledger.reach


@inlined
def dares(ledger: Record, whole: Record, lesson: Record, max_error: float) -> bool:
    """Say whether both a group and the `whole` engine would decide a case."""
    is_alone = ledger.labels == whole.labels
    return _dares(ledger, lesson, max_error) and (is_alone or _dares(whole, lesson, max_error))


@step
def learn(ledger: Record, whole: Record, lesson: Record, max_error: float) -> None:
    dared = _dares(ledger, lesson, max_error)
    goal, whole_goal = _charge(ledger, lesson, max_error), _charge(whole, lesson, max_error)
    # Estimated risks are less noisy than observed errors, but may be miscalibrated.
    heed = _LEAST_HEED + (1 - _LEAST_HEED) * _YOUTH / (_YOUTH + ledger.labels)
    _steer(ledger, lesson, max_error, goal, min(max(heed, ledger.debt / (2 * SLACK)), 1.0))
    if ledger.labels == whole.labels:
        whole.reach = RISK_BINS
    elif dared:
        _steer(whole, lesson, max_error, whole_goal, 1.0)


@inlined
def _memory(max_error: float) -> float:
    return max(_MEMORY, _ERRORS_REMEMBERED / max_error)


@step
def _charge(ledger: Record, lesson: Record, max_error: float) -> float:
    """Count a label, and return the error rate that would repay the debt."""
    horizon = max(_LEAST_HORIZON, max_error * (1 - max_error) / _NOISE**2)
    horizon = min(horizon + _HORIZON_GROWTH * ledger.decisions, _memory(max_error))
    ledger.labels += 1
    if lesson.decided:
        wrong = lesson.choice != lesson.label
        ledger.decisions += 1
        # Credit is capped, so that a long calm cannot pay for a long run of errors.
        ledger.debt = max(ledger.debt + wrong - max_error, -max_error * horizon)
    _pause_if_due(ledger)
    return max_error - ledger.debt / horizon


@step
def _steer(ledger: Record, lesson: Record, max_error: float, goal: float, heed: float) -> None:
    """Add a case to the bins, and set the reach. `heed` is the weight of errors beside risks."""
    kept = 1 - 1 / _memory(max_error)
    for sums in (ledger.cases, ledger.risks, ledger.errors):
        for bin in range(RISK_BINS):
            sums[bin] = sums[bin] * kept + 1e-200  # never subnormal, which is slow
    bin = min(max(int(_place(lesson.risk, max_error)), 0), RISK_BINS - 1)
    ledger.cases[bin] += 1
    ledger.risks[bin] += lesson.risk
    ledger.errors[bin] += lesson.choice != lesson.label
    ledger.reach = _reach(ledger, max_error, goal, heed)


@inlined
def _pause_if_due(ledger: Record) -> None:
    if ledger.paused_for:
        ledger.paused_for -= 1
        ledger.excused = max(ledger.debt, 0.0)
    elif ledger.debt > ledger.excused + SLACK:
        ledger.paused_for = FIRST_PAUSE * 2.0**ledger.pauses
        ledger.pauses += 1
    elif ledger.debt <= 0:
        ledger.excused = ledger.pauses = 0.0


@inlined
def _reach(ledger: Record, max_error: float, goal: float, heed: float) -> float:
    """Return the furthest place up to which recent cases had an error rate of at most `goal`.

    It is never short of the place that repays a debt fastest, or a debt could last for ever.
    """
    reach, over_goal, over_most, least = 0.0, _MARGIN, _MARGIN, 0.0
    for bin in range(RISK_BINS):
        errors = heed * ledger.errors[bin] + (1 - heed) * ledger.risks[bin]
        before, over_goal = over_goal, over_goal + errors - goal * ledger.cases[bin]
        over_most += errors - max_error * ledger.cases[bin]
        if over_goal <= 0 or over_most < least:
            reach = bin + 1.0
        elif before < 0:
            reach = bin + before / (before - over_goal)
        least = min(least, over_most)
    return reach
