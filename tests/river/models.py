"""Small models whose predictions the tests can foresee."""

import collections

import numpy as np
from river import base, linear_model, preprocessing

from stream_conformal.engine import view_of


class Echo(base.Regressor):
    """Predicts its feature `p`, or 0."""

    def learn_one(self, x, y):
        pass

    def predict_one(self, x):
        return x.get("p", 0.0)


class Counting(base.Regressor):
    """Predicts the number of labels it has learnt, so each score tells when it was predicted."""

    def __init__(self):
        self.n = 0.0

    def learn_one(self, x, y):
        self.n += 1

    def predict_one(self, x):
        return self.n


class EchoClassifier(base.Classifier):
    """Its features are its probabilities."""

    def learn_one(self, x, y):
        pass

    def predict_proba_one(self, x):
        return dict(x)


def linear():
    return preprocessing.StandardScaler() | linear_model.LinearRegression()


def line(n, seed=0, spread=lambda a: 1.0, unit=1.0):
    """Return events with y = 3 b + noise, whose spread may depend on a."""
    rng = np.random.default_rng(seed)
    rows = zip(rng.uniform(-1, 1, (n, 2)).tolist(), rng.normal(size=n).tolist(), strict=True)
    return [({"a": a, "b": b}, unit * (3 * b + spread(a) * noise)) for (a, b), noise in rows]


def run(model, events, delay=0, **params):
    """Return the answers, with each label coming after `delay` more predictions."""
    answers, waiting = [], collections.deque()
    for x, y in events:
        answers.append(model.predict_one(x, **params or {"with_interval": True}))
        waiting.append((x, y))
        if len(waiting) > delay:
            model.learn_one(*waiting.popleft())
    for x, y in waiting:
        model.learn_one(x, y)
    return answers


def coverage(answers, events):
    return np.mean([y in answer for answer, (_, y) in zip(answers, events, strict=True)])


def scores(model):
    """Return the window's residuals in order of arrival."""
    return view_of(model.engine).window(None).tolist()
