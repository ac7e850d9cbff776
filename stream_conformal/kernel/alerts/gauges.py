"""A gauge smooths one figure of each block, and compares it with that figure's own past.

A gauge raises an alert when its smoothed `level` is more than its `bar` from its past `mean`. The
excess is then accepted, as its `lift`, so that only a further rise pages again. The past is learnt
in *epochs* of 16 blocks. A *panel* of gauges shares one alert: there is one panel for the errors,
and one for the predictions.
"""

import math

import numpy as np

from ...jit import inlined, step
from ...jit.pointers import Record
from ..methods.numbers import clip
from .numbers import HUGE, greater, lesser

YOUNG = 16  # a group's first events only set its units
FALSE_START = 1e4  # a young group whose unit is this many times its latest value starts again
UNIT_MEMORY = 1024.0  # the blocks over which a group's unit is averaged

SIZE, JITTER, OVER_LABEL, OVER_PREDICTION, LEAN = range(5)
"""The errors' size; their change from one label to the next; that change over the labels' own;
their size over the predictions' change; and how far they lean to one side."""
SUDDEN = 5  # the first three again, unsmoothed, so that a gross fault does not wait
TIMES_USUAL, BIAS = 8, 9  # these never page, but give an alert its figures
SHIFT, PACE = 10, 11  # the predictions' level, and how much they move
RATE, EITHER_WAY, DEVIATIONS, CHANCE, MATERIAL, DOUBT = np.array(
    # RATE smooths the gauge, and EITHER_WAY makes a fall count too. The bar is the largest of:
    # DEVIATIONS times the gauge's past deviation, CHANCE times what independent blocks would give,
    # and MATERIAL. It is then multiplied by 1 + DOUBT / epochs. Sizes and the pace are in log2.
    [
        [0.06, 0, 4.3, 6.0, 0.35, 2.0],  # SIZE
        [0.06, 0, 4.3, 6.5, 0.35, 2.0],  # JITTER
        [0.06, 0, 4.3, 14.0, 0.50, 2.0],  # OVER_LABEL: its blocks overlap, so CHANCE is higher
        [0.06, 0, 4.3, 14.0, 0.50, 2.0],  # OVER_PREDICTION, likewise
        [0.06, 1, 3.8, 6.0, 0.15, 2.0],  # LEAN
        [1.00, 0, 6.0, 5.0, 2.00, 0.5],  # SUDDEN + SIZE
        [1.00, 0, 5.5, 5.0, 2.00, 0.5],  # SUDDEN + JITTER
        [1.00, 0, 5.5, 8.0, 2.00, 0.5],  # SUDDEN + OVER_LABEL
        [0.25, 0, 0.0, 0.0, HUGE, 0.0],  # TIMES_USUAL
        [0.25, 0, 0.0, 0.0, HUGE, 0.0],  # BIAS
        [0.10, 1, 5.0, 6.5, 0.50, 2.0],  # SHIFT
        [0.12, 1, 5.0, 6.0, 1.50, 2.0],  # PACE
    ]
).T.copy()
EPOCH = 16  # blocks are learnt an epoch late, so that a fault does not raise its own bar
MEMORY = 256.0  # the epochs over which the past is averaged
GOOD_NEWS = 0.5  # an improvement widens a bar by only this share of what a worsening would
SEASON = 6.0  # two-sided bars are wider for about this many epochs, in case of a slow season
LEARNT = 1.0  # the past learns an excess of at most this many bars, or it would hide the next
REACH = 1.25  # the most bars that one block counts for, so that a short burst does not page
SCATTER = 1.0  # plus this many deviations of a block, so that ordinary noise is not cut
BURST = 40  # an alert of up to this many blocks is a burst, and is learnt as part of the past
SETTLE = 10  # the blocks after a page that measure the alert's level
HEADROOM = 1.1  # multiplies the lift, since larger errors also vary more
FALL, RISE = 0.2, 0.005  # how fast the lift follows its gauge down and up
PEAK = 1.25  # a sudden rise must be this many times the last one that paged,
PEAK_FADE = 0.01  # which loses this share in each epoch
RECOVERED = 0.5  # an alert ends when the excess is under this many bars
NEW_NORMAL = 128  # or after this many blocks


@inlined
def judge(panel: Record, gauges: Record, first: int, end: int) -> bool:
    """Close a block of the gauges from `first` to `end`, and say whether they raise an alert."""
    per_event = 1 / panel.count
    panel.rate = per_event * (1 / UNIT_MEMORY)
    panel.count = 0
    panel.blocks += 1
    panel.settled += 1
    # In fours, and then the rest, so that the compiler takes several gauges in one instruction.
    rest = end - (end - first) % 4
    beyond = _smooth(panel, gauges, first, rest, per_event)
    beyond |= _smooth(panel, gauges, rest, end, per_event)
    beyond &= panel.epochs > 0
    if panel.blocks % EPOCH == 0:
        _learn_epoch(panel, gauges, first, end)
    return (beyond or panel.age > 0) and _follow(panel, gauges, first, end, beyond)


@inlined
def _smooth(panel: Record, gauges: Record, first: int, end: int, per_event: float) -> bool:
    """Add the block to each gauge, with no branch, and say whether any is beyond its bar."""
    fresh, beyond = 1 / panel.settled, 0
    unchecked = 0.0 if panel.epochs > 0 and not 0 < panel.age <= SETTLE else HUGE
    unknown, has_last = 0.0 if panel.epochs else HUGE, 1.0 * (panel.blocks > 1)
    # Learn a burst, so that others like it are expected. A lasting change would only widen the bar.
    is_lasting = 1.0 * (panel.age > BURST)
    for gauge in range(first, end):
        value, level, mean = gauges.sum[gauge] * per_event, gauges.level[gauge], gauges.mean[gauge]
        bar, lift = gauges.bar[gauge], gauges.lift[gauge]
        reach = mean + lift + gauges.reach[gauge] + unchecked
        level += (lesser(value, reach) - level) * greater(RATE[gauge], fresh)
        excess = level - mean
        beyond |= excess > greater(HEADROOM * greater(lift, 0.0) + bar, gauges.peak[gauge])
        beyond |= EITHER_WAY[gauge] * excess < HEADROOM * lesser(lift, 0.0) - bar
        seen = mean + clip(excess - is_lasting * lift, LEARNT * bar + unknown)
        jump = (value - gauges.last[gauge]) * has_last
        gauges.seen[gauge] += seen
        gauges.squares[gauge] += seen * seen
        gauges.jumps[gauge] += jump * jump
        gauges.sum[gauge], gauges.last[gauge], gauges.level[gauge] = 0.0, value, level
    return beyond > 0


@step
def _follow(panel: Record, gauges: Record, first: int, end: int, beyond: bool) -> bool:
    """Open an alert, accept its level so that only worse pages again, and end it."""
    if beyond and not 0 < panel.age <= SETTLE:
        # Restart the smoothing, or a level that is still catching up would look like a worsening.
        panel.open, panel.age, panel.settled = 1, 1, 0
        for gauge in range(first, end):
            if RATE[gauge] == 1:
                peak = PEAK * (gauges.last[gauge] - gauges.mean[gauge])
                gauges.peak[gauge] = greater(gauges.peak[gauge], peak)
        return True
    panel.age += 1
    if panel.age <= SETTLE:
        return False
    lingering = lifted = False
    for gauge in range(first, end):
        smooth = gauge - SUDDEN if SUDDEN <= gauge < TIMES_USUAL else gauge
        excess, bar = gauges.level[smooth] - gauges.mean[smooth], gauges.bar[smooth]
        side = -1.0 if EITHER_WAY[gauge] and excess < 0 else 1.0
        excess *= side
        lift = excess if panel.age == SETTLE + 1 else side * gauges.lift[gauge]
        lift += (excess - lift) * (FALL if excess < lift else RISE if lift > 0 else 0.0)
        lift = greater(lift, 0.0) if bar < HUGE else 0.0
        gauges.lift[gauge] = side * lift
        lifted |= lift > 0
        lingering |= excess > RECOVERED * bar
    if not lingering or panel.age > NEW_NORMAL:
        panel.open = 0
    if not (panel.open or lifted):
        panel.age = 0
    return False


@step
def _learn_epoch(panel: Record, gauges: Record, first: int, end: int) -> None:
    if panel.blocks > EPOCH:
        panel.epochs += 1
        for gauge in range(first, end):
            epochs = panel.epochs - gauges.late[gauge]
            if epochs < 1:
                continue
            weight, doubt = 1 / lesser(epochs, MEMORY), 1 + DOUBT[gauge] / epochs
            mean, rate = gauges.held_seen[gauge] * (1 / EPOCH), RATE[gauge]
            within = greater(gauges.held_squares[gauge] * (1 / EPOCH) - mean * mean, 0.0)
            moved = mean - gauges.mean[gauge]
            gauges.mean[gauge] += weight * moved
            moved *= GOOD_NEWS if moved < 0 and not EITHER_WAY[gauge] else 1.0
            gauges.peak[gauge] *= 1 - PEAK_FADE
            # Deviations are averaged, not variances, so that a wild epoch counts for less.
            deviation = math.sqrt(within + (1 - weight) * moved * moved)
            gauges.deviation[gauge] += weight * (deviation - gauges.deviation[gauge])
            noise = gauges.held_jumps[gauge] * (0.5 / EPOCH)
            gauges.noise[gauge] += weight * (noise - gauges.noise[gauge])
            usual = DEVIATIONS[gauge] * gauges.deviation[gauge]
            if EITHER_WAY[gauge]:
                usual *= 1 + (SEASON / epochs) ** 2
            chance = CHANCE[gauge] * math.sqrt(gauges.noise[gauge] * rate / (2 - rate))
            gauges.bar[gauge] = doubt * max(usual, chance, MATERIAL[gauge])
            reach = REACH * gauges.bar[gauge] + SCATTER * math.sqrt(gauges.noise[gauge])
            gauges.reach[gauge] = reach if gauge < LEAN else HUGE
    for gauge in range(first, end):
        gauges.held_seen[gauge], gauges.seen[gauge] = gauges.seen[gauge], 0.0
        gauges.held_squares[gauge], gauges.squares[gauge] = gauges.squares[gauge], 0.0
        gauges.held_jumps[gauge], gauges.jumps[gauge] = gauges.jumps[gauge], 0.0
