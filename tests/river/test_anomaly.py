"""p-values and a chosen false-positive rate for anomaly detectors."""

import math

import numpy as np
import pytest
from river import anomaly, base, preprocessing

from stream_conformal.river import ConformalAnomalyDetector


class Size(base.AnomalyDetector):
    def __init__(self):
        self.learnt = []

    def learn_one(self, x):
        self.learnt.append(x["v"])

    def score_one(self, x):
        return x["v"]


def fed(values, **options):
    model = ConformalAnomalyDetector(Size(), **options)
    for value in values:
        model.learn_one({"v": value})
    return model


def flags(model, events):
    flagged = []
    for event in events:
        flagged.append(model.is_anomaly_one(*event))
        model.learn_one(*event)
    return flagged


def test_the_p_value_is_the_rank_of_the_score():
    model = fed(range(-50, 49))
    p_values = [model.p_value_one({"v": v}) for v in (-math.inf, 0, 48, 48.5, math.inf)]
    assert p_values == [1, 0.5, 0.02, 0.01, 0.01]
    assert [model.is_anomaly_one({"v": v}) for v in (48, 48.5)] == [False, True]
    assert model.score_one({"v": 0}) == 0.5
    assert not fed(range(98)).is_anomaly_one({"v": 1e9})


@pytest.mark.parametrize("protect", [False, True])
def test_the_false_positive_rate_is_alpha_and_matches_the_status(protect):
    values = np.random.default_rng(0).standard_cauchy(6000).tolist()
    model = ConformalAnomalyDetector(Size(), alpha=0.05, window=199, protect=protect)
    flagged = flags(model, [({"v": value},) for value in values])
    assert np.mean(flagged) == pytest.approx(0.05, abs=0.0085)  # three standard errors
    assert model.engine.status().covered == len(values) - sum(flagged)
    assert len(model.anomaly_detector.learnt) == len(values) - protect * sum(flagged)


def test_tied_scores_are_flagged_no_more_often():
    values = np.random.default_rng(1).poisson(1, 3000).tolist()
    assert np.mean(flags(fed([], alpha=0.05), [({"v": value},) for value in values])) <= 0.05


@pytest.mark.parametrize(
    ("detector", "event"),
    [
        (
            lambda: preprocessing.MinMaxScaler() | anomaly.HalfSpaceTrees(5, 6, 100, seed=0),
            lambda a, b: ({"a": a, "b": b},),
        ),
        (anomaly.GaussianScorer, lambda a, b: ({}, a)),
    ],
)
def test_rivers_detectors_find_an_outlier_at_a_low_rate_of_false_ones(detector, event):
    model = ConformalAnomalyDetector(detector(), alpha=0.05, window=500)
    rows = np.random.default_rng(2).normal(size=(2000, 2)).tolist()
    assert np.mean(flags(model, [event(*row) for row in rows])[700:]) < 0.05 + 0.018
    assert model.is_anomaly_one(*event(9.0, -9.0))


def test_groups_are_judged_apart_and_a_frozen_detector_learns_nothing():
    model = ConformalAnomalyDetector(Size(), alpha=0.1, group="host", freeze=True)
    for value in range(20):
        model.learn_one({"host": "small", "v": value})
        model.learn_one({"host": "large", "v": 100 * value})
    assert model.is_anomaly_one({"host": "small", "v": 50})
    assert not model.is_anomaly_one({"host": "large", "v": 50})
    assert not model.anomaly_detector.learnt


def test_a_nan_score_is_refused():
    model = fed(range(5))
    with pytest.raises(ValueError, match="the detector's score"):
        model.learn_one({"v": math.nan})
    assert model.engine.status().labels == len(model.anomaly_detector.learnt) == 5
