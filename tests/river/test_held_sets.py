"""The classifier's short path gives what the engine gives for the same events with ids."""

import dataclasses
import pickle

import numpy as np
import pytest
from river import base

import stream_conformal as sc
from stream_conformal.river import ConformalClassifier


class Given(base.Classifier):
    def learn_one(self, x, y):
        pass

    def predict_proba_one(self, x):
        return x["p"]


@pytest.mark.parametrize("delay", [0, 3])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"score": "aps", "allow_empty": False},
        {"method": "aci"},
        {"method": "aci", "class_conditional": True},
        {"class_alphas": {"b": 0.3}},
        {"probabilities": True, "max_error": 0.4},
    ],
    ids=str,
)
def test_held_sets_match_the_engine(options, delay):
    rng, options = np.random.default_rng(0), {"score": "lac", "window": 60} | options
    model, engine = ConformalClassifier(Given(), group="g", **options), sc.Engine(**options)
    events = []
    for step in range(500):
        chances = rng.dirichlet([1, 1, 1])
        y = "abcd"[rng.choice(3, p=chances) if rng.random() < 0.97 else 3]
        x = {"p": dict(zip("abc", chances.tolist(), strict=True)), "g": step % 2}
        events.append((x, y))
        ours, theirs = model.predict_set_one(x), engine.predict(x["p"], id=step, group=x["g"])
        assert ours.__reduce__() == theirs.__reduce__()
        if step == 300:
            model = pickle.loads(pickle.dumps(model))
        if step >= delay:
            model.learn_one(*events[step - delay])
            engine.observe(step - delay, events[step - delay][1])
    assert dataclasses.asdict(model.engine.status()) == dataclasses.asdict(engine.status())
