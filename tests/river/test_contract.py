"""river's own checks, and its rules for cloning, mutating and pickling."""

import itertools
import pickle
import subprocess
import sys

import pytest
from river import checks, datasets, drift, linear_model, naive_bayes, preprocessing, time_series

import stream_conformal.river as scr
from stream_conformal.river.features import fingerprint
from tests.river.models import Counting, Echo, line, linear, run


def default(kind, **options):
    return kind(**next(kind._unit_test_params()), **options)


MODELS = {
    "regressor": lambda: default(scr.ConformalRegressor),
    "behind a scaler": lambda: (
        preprocessing.StandardScaler() | scr.ConformalRegressor(linear_model.LinearRegression())
    ),
    "frozen": lambda: default(scr.ConformalRegressor, freeze=True, seed=3),
    "scaled": lambda: default(scr.ConformalRegressor, score="scaled"),
    "cqr": lambda: default(scr.ConformalRegressor, score="cqr"),
    "relative": lambda: default(scr.ConformalRegressor, score="relative"),
    "classifier": lambda: default(scr.ConformalClassifier),
    "forecaster": lambda: default(scr.ConformalForecaster),
    "holt-winters": lambda: scr.ConformalForecaster(time_series.HoltWinters(0.4), horizon=3),
    "anomaly": lambda: default(scr.ConformalAnomalyDetector),
    "drift": scr.ConformalDriftDetector,
    "retraining": lambda: drift.DriftRetrainingClassifier(
        linear_model.LogisticRegression(), scr.ConformalDriftDetector()
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_every_check_passes_with_none_skipped(name, monkeypatch):
    # river's anomaly checks download their data, so a set that it bundles stands in.
    monkeypatch.setattr(datasets, "CreditCard", ShortShuttle)
    model = MODELS[name]()
    if name in ("behind a scaler", "retraining"):  # river's classes, with a skip of their own
        checks.check_estimator(model)
        return
    assert model._unit_test_skips() == set()
    for check in checks.yield_checks(model):
        check(model.clone())


class ShortShuttle(datasets.Shuttle):
    def take(self, k):
        return itertools.islice(self, k // 4)


def test_many_classes_pass_the_checks_on_probabilities():
    model = scr.ConformalClassifier(naive_bayes.GaussianNB(), score="aps", class_conditional=True)
    assert model._multiclass
    chosen = [check for check in checks.yield_checks(model) if "proba" in check.__name__]
    assert chosen
    for check in chosen:
        check(model.clone())


@pytest.mark.parametrize(
    ("args", "options", "advice"),
    [
        ((0.9,), {}, "alpha=0.05 for 95%"),
        ((), {"confidence_level": 0.9}, "1 - confidence_level"),
        ((), {"window_size": 100}, "pass window"),
    ],
)
def test_the_jackknifes_arguments_are_refused(args, options, advice):
    with pytest.raises(TypeError, match=advice):
        scr.ConformalRegressor(linear(), *args, **options)


def test_a_score_of_the_wrong_kind_is_refused():
    with pytest.raises(ValueError, match="for ConformalClassifier"):
        scr.ConformalRegressor(linear(), score="lac")
    with pytest.raises(ValueError, match="for ConformalRegressor"):
        scr.ConformalClassifier(naive_bayes.GaussianNB(), score="absolute")


def test_a_clone_is_fresh_and_takes_new_options():
    model = scr.ConformalRegressor(Counting(), window=50, on_alarm="trim")
    run(model, line(30))
    clone = model.clone({"alpha": 0.2, "arl": 5000})
    settings = clone.engine.settings
    assert (settings.alpha, settings.arl, settings.on_alarm) == (0.2, 5000, "trim")
    assert (clone.regressor.n, clone.engine.status().labels) == (0, 0)


def test_a_frozen_model_survives_cloning():
    model = scr.ConformalRegressor(Counting())
    run(model, line(30))
    frozen = model.clone({"freeze": True}).clone()
    run(frozen, line(10))
    assert frozen.regressor is not model.regressor
    assert (frozen.regressor.n, frozen.engine.status().labels) == (30, 10)


@pytest.mark.parametrize("score", ["absolute", "scaled", "cqr"])
@pytest.mark.parametrize(
    "copy", [lambda m: pickle.loads(pickle.dumps(m)), lambda m: m.clone(include_attributes=True)]
)
def test_a_copy_goes_on_as_the_original_does(copy, score):
    model, events = scr.ConformalRegressor(linear(), score=score), line(200)
    run(model, events[:100])
    for x, _ in events[100:110]:
        model.predict_one(x)
    model.learn_one(*events[105])
    model.predict_one(events[110][0])
    twin = copy(model)
    for each in model, twin:
        for x, y in events[106:111] + events[100:105]:
            each.learn_one(x, y)
    assert run(twin, events[111:]) == run(model, events[111:])
    assert twin.engine.status() == model.engine.status()
    assert twin.engine.status().unmatched == 0


def test_a_copy_with_its_engine_cannot_change_the_level():
    with pytest.raises(ValueError, match="options cannot change"):
        scr.ConformalRegressor(Echo()).clone({"alpha": 0.2}, include_attributes=True)


def test_a_fingerprint_is_the_same_in_another_process():
    x = {"city": "Lima", "note": None, "tags": {"a", "b", "c"}}
    script = f"from stream_conformal.river.features import *; print(fingerprint({x}).hex())"
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert done.stdout.strip() == fingerprint(x).hex()


def test_mutate_reaches_the_inner_pipeline_and_not_the_engine():
    model = scr.ConformalRegressor(linear())
    model.mutate({"regressor": {"LinearRegression": {"l2": 0.5}}, "freeze": True})
    assert (model.regressor["LinearRegression"].l2, model.freeze) == (0.5, True)
    with pytest.raises(ValueError, match="'alpha' is not a mutable"):
        model.mutate({"alpha": 0.2})


def test_every_public_name_loads():
    assert all(callable(getattr(scr, name)) for name in scr.__all__)
    assert set(scr.__all__) <= set(dir(scr))
