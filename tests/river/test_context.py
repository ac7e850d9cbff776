"""The wrappers give the engine the features that `context` names."""

import itertools

import pytest
from river import datasets, dummy, naive_bayes, stats

import stream_conformal as sc
from stream_conformal.river import ConformalClassifier, ConformalRegressor


@pytest.mark.parametrize("context", ["gallup", ["gallup"], lambda x: {"gallup": x["gallup"]}])
def test_a_regressor_audits_as_the_engine_does(context):
    model = ConformalRegressor(dummy.StatisticRegressor(stats.Mean()), context=context).clone()
    engine = sc.Engine()
    for x, y in datasets.TrumpApproval():
        engine.step(model.predict_one(x), y, context={"gallup": x["gallup"]})
        model.learn_one(x, y)
    assert model.engine.slices() == engine.slices()


def test_a_label_with_no_prediction_has_its_context_too():
    model = ConformalClassifier(naive_bayes.GaussianNB(), context=["https", "unknown"])
    for x, y in itertools.islice(datasets.Phishing(), 100):
        model.learn_one(x, y)
    found = {
        (row["column"], row["value"]): row["labels"] for row in model.engine.slices().to_pylist()
    }
    assert found["https", "(all)"] == found["unknown", "(missing)"] == 100


def test_true_passes_every_feature_and_every_answer_reads_them():
    inner = dummy.StatisticRegressor(stats.Mean())
    model = ConformalRegressor(inner, context=True, method="adaptive", alphas=[0.5]).clone()
    for x, y in datasets.TrumpApproval():
        model.learn_one(x, y)
    assert {*model.engine.slices()["column"].to_pylist()} == {"y_pred", *x}
    interval = model.predict_one(x, with_interval=True)
    assert model.predict_levels_one(x, [0.5, 0.1]) == interval.levels | {0.1: interval}
    inside, outside = (model.p_value_one(x, interval.upper + gap) for gap in (-1e-6, 1e-6))
    assert outside <= 0.1 < inside
