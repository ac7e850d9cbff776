"""Through the wrappers, labels meet the right predictions in untidy loops."""

import numpy as np
import pytest
from river import base, evaluate, metrics

from stream_conformal.river import ConformalClassifier, ConformalRegressor
from tests.river.models import EchoClassifier
from tests.traffic import counts


class Follower(base.Regressor):
    """Follows a rising level, so an old prediction is a bad one. It takes no weights."""

    level = 0.0

    def learn_one(self, x, y):
        self.level += 0.05 * (y - x["shop"] - self.level)

    def predict_one(self, x):
        return self.level + x["shop"]


def loop(lost=0.0, what_ifs=0, size=10_000):
    """Return the model, and the coverage and width of the second half of its real answers."""
    rng, others, model = (
        np.random.default_rng(0),
        np.random.default_rng(1),
        ConformalRegressor(Follower()),
    )
    results = []
    for turn in range(size):
        x = {"shop": int(rng.integers(20))}
        y = x["shop"] + 0.005 * turn + rng.normal()
        interval = model.predict_one(x, with_interval=True)
        results.append((y in interval, interval.width))
        if rng.random() >= lost:
            model.learn_one(x, y)
        for _ in range(what_ifs):
            model.predict_one({"shop": int(others.integers(20))}, with_interval=True)
    return model, *np.mean(results[size // 2 :], axis=0)


def test_recurring_features_when_half_the_labels_never_come():
    model, coverage, width = loop(lost=0.5)
    assert width == pytest.approx(3.35, abs=0.2)
    assert [coverage, model.engine.status().coverage] == pytest.approx([0.9, 0.9], abs=0.02)


def test_what_if_questions_change_nothing():
    (model, *figures), (plain, *expected) = loop(what_ifs=2), loop()
    assert figures == pytest.approx(expected, rel=0.005)
    assert model.engine.status().coverage == pytest.approx(
        plain.engine.status().coverage, abs=0.005
    )
    assert figures[0] == pytest.approx(0.9, abs=0.02)


@pytest.mark.parametrize(
    ("model", "x", "y"),
    [
        (ConformalRegressor(Follower()), {"shop": 1}, 2.0),
        (ConformalClassifier(EchoClassifier()), {"a": 0.7, "b": 0.3}, "a"),
    ],
    ids=["regressor", "classifier"],
)
def test_a_label_before_its_prediction_is_joined_by_id(model, x, y):
    model.learn_one(x, y, id="a17")
    model.predict_one(x, id="a17")
    names = "labels", "early_labels", "pending", "waiting_labels", "unmatched"
    assert counts(model.engine, *names) == (1, 1, 0, 0, 0)


def test_weights_in_a_dataset_do_not_reach_a_model_that_takes_none():
    dataset = [({"shop": turn % 3}, float(turn), {"w": 2.0}) for turn in range(50)]
    wrapper = ConformalRegressor(Follower())
    bare, wrapped = (
        evaluate.progressive_val_score(dataset, model, metrics.MAE()).get()
        for model in (Follower(), wrapper)
    )
    assert (wrapped, wrapper.engine.status().labels) == (bare, 50)
