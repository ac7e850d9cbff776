"""What the rules behind alerts have found, in words."""

from collections.abc import Hashable, Sequence

from ..kernel.alerts import budget
from ..kernel.alerts.errors import GROSS
from .slices import Slice, spell

KINDS = {
    budget.ERRORS: "errors",
    budget.COVERAGE: "coverage",
    budget.SHIFTED: "shifted",
    budget.FROZEN: "frozen",
    budget.STOPPED: "stopped",
    budget.LOST: "lost",
    budget.GROUP_MISSES: "group",
    budget.GROUP_ERRORS: "group",
    budget.SLICE_MISSES: "slice",
    budget.OUTSIDE: "shifted",
    budget.ENDINGS: "errors",
    budget.ECHOES: "errors",
}

_PLAINLY_LARGER = 1.25
_ONE_SIDED = 0.75  # a block of errors seldom leans this far by chance
_LEANING = 0.25


def describe(
    cause: int, amount: float, other: float, groups: Sequence[Hashable], part: Slice | None
) -> str:
    """Return a sentence, with no full stop. What the two figures mean depends on the cause."""
    names = ", ".join(map(repr, groups))
    where = f"; worst in group{'s' * (len(groups) > 1)} {names}" if groups else ""
    match cause:
        case budget.ERRORS:
            return _errors(amount, other) + where
        case budget.COVERAGE:
            return f"Recent coverage is {amount:.1%}, against a target of {100 * other:.6g}%{where}"
        case budget.SHIFTED:
            return _shift(amount, other) + where
        case budget.OUTSIDE:
            share = f"{amount:,.0f} of {other:,.0f}"
            return f"Predictions have shifted: {share} lay well outside their past range{where}"
        case budget.ENDINGS:
            share = f"{amount:,.0f} of {other:,.0f} groups in a row"
            return f"Errors have grown by the last labels of {share}{where}"
        case budget.ECHOES:
            return f"Errors have vanished: {amount:,.0f} labels in a row equalled their predictions"
        case budget.FROZEN:
            return f"Predictions have frozen: {amount:,.0f} in a row repeated the one before"
        case budget.STOPPED:
            return f"Labels have stopped: none came during {amount:,.0f} predictions"
        case budget.LOST:
            return f"Labels are being lost: {amount:,.0f} came during {other:,.0f} predictions"
    who = f"Group {names}" if groups else "The traffic with no group"
    if part is not None:
        who = f"The slice where {part[0]} is {spell(part[1])}"
    what = "were missed"
    if cause == budget.GROUP_ERRORS:
        what = f"had errors over {GROSS:g} times its usual"
    return f"{who} has broken: {amount:,.0f} of its last {other:,.0f} labels {what}"


def _errors(times_usual: float, bias: float) -> str:
    size, side = f"{times_usual:.1f} times their usual size", "low" if bias > 0 else "high"
    if abs(bias) > _ONE_SIDED * times_usual:
        return f"Errors are {size}, with predictions too {side}"
    if times_usual >= _PLAINLY_LARGER:
        return f"Errors are {size}"
    if abs(bias) > _LEANING * times_usual:
        return f"Errors are near their usual size, but predictions now run {side}"
    return "Errors are near their usual size, but the predictions follow the labels less well"


def _shift(spreads: float, pace: float) -> str:
    side = "above" if spreads > 0 else "below"
    level = f"lie at least {abs(spreads):.1f} times their usual spread {side} their usual level"
    if 1 / _PLAINLY_LARGER < pace < _PLAINLY_LARGER:
        return f"Predictions have shifted: they {level}"
    return f"Predictions have shifted: they {level}, and move {pace:.2g} times as much as usual"
