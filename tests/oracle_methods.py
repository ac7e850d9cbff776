"""The published methods as their papers write them: slow, and sharing no code with the engine.

Each takes one tail's scores and level, and yields the threshold that precedes each score.
"""

import math

import numpy as np


def quantile(scores, level):
    k = math.ceil((len(scores) + 1) * (1 - level) - 1e-9)
    return math.inf if k > len(scores) else sorted(scores)[k - 1]


def aci(scores, alpha, window, step=0.005):
    level = alpha
    for t, score in enumerate(scores):
        threshold = quantile(scores[max(0, t - window) : t], level)
        yield threshold
        level += step * (alpha - (score > threshold))


def dtaci(scores, alpha, window):
    steps, levels, weights = 0.001 * 2.0 ** np.arange(8), np.full(8, alpha), np.ones(8)
    variance = (1 - alpha) ** 2 * alpha**3 + alpha**2 * (1 - alpha) ** 3
    eta = math.sqrt(3 / 500) * math.sqrt((math.log(8 * 500) + 2) / variance)
    for t, score in enumerate(scores):
        recent = scores[max(0, t - window) : t]
        yield quantile(recent, weights @ levels / weights.sum())
        beta = (1 + np.sum(recent >= score)) / (len(recent) + 1)
        weights = weights * np.exp(-eta * (alpha * (beta - levels) - np.minimum(0, beta - levels)))
        weights = 0.999 * weights / weights.sum() + 0.001 / 8
        levels = levels + steps * (alpha - (levels >= beta))


def weighted(scores, alpha, window, decay=0.99):
    for t in range(len(scores)):
        recent = np.append(scores[max(0, t - window) : t], math.inf)
        weights, order = decay ** np.arange(len(recent))[::-1], np.argsort(recent)
        reached = np.cumsum(weights[order]) >= (1 - alpha) * weights.sum()
        yield recent[order][reached][0]


def tracking(scores, alpha, window, integrator=False):
    tracked, surplus, ranges = 0.0, 0.0, []
    saturation = 2 / math.pi * (1 - 1 / math.log(10_000))
    for t, score in enumerate(scores):
        warm = (t + 1) * alpha >= 1
        threshold = tracked
        if warm and integrator:
            angle = max(surplus * math.log(t) / (t * saturation), -math.pi / 4)
            threshold += np.mean(ranges) * math.tan(angle) if angle < math.pi / 2 else math.inf
        yield threshold if warm else math.inf
        ranges.append(np.ptp(scores[max(0, t - 99) : t + 1]))
        surplus += warm * ((score > threshold) - alpha)
        tracked += 0.1 * ranges[-1] * ((score > threshold) - alpha)
