"""The further levels. Each has a lane that follows the scores of its leader, and steers itself.

Their ends lie in the memo, and so wait with the prediction. An engine with one level never
compiles these parts.
"""

from ..formulas.scores import is_covered
from ..jit import inlined, need, part
from ..jit.pointers import Record
from . import ends, figures, methods, parts, scoring
from .layout.core import CORE
from .layout.lane import LANE
from .memory import lane_at, level_of
from .window import band, ring


@inlined
def _keep_in_step(core: Record, leader: Record, lane: Record) -> None:
    if lane.ring.count > leader.ring.count:
        ring.drop(core, lane, lane.ring.count - leader.ring.count)


@part("b1(Core, Lane)", Core=CORE, Lane=LANE)
def prepare(core: Record, leader: Record) -> bool:
    number, settled = leader.follower, True
    while number and not core.is_refilling:
        lane = lane_at(core, number)
        _keep_in_step(core, leader, lane)
        methods.aim(core, lane)
        settled &= band.settle(core, lane)
        number = lane.follower
    return settled and not number


@part("void(Core, Lane, f8, UniTuple(f8, 2), UniTuple(f8, 2))", Core=CORE, Lane=LANE)
def issue(
    core: Record,
    leader: Record,
    zero: float,
    accepted: tuple[float, float],
    prediction: tuple[float, float],
) -> None:
    """Write each level's ends in the memo. For a prediction of NaN they are left as residuals.

    Followers come in order of distance from their leader, whose own answer they never change.
    """
    wide = narrow = accepted
    number, place = leader.follower, 0
    while number:
        lane = lane_at(core, number)
        alpha = level_of(core, lane).alpha
        low, high = ends.accepted(core, lane, zero)
        if alpha <= core.alpha:
            low, high = min(low, wide[0]), max(high, wide[1])
        if alpha >= core.alpha:
            low, high = ends.within(low, *narrow), ends.within(high, *narrow)
            narrow = low, high
        else:
            wide = low, high
        if prediction[0] == prediction[0]:
            low, high = ends.limited(
                core, *scoring.apply(core.formula, 0.0, low, high, *prediction)[1]
            )
        core.memo[core.ends_at + place] = core.further_ends[place] = low
        core.memo[core.ends_at + place + 1] = core.further_ends[place + 1] = high
        number, place = lane.follower, place + 2


@inlined
def _judge(
    core: Record,
    lane: Record,
    residual: float,
    outcome: tuple[float, float, float],
    is_current: bool,
) -> None:
    y, lower, upper = outcome
    missed, width = 1 - is_covered(y, lower, upper), ends.width(core, y, lower, upper)
    figures.count(lane, missed, width, 1 - level_of(core, lane).alpha)
    figures.fade(lane, missed)
    if not core.is_replaying:
        parts.add_level(core, lane.level - 1, level_of(core, lane).alpha, missed, width)
    if is_current:
        place = band.place_of(core, lane, residual) if core.places else 0
        methods.learn(core, lane, residual, ends.miss(core, y, lower, upper), place)
    lane.seen += is_current
    lane.figures.outdated += not is_current


@part("void(Core, Lane, f8, f8, f8, b1)", Core=CORE, Lane=LANE)
def learn(
    core: Record, leader: Record, residual: float, value: float, y: float, is_current: bool
) -> None:
    """Count a label at each level, and learn it if it is current. `value` joins the windows."""
    number, at = leader.follower, core.ends_at
    while number:
        lane, lower, upper = lane_at(core, number), core.memo[at], core.memo[at + 1]
        _keep_in_step(core, leader, lane)
        if lower == lower:  # or else the level is newer than the prediction
            _judge(core, lane, residual, (y, lower, upper), is_current)
        if is_current:
            ring.push(core, lane, value, core.clock)
        number, at = lane.follower, at + 2


def need_parts() -> None:
    for each in prepare, issue, learn:
        need(each)
