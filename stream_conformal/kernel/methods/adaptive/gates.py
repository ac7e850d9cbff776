"""A *gate* multiplies a term by 0 to 1, by how well it has predicted. A useless term gets 0."""

import math

from ....jit import inlined, step
from ....jit.pointers import Record
from ...layout.base import FLOAT, record

Effects = tuple[float, float, float, float]
"""The shift of the centre in spreads, the log of the spread, and a further log for each tail."""

EFFECTS = 4
MEMORY = 5000.0  # labels

_REVIEW = 32  # the labels between two updates of a gate
_WIDEST = 0.95  # below 1, so that terms which cancel each other fade
# For each effect, the standard errors that a term must beat, and the shrinkage towards 0. The
# tails' threshold is negative, so that a small slice can still get wider intervals.
_DOUBTS, _PRIORS = (0.3, 0.3, -0.2, -0.2), (0.5, 0.5, 4.0, 4.0)
_MOST_HARM = 100.0  # a term is cleared once it has added this much squared error

GATE = record(
    openings=(FLOAT, EFFECTS),
    # Sums since the last review: of the term times its target, and of the term's own square.
    new_agreements=(FLOAT, EFFECTS),
    new_energies=(FLOAT, EFFECTS),
    labels=FLOAT,
    # The same over many reviews, with the variance of the first.
    agreements=(FLOAT, EFFECTS),
    energies=(FLOAT, EFFECTS),
    variances=(FLOAT, EFFECTS),
    harm=FLOAT,  # by how much the term has lately worsened the centre and the spread
)


@inlined
def added(total: Effects, gate: Record, values: Effects) -> Effects:
    openings = gate.openings
    return (
        total[0] + openings[0] * values[0],
        total[1] + openings[1] * values[1],
        total[2] + openings[2] * values[2],
        total[3] + openings[3] * values[3],
    )


@inlined
def judge(gate: Record, values: Effects, targets: Effects, weight: float) -> bool:
    """Count a label, and return whether what the term has learnt has stopped being true."""
    for effect in range(EFFECTS):
        weighted = weight * values[effect]
        gate.new_agreements[effect] += weighted * targets[effect]
        gate.new_energies[effect] += weighted * values[effect]
    gate.labels += 1
    return gate.labels >= _REVIEW and _review(gate)


@step
def _review(gate: Record) -> bool:
    """Set the gate to the slope of the targets on the term, less an allowance for chance."""
    for effect in range(2):
        opening = gate.openings[effect]
        harm = opening * gate.new_energies[effect] - 2 * gate.new_agreements[effect]
        gate.harm += opening * harm
    is_wrong = gate.harm > _MOST_HARM
    gate.harm, gate.labels = 0.0 if is_wrong else max(gate.harm, 0.0), 0
    kept, taken = (0.0, 0.0) if is_wrong else (1 - _REVIEW / MEMORY, 1.0)
    for effect in range(EFFECTS):
        agreement, energy = taken * gate.new_agreements[effect], taken * gate.new_energies[effect]
        gate.new_agreements[effect] = gate.new_energies[effect] = 0.0
        surplus = agreement - gate.openings[effect] * energy
        gate.agreements[effect] = kept * gate.agreements[effect] + agreement
        gate.energies[effect] = kept * gate.energies[effect] + energy
        gate.variances[effect] = kept * kept * gate.variances[effect] + surplus * surplus
        proven = gate.agreements[effect] - _DOUBTS[effect] * math.sqrt(gate.variances[effect])
        opening = proven / (gate.energies[effect] + _PRIORS[effect])
        gate.openings[effect] = min(max(opening, 0.0), _WIDEST)
    return is_wrong
