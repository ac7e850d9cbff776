"""The monitor as a river drift detector."""

import pickle

import numpy as np
import pytest
from river import drift, naive_bayes, tree

import stream_conformal as sc
from stream_conformal.river import ConformalDriftDetector


def drifts(detector, values):
    found = []
    for index, value in enumerate(values.tolist(), 1):
        detector.update(value)
        if detector.drift_detected:
            assert not detector.warning_detected
            found.append(index)
    return found


def mistakes(*rates, seed=0):
    return np.random.default_rng(seed).random(2000 * len(rates)) < np.repeat(rates, 2000)


def test_on_numbers_the_drifts_are_the_monitors_alarms_even_across_a_pickle():
    values = abs(np.random.default_rng(0).normal(size=3000)) * np.repeat([1, 3, 1], 1000)
    detector = ConformalDriftDetector()
    found = drifts(detector, values[:1500])
    found += [1500 + i for i in drifts(pickle.loads(pickle.dumps(detector)), values[1500:])]
    alarms = sc.Monitor().extend(values)
    assert [alarm.kind for alarm in alarms] == ["grew", "shrank"]
    assert found == [alarm.index for alarm in alarms]
    assert len(drifts(ConformalDriftDetector(rises_only=True), values)) == 1


@pytest.mark.parametrize("rates", [(0.05, 0.95), (0.1, 0.3), (0.0, 0.2)])
def test_more_mistakes_are_a_drift_and_fewer_are_not(rates):
    [index] = drifts(ConformalDriftDetector(), mistakes(*rates))
    assert 2000 < index < 2400
    assert not drifts(ConformalDriftDetector(), mistakes(*rates[::-1]))
    assert drifts(ConformalDriftDetector(rises_only=False), mistakes(*rates[::-1]))


def test_a_warning_comes_before_the_drift():
    detector, warned = ConformalDriftDetector(), []
    for index, mistake in enumerate(mistakes(0.1, 0.3)):
        detector.update(mistake)
        if detector.warning_detected:
            warned.append(index)
    assert 2000 <= warned[0] <= warned[-1] < detector.alarm.index


@pytest.mark.parametrize("draw", [lambda r, n: r.random(n) < 0.1, lambda r, n: r.lognormal(size=n)])
def test_false_drifts_are_bounded_by_the_arl(draw):
    detector = ConformalDriftDetector(arl=2000, rises_only=False)
    # At most 25 are expected, and a Poisson count of that mean passes 40 twice in a thousand.
    assert len(drifts(detector, draw(np.random.default_rng(1), 50_000))) <= 40


@pytest.mark.parametrize("kind", [naive_bayes.GaussianNB, tree.HoeffdingTreeClassifier])
@pytest.mark.parametrize("turn", [0.8, np.pi])
def test_retraining_recovers_accuracy_and_costs_none_before(kind, turn):
    rng = np.random.default_rng(2)
    points, angles = rng.normal(size=(2500, 2)), np.repeat([0, turn], [1500, 1000])
    margins = points[:, 0] * np.cos(angles) + points[:, 1] * np.sin(angles)
    labels = (margins + rng.normal(0, 0.2, 2500) > 0).tolist()

    def accuracy(model):
        hits = []
        for (a, b), y in zip(points.tolist(), labels, strict=True):
            hits.append(model.predict_one({"a": a, "b": b}) == y)
            model.learn_one({"a": a, "b": b}, y)
        return np.mean(hits[:1500]), np.mean(hits[1500:])

    bare = accuracy(kind())
    retrained = accuracy(drift.DriftRetrainingClassifier(kind(), ConformalDriftDetector()))
    assert retrained[0] == bare[0]
    assert retrained[1] > max(0.88, bare[1] + 0.05)


def test_bad_input_is_refused():
    with pytest.raises(ValueError, match="x must be a number"):
        ConformalDriftDetector().update(None)
    with pytest.raises(ValueError, match="warning_level"):
        ConformalDriftDetector(warning_level=2)
