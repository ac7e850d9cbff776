"""One curve from a class's log-odds to a change in its logit.

It is piecewise linear, is the same for every class, and is learnt by an extended Kalman filter.
"""

import math

import numpy as np

from ...jit import inlined, step
from ...jit.pointers import Record
from ..layout.sets import FEATURES

_KNOTS = np.array([-36, -12, -5, -2.2, -0.8, 0, 0.8, 2.2, 5, 12, 36.0])
_SLOPES = 0.5 / np.sqrt(np.diff(_KNOTS))
_LOG, _PLAIN = FEATURES - 2, FEATURES - 1  # the two features after those of the pieces
_LEAST = 1e-15
_TEMPERATURE_DOUBT = 0.3  # the prior variance of the weight of `_LOG`; the others' is 1
_DRIFT = 1e-5  # of the prior variance, at each label
_LONGEST_STEP = 2.0  # in the label's own logit

SURPRISE = 0.2
"""The weight of the actual label, against the expected ones, in updating a covariance."""


@inlined
def normalise(logits: np.ndarray, count: int) -> None:
    """Turn logits into probabilities."""
    top, total = -math.inf, 0.0
    for place in range(count):
        top = max(top, logits[place])
    for place in range(count):
        logits[place] = math.exp(logits[place] - top)
        total += logits[place]
    for place in range(count):
        logits[place] /= total


@inlined
def logit(sets: Record, state: Record, place: int, probability: float) -> float:
    """Return a class's logit, and keep its features in `place`."""
    probability = min(max(probability, _LEAST), 1 - _LEAST)
    log = math.log(probability)
    odds = log - math.log(1 - probability)
    for piece in range(_LOG):
        low, high = _KNOTS[piece], _KNOTS[piece + 1]
        along = min(max(odds, low), high) - (high if high <= 0 else low)
        sets.features[place, piece] = along * _SLOPES[piece]
    sets.features[place, _LOG], sets.features[place, _PLAIN] = log, probability
    for feature in range(FEATURES):
        log += state.curve[feature] * sets.features[place, feature]
    return log


@step
def _spread(sets: Record, state: Record, place: int) -> float:
    """Put the covariance times a class's centred features in vector 2; return their variance."""
    vectors, variance = sets.vectors, 0.0
    for feature in range(FEATURES):
        vectors[1, feature] = sets.features[place, feature] - vectors[0, feature]
        vectors[2, feature] = 0.0
    for feature in range(FEATURES):
        for other in range(FEATURES):
            vectors[2, other] += state.doubt[feature, other] * vectors[1, feature]
    for feature in range(FEATURES):
        variance += vectors[1, feature] * vectors[2, feature]
    return max(variance, 0.0)


@step
def learn(sets: Record, state: Record, count: int, label: int) -> None:
    """Learn the label in a place, given the features and what was `expected` in `sets`."""
    vectors, drift = sets.vectors, _DRIFT if state.doubt[0, 0] else 1.0
    for feature in range(FEATURES):
        prior = _TEMPERATURE_DOUBT if feature == _LOG else 1.0
        # No further than the prior, or a piece that has seen no case would grow ever more jumpy.
        state.doubt[feature, feature] += drift * prior * (state.doubt[feature, feature] < prior)
        vectors[0, feature] = 0.0
        for place in range(count):
            vectors[0, feature] += sets.expected[place] * sets.features[place, feature]
    for place in range(count):
        weight = (1 - SURPRISE) * sets.expected[place] + SURPRISE * (place == label)
        if weight > 0.01:
            shrink = 1 / (1 / weight + _spread(sets, state, place))
            for feature in range(FEATURES):
                for other in range(FEATURES):
                    state.doubt[feature, other] -= vectors[2, feature] * vectors[2, other] * shrink
    pace = 1 / max(1.0, _spread(sets, state, label) / _LONGEST_STEP)
    for feature in range(FEATURES):
        state.curve[feature] += pace * vectors[2, feature]
