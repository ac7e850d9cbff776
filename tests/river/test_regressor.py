"""The known answers, every score, groups and batches, through `ConformalRegressor`."""

import datetime as dt
import math

import numpy as np
import pandas as pd
import polars as pl
import pytest
from river import compose, dummy, linear_model, optim, preprocessing, stats

import stream_conformal as sc
from stream_conformal.river import ConformalRegressor
from tests.river.models import Counting, Echo, coverage, line, linear, run, scores
from tests.test_rank import RANKS

WORKED = [0.05, 0.12, 0.19, 0.27, 0.31, 0.45, 0.53, 0.62, 0.74, 0.88]


def fed(labels, x=None, **options):
    model = ConformalRegressor(Echo(), **options)
    run(model, [(x or {}, y) for y in labels])
    return model


def ends(model, **x):
    interval = model.predict_one(x, with_interval=True)
    return pytest.approx((interval.lower, interval.upper))


@pytest.mark.parametrize(("alpha", "q"), [(0.1, 0.88), (0.2, 0.74), (0.05, math.inf)])
def test_the_worked_example(alpha, q):
    assert ends(fed(WORKED, alpha=alpha), p=5.0) == (5 - q, 5 + q)


@pytest.mark.parametrize(("m", "alpha", "q"), RANKS)
def test_the_rank(m, alpha, q):
    assert ends(fed(range(1, m + 1), alpha=alpha)) == (-q, q)


def test_two_tails_need_nineteen_scores():
    assert ends(fed(range(1, 19), score="signed")) == (-math.inf, math.inf)
    assert ends(fed(range(1, 20), score="signed")) == (1, 19)


@pytest.mark.parametrize("alpha", [0, 1, -0.05, 90, math.nan])
def test_a_bad_level_is_refused(alpha):
    with pytest.raises(ValueError, match="alpha"):
        ConformalRegressor(Echo(), alpha=alpha)


def test_ties_are_covered():
    assert 0.9 in fed([0.9] * 50, {"p": 0.2}).predict_one({"p": 0.2}, with_interval=True)
    assert fed(np.random.default_rng(0).integers(-2, 3, 2000)).engine.status().coverage >= 0.9
    status = fed([0.0] * 3000).engine.status()
    assert (status.coverage, status.n_alarms) == (1, 0)
    assert status.width < 1e-300


@pytest.mark.parametrize("delay", [0, 30])
def test_a_window_of_twenty_covers_nineteen_in_twenty_one(delay):
    events = [({}, y) for y in np.random.default_rng(1).normal(size=30_000).tolist()]
    answers = run(ConformalRegressor(Echo(), window=20), events, delay)
    # Three binomial standard errors, with room for the dependence that a shared window adds.
    assert coverage(answers, events) == pytest.approx(19 / 21, abs=0.007)


def test_missing_labels_are_skipped_and_not_learnt():
    model = fed([2, math.nan, 1, 3, 4], window=3)
    assert (scores(model), model.engine.status().skipped) == ([1, 3, 4], 1)
    model = fed([*range(1, 20), *[None] * 20])
    assert (ends(model), model.engine.status().skipped) == ((-18, 18), 20)
    model = ConformalRegressor(Counting())
    model.learn_one({}, None)
    run(model, [({}, pd.NA)])
    assert (model.regressor.n, model.engine.status().skipped) == (0, 2)


def test_one_change_is_one_incident():
    errors = np.random.default_rng(2).normal(size=2300) * np.repeat([1, 2], [2000, 300])
    status = fed(errors).engine.status()
    assert (status.state, status.incidents, status.incident.kind) == ("broken", 1, "grew")


@pytest.mark.parametrize("group", ["g", ["g", "h"], lambda x: x["g"].lower()])
def test_each_group_has_its_own_window(group):
    model = ConformalRegressor(Echo(), group=group)
    run(model, [({"g": g, "h": 1}, y) for g, y in [("A", 1.0), ("B", 10.0)] * 20], delay=3)
    assert (ends(model, g="A", h=1), ends(model, g="B", h=1)) == ((-1, 1), (-10, 10))
    unseen = model.predict_one({"g": "C", "h": 1}, with_interval=True)
    assert (unseen.width, unseen.state) == (math.inf, "warming_up")


def test_a_groups_feature_may_be_named_zero_and_must_be_there():
    model = ConformalRegressor(Echo(), group=0)
    run(model, [({0: "A"}, 1.0)])
    assert model.engine.status("A").labels == 1
    with pytest.raises(ValueError, match="lack 0"):
        model.predict_one({"other": 1})


def test_other_keywords_reach_the_inner_model():
    bare, model = linear(), ConformalRegressor(linear())
    for i, (x, y) in enumerate(line(20)):
        assert model.predict_one(x, id=i, group="A", time=i) == bare.predict_one(x)
        model.learn_one(x, y, id=i, time=i, w=0.5)
        bare.learn_one(x, y, w=0.5)
    assert model.engine.status("A").labels == 20


def test_levels_distribution_and_p_value():
    model = fed(range(-4, 5))
    bands = model.predict_levels_one({"p": 100.0}, [0.5, 0.2, 0.05])
    assert [band.upper for band in bands.values()] == pytest.approx([102, 104, math.inf])
    law = model.predict_distribution_one({"p": 100.0})
    assert (law.quantile(0.5), law.sf(102)) == (100, 0.3)
    assert model.p_value_one({"p": 100.0}, 104.0) == 0.3
    assert model.engine.status().pending == 1


def uneven(a):
    return 0.1 + 3 * a**2


def measured(model, events):
    """Return coverage and mean width, once the models have had 1,000 labels."""
    answers = run(model, events)[1000:]
    return coverage(answers, events[1000:]), np.mean([answer.width for answer in answers])


@pytest.mark.parametrize("unit", [1e-6, 1e6])
@pytest.mark.parametrize("score", ["scaled", "cqr"])
def test_with_no_second_model_the_features_narrow_uneven_errors_in_any_unit(score, unit):
    events = line(3000, spread=uneven, unit=unit)
    covered, width = measured(ConformalRegressor(linear(), score=score, window=500), events)
    assert covered == pytest.approx(0.9, abs=0.02)  # three standard errors of 2,000 labels
    assert width < 0.9 * measured(ConformalRegressor(linear(), window=500), events)[1]


@pytest.mark.parametrize("delay", [0, 60])
@pytest.mark.parametrize("unit", [1e-6, 1e6])
@pytest.mark.parametrize(
    ("model", "needed"), [(None, 19), (dummy.StatisticRegressor(stats.Mean()), 9)]
)
def test_the_first_scaled_intervals_are_in_the_right_unit(unit, delay, model, needed):
    events = [({}, y) for y in np.random.default_rng(4).normal(0, unit, 400).tolist()]
    answers = run(
        ConformalRegressor(Echo(), score="scaled", scale_model=model and model.clone()),
        events,
        delay,
    )
    widths = [answer.width for answer in answers[delay + needed :]]
    assert unit < min(widths) <= max(widths) < 20 * unit


def squared(loss=None):
    def square(x):
        return x | {"aa": x["a"] ** 2}

    return compose.Pipeline(square, linear_model.LinearRegression(optim.SGD(0.05), loss))


@pytest.mark.parametrize(
    "options",
    [
        lambda: {"score": "scaled", "scale_model": squared()},
        lambda: {
            "score": "cqr",
            "lower_model": squared(optim.losses.Quantile(0.05)),
            "upper_model": squared(optim.losses.Quantile(0.95)),
        },
    ],
)
def test_your_own_second_models_learn_and_then_freeze(options):
    events = line(6000, spread=uneven)
    model = ConformalRegressor(linear(), window=500, **options())
    run(model, events[:3000])
    frozen = model.clone({"freeze": True})
    covered, width = measured(frozen, events[3000:])
    assert covered == pytest.approx(0.9, abs=0.02)
    assert width < 0.9 * measured(ConformalRegressor(linear(), window=500), events[3000:])[1]
    for name in options().keys() - {"score"}:
        x = events[0][0]
        assert getattr(frozen, name).predict_one(x) == getattr(model, name).predict_one(x)


@pytest.mark.parametrize("freeze", [False, True])
@pytest.mark.parametrize("guess", [0.0, -5.0, 1e-300])
def test_a_scale_of_zero_or_less_gets_a_floor(guess, freeze):
    class Stuck(Counting):
        def predict_one(self, x):
            return guess

    events = [({}, y) for y in np.random.default_rng(3).normal(0, 1e4, 2500).tolist()]
    model = ConformalRegressor(Echo(), score="scaled", scale_model=Stuck(), freeze=freeze)
    covered, width = measured(model, events)
    assert covered == pytest.approx(0.9, abs=0.025)
    assert width == pytest.approx(2 * 1.645e4, rel=0.1)


@pytest.mark.parametrize("score", ["scaled", "cqr"])
def test_with_no_second_model_it_takes_any_features_and_no_errors(score):
    model = ConformalRegressor(dummy.StatisticRegressor(stats.Mean()), score=score)
    x = {"when": dt.date(2020, 1, 1), "city": "Oslo", "gap": math.nan, "no": None, 3: math.inf}
    answers = run(model, [(x, 0.0)] * 50)
    assert 0.0 in answers[-1]
    assert answers[-1].width < 1


def test_a_second_model_that_the_score_would_ignore_is_refused():
    with pytest.raises(ValueError, match="scale_model supplies y_scale"):
        ConformalRegressor(linear(), scale_model=linear())


def test_a_scale_may_come_with_the_call():
    model = ConformalRegressor(Echo(), score="scaled")
    for _ in range(9):
        model.predict_one({}, y_scale=2.0)
        model.learn_one({}, 6.0)
    assert model.predict_one({}, with_interval=True, y_scale=10.0).upper == pytest.approx(30)
    with pytest.raises(ValueError, match="y_scale must be above zero"):
        model.predict_one({}, y_scale=0.0)
    for lacking in model, ConformalRegressor(Echo(), score="scaled", method="aci"):
        with pytest.raises(ValueError, match="needs y_scale= on each call, or a scale_model"):
            lacking.predict_one({})


@pytest.mark.parametrize("params", [{}, {"id": 1}])
@pytest.mark.parametrize("y_pred", [0.0, -3.0])
def test_relative_is_unbounded_while_the_prediction_is_not_positive(y_pred, params):
    model, x = fed([11.0] * 9, {"p": 10.0}, score="relative"), {"p": y_pred}
    assert model.predict_one(x, **params) == y_pred
    assert model.predict_one(x, with_interval=True, **params).width == math.inf
    assert model.predict_levels_one(x, [0.5], **params)[0.5].width == math.inf
    assert model.predict_distribution_one(x, **params).quantile(0.5) == math.inf
    model.learn_one(x, 5.0, **params)
    status = model.engine.status()
    assert (status.n_scores, status.skipped, status.pending) == (9, 1, 0)
    assert ends(model, p=100.0) == (90, 110)


def test_relative_covers_with_a_model_that_starts_at_zero():
    events = [(x, 50 * (2 + x["b"]) * (1 + y / 100 - 0.03 * x["b"])) for x, y in line(3000)]
    model = ConformalRegressor(linear(), score="relative", window=300)
    assert measured(model, events)[0] == pytest.approx(0.9, abs=0.02)
    assert model.engine.status().skipped > 0


class PerUnit(sc.Score):
    inputs = positive = ("units",)

    def residual(self, y, y_pred, inputs):
        return (y - y_pred) / inputs[0]

    def bounds(self, low, high, y_pred, inputs):
        return y_pred + low * inputs[0], y_pred + high * inputs[0]


def test_a_score_of_your_own_reads_features_or_keywords():
    model = fed([6.0] * 9, {"units": 2}, score=PerUnit())
    assert ends(model, units=10) == (-30, 30)
    assert model.predict_one({}, with_interval=True, units=1).upper == pytest.approx(3)
    with pytest.raises(ValueError, match="needs units"):
        model.clone().predict_one({})


def batches(frame, events, size=25):
    for start in range(0, len(events), size):
        xs, ys = zip(*events[start : start + size], strict=True)
        table = frame({"y": list(ys)})
        yield frame(list(xs)), table["y"], xs, ys


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_batches_equal_single_events(frame):
    many, one = ConformalRegressor(linear()), ConformalRegressor(linear())
    for features, labels, xs, ys in batches(frame, line(100)):
        many.predict_many(features)
        answers = many.predict_many(features, with_interval=True)
        expected = [one.predict_one(x, with_interval=True) for x in xs]
        assert isinstance(answers, frame)
        assert list(answers["upper"]) == pytest.approx([answer.upper for answer in expected])
        assert list(many.predict_many(features[:0])) == []
        many.learn_many(features, labels)
        for x, y in zip(xs, ys, strict=True):
            one.learn_one(x, y)
    assert scores(many) == pytest.approx(scores(one))
    assert (many.engine.status().unmatched, many.engine.status().pending) == (0, 0)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_mini_batch_trains_the_model_as_it_would_be_bare(frame):
    bare, model = linear(), ConformalRegressor(linear())
    events = [(x, y if i % 25 else None) for i, (x, y) in enumerate(line(75))]
    for features, labels, _, _ in batches(frame, events):
        ids = list(features["a"])
        assert list(model.predict_many(features, id=ids)) == list(bare.predict_many(features))
        model.learn_many(features, labels, mini_batch=True, id=ids)
        bare.learn_many(features[1:], labels[1:])
    status = model.engine.status()
    assert (status.labels, status.skipped, status.unmatched) == (72, 3, 0)


def test_a_batch_keeps_its_index_and_a_bad_one_changes_nothing():
    model = ConformalRegressor(preprocessing.StandardScaler() | linear_model.LinearRegression())
    features = pd.DataFrame({"a": [1.0, 2.0]}, index=["u", "v"])
    assert list(model.predict_many(features, with_interval=True).index) == ["u", "v"]
    before = model.engine.status()
    for labels, cause in ([1.0, math.inf], "y must be finite"), ([1.0], "1 values for 2 rows"):
        with pytest.raises(ValueError, match=cause):
            model.learn_many(features, pd.Series(labels))
    assert model.engine.status() == before


def test_a_model_without_batch_methods_gains_none():
    model = ConformalRegressor(Echo())
    assert not hasattr(model, "predict_many")
    assert not hasattr(model, "learn_many")
